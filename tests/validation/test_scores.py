import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.validation.scores import binned_means, rmse_differences


def noisy_maps(count):
    rng = np.random.default_rng(1)
    observed = rng.gamma(2, 50, count)
    shared = observed + rng.normal(0, 30, count)
    return observed, pd.DataFrame(
        {n: shared + rng.normal(0, sd, count) for n, sd in [("a", 10), ("b", 20)]}
    )


@pytest.mark.parametrize("count", [300, 4000])  # cells drawn singly, and in groups
def test_the_interval_matches_scipys_paired_bootstrap(count):
    observed, predicted = noisy_maps(count)

    def difference(one, other, axis):
        return np.sqrt(one.mean(axis)) - np.sqrt(other.mean(axis))

    squared = [(values - observed).to_numpy() ** 2 for _, values in predicted.items()]
    low, high = stats.bootstrap(
        squared, difference, paired=True, method="percentile", n_resamples=2000, batch=200, rng=0
    ).confidence_interval
    found = rmse_differences(observed, predicted).iloc[0]
    assert found["difference"] == pytest.approx(difference(*squared, 0))
    assert [found["low"], found["high"]] == pytest.approx([low, high], abs=0.07 * (high - low))


def test_binned_means_by_hand():
    bins = binned_means(
        np.array([0, 40, 60, 490.0]), pd.DataFrame({"a": [10, 30, 55, 200]}, [7, 3, 9, 1])
    )
    assert bins[["low", "high", "n", "reference", "mean", "p25"]].values.tolist() == [
        [0, 50, 2, 20, 20, 15],
        [50, 100, 1, 60, 55, 55],
        [450, 500, 1, 490, 200, 200],
    ]
