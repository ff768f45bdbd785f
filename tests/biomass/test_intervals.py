"""Conformal intervals and saturation, against order statistics and planted errors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomass.findings import coverage_finding
from analysis.biomass.trust.intervals import calibrate, fit_intervals
from analysis.saturation import saturation
from analysis.words import share_text


def skewed(count, seed):
    """Errors that grow with the prediction, and have a long upper tail."""
    random = np.random.default_rng(seed)
    predicted = random.uniform(5, 300, count)
    return predicted * random.gamma(4, 1 / 4, count), predicted


@pytest.mark.parametrize(("count", "ends"), [(19, (1, 19)), (99, (5, 95)), (100, (5, 96))])
def test_the_ends_are_the_conformal_order_statistics(count, ends):
    errors = np.random.default_rng(0).permutation(count) + 1.0
    assert fit_intervals(50 + errors, np.full(count, 50.0)).around(np.array(0)) == ends


def test_new_samples_are_covered_at_every_level_and_the_width_follows_the_prediction():
    intervals = fit_intervals(*skewed(20_000, 0))
    observed, predicted = skewed(60_000, 1)
    low, high = intervals.around(predicted)
    for level in range(6):
        here = predicted // 50 == level
        assert (observed < low)[here].mean() == pytest.approx(0.05, abs=0.02)
        assert (observed > high)[here].mean() == pytest.approx(0.05, abs=0.02)
    narrow, wide = np.ptp(intervals.around(np.array([25, 250])), axis=0)
    assert wide / narrow == pytest.approx(10, rel=0.2)


@given(st.integers(0, 999), st.integers(19, 900), st.floats(0, 1))
def test_intervals_are_ordered_and_never_negative_however_many_predictions_tie(seed, count, zeros):
    random = np.random.default_rng(seed)
    predicted = random.exponential(80, count) * (random.random(count) > zeros)
    intervals = fit_intervals(random.exponential(80, count), predicted)
    low, high = intervals.around(np.array([-5, 0, 10, 100, 2000, np.nan]))
    assert (np.diff(intervals.knots) > 0).all() and np.isnan([low[-1], high[-1]]).all()
    assert ((low >= 0) & (low <= high))[:-1].all()


def test_coverage_is_measured_in_blocks_that_did_not_calibrate():
    random = np.random.default_rng(0)
    block, predicted = np.repeat(np.arange(4), 200), np.full(800, 120.0)
    observed = predicted + random.normal(0, 5, 800) + 300 * (block == 3)
    calibration = calibrate(observed, predicted, block)
    coverage = calibration.coverage.set_index(["by", "group"])
    assert coverage.loc[("observed", "400–450"), ["n", "covered", "above"]].tolist() == [200, 0, 1]
    assert coverage.loc[("predicted", "100–150"), "n"] == 800
    assert calibration.intervals.around(np.array(120))[1] > 420  # maps learn from every block
    assert coverage_finding("M", calibration).endswith("but 0% where 400–450 Mg/ha is observed.")


@pytest.mark.parametrize("block", [[], [7] * 500, [1] * 500 + [2] * 18])
def test_too_few_samples_or_blocks_give_no_intervals(block):
    assert calibrate(*skewed(len(block), 0), np.array(block, int)) is None


def test_saturation_is_the_bias_in_the_densest_tenth():
    observed = np.arange(101.0)
    assert saturation(observed, np.minimum(observed, 80)) == (90, -15)
    assert saturation(observed[:49], observed[:49]) is None


def test_a_share_is_never_rounded_to_nothing_or_everything():
    texts = [share_text(share) for share in (0, 1e-5, 0.047, 0.5, 0.996, 0.99999, 1)]
    assert texts == ["0%", "<0.1%", "4.7%", "50%", "99.6%", ">99.9%", "100%"]
