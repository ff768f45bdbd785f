"""The area of applicability, against a plain implementation and planted truths."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomass.trust import applicability
from analysis.biomass.trust.applicability import (
    channel_importance,
    fit_applicability,
    nearest_distance,
)


def by_the_paper(training, weights, folds, new):
    """Every distance, one at a time, in double precision."""
    mean, deviation = training.mean(axis=0), training.std(axis=0, ddof=1)
    training, new = ((vectors - mean) / deviation * weights for vectors in (training, new))
    between = np.array([[np.linalg.norm(one - other) for other in training] for one in training])
    usual = between.sum() / (len(training) * (len(training) - 1))
    own = [row[folds != fold].min() / usual for row, fold in zip(between, folds, strict=True)]
    lower, upper = np.quantile(own, [0.25, 0.75])
    index = [min(np.linalg.norm(one - other) for other in training) / usual for one in new]
    return index, min(upper + 1.5 * (upper - lower), max(own))


@given(st.integers(0, 999), st.integers(1, 6), st.integers(2, 4), st.integers(8, 30))
def test_index_and_threshold_equal_a_plain_implementation(seed, channels, fold_count, count):
    random = np.random.default_rng(seed)
    training, new = 5 + random.normal(size=(2, count, channels)) * random.uniform(0.1, 9, channels)
    weights, folds = random.uniform(0.1, 3, channels), np.arange(count) % fold_count
    index, threshold = by_the_paper(training, weights, folds, new)
    fitted = fit_applicability(training, weights, folds, "cpu")
    assert fitted.threshold == pytest.approx(threshold, abs=2e-3)
    assert fitted.dissimilarity(new, "cpu") == pytest.approx(index, abs=2e-3)


def test_spatial_folds_give_a_wider_area_than_random_ones():
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(30), 10)
    vectors = random.normal(size=(30, 3))[site] + 0.01 * random.normal(size=(300, 3))
    spatial, mixed = (
        fit_applicability(vectors, np.ones(3), folds, "cpu").threshold
        for folds in (site % 5, np.arange(300) % 5)
    )
    assert spatial > 20 * mixed


def test_only_what_matters_to_the_model_or_was_never_seen_is_outside(monkeypatch):
    monkeypatch.setitem(applicability.DISTANCES_AT_ONCE, "cpu", 900)
    vectors = np.random.default_rng(0).normal(size=(400, 4)) * [1, 1, 1, 0]
    slopes = np.array([30.0, -10, 0, 0])
    importance = channel_importance(lambda inputs: inputs @ slopes, vectors)
    assert importance == pytest.approx(2**0.5 * np.abs(slopes), rel=0.1)
    fitted = fit_applicability(vectors, importance, np.arange(400) % 4, "cpu")
    index = fitted.dissimilarity(np.vstack([np.zeros(4), np.diag([8, 8, 8, 1])]), "cpu")
    assert (index > fitted.threshold).tolist() == [False, True, True, False, True]
    assert fitted.dissimilarity(np.empty((0, 4)), "cpu").shape == (0,)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_distances_equal_the_cpus():
    places, reference = np.random.default_rng(0).normal(size=(2, 3000, 64)) / 11
    on_cpu, on_cuda = (nearest_distance(places, reference, name) for name in ("cpu", "cuda"))
    assert on_cuda == pytest.approx(on_cpu, abs=1e-4)
