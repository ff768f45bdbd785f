import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from analysis import SoftmaxProbe
from analysis.biomes import probe_hessian, standardised
from analysis.biomes.continuous import normalised_entropy


def correlated_tiles(tiles, width, classes, seed=0, sharpness=3.0):
    """Ill-conditioned features, far from standard, and unequal classes drawn from a softmax."""
    generator = np.random.default_rng(seed)
    latent = generator.normal(size=(tiles, width))
    logits = latent[:, :8] @ generator.normal(size=(min(8, width), classes)) * sharpness / 2
    labels = (logits + np.linspace(0, 3, classes) + generator.gumbel(size=logits.shape)).argmax(1)
    mixing = generator.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 1.2
    return (latent @ mixing * generator.lognormal(size=width) + 20).astype(np.float32), labels


def reference(features, labels, c=1.0):
    scaled = StandardScaler().fit_transform(features.astype(float))
    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10, max_iter=500)
    return model.fit(scaled, labels), model.predict_proba(scaled)


@pytest.mark.parametrize(
    ("tiles", "width", "classes", "c"),
    [(20_000, 24, 6, 1), (3000, 40, 2, 1), (1500, 16, 30, 1), (60, 100, 3, 1), (2000, 10, 4, 1e-4)],
)
def test_matches_converged_scikit_learn(tiles, width, classes, c):
    features, labels = correlated_tiles(tiles, width, classes)
    probe = SoftmaxProbe(C=c).fit(features, labels)
    model, expected = reference(features, labels, c)
    assert probe.converged_
    assert probe.coef_.shape == model.coef_.shape
    np.testing.assert_allclose(probe.predict_proba(features), expected, atol=3e-4)


@given(
    seed=st.integers(0, 10_000),
    tiles=st.integers(30, 400),
    width=st.integers(1, 12),
    classes=st.integers(2, 6),
    sharpness=st.sampled_from([0.1, 3, 100]),
    c=st.sampled_from([0.01, 1, 100]),
)
def test_matches_scikit_learn_on_any_small_problem(seed, tiles, width, classes, sharpness, c):
    features, labels = correlated_tiles(tiles, width, classes, seed, sharpness)
    labels[:2] = 0, 1
    probabilities = SoftmaxProbe(C=c).fit(features, labels).predict_proba(features)
    np.testing.assert_allclose(probabilities, reference(features, labels, c)[1], atol=1e-3)


def test_streams_chosen_rows_of_a_file_with_a_grouped_hessian(tmp_path, monkeypatch):
    monkeypatch.setattr(standardised, "RESIDENT_CPU_BYTES", 0)
    monkeypatch.setattr(standardised, "CPU_BLOCK_VALUES", 20_000)
    monkeypatch.setattr(probe_hessian, "MAX_FACTOR_VALUES", 5000)
    features, labels = correlated_tiles(9000, 30, 5)
    np.save(tmp_path / "tiles.npy", features)
    mapped = np.load(tmp_path / "tiles.npy", mmap_mode="r")
    rows = np.r_[0:3000, 3000:9000:2]
    probe = SoftmaxProbe().fit(mapped, labels[rows], rows)
    expected = reference(features[rows], labels[rows])[1]
    np.testing.assert_allclose(probe.predict_proba(mapped, rows), expected, atol=1e-3)


def test_recovers_planted_probabilities():
    generator = np.random.default_rng(1)
    features = generator.normal(size=(60_000, 2))
    truth = torch.tensor(features @ [[2, 0, -1], [0, 1, -1.5]]).softmax(1).numpy()
    drawn = (generator.random((60_000, 1)) > truth.cumsum(1)).sum(1)
    probe = SoftmaxProbe().fit(features, np.array(["a", "b", "c"])[drawn])
    assert list(probe.classes_) == ["a", "b", "c"]
    assert np.abs(probe.predict_proba(features) - truth).mean() < 0.005


def test_a_constant_feature_and_a_huge_offset_change_nothing():
    features, labels = correlated_tiles(1000, 5, 3)
    padded = np.column_stack([features.astype(float) + 1e8, np.full(1000, 0.1)])
    probabilities = SoftmaxProbe().fit(padded, labels).predict_proba(padded)
    np.testing.assert_allclose(probabilities, reference(features, labels)[1], atol=3e-4)


def test_reports_non_convergence():
    with pytest.warns(ConvergenceWarning):
        assert not SoftmaxProbe(max_passes=2).fit(*correlated_tiles(500, 10, 3)).converged_


@pytest.mark.parametrize(
    ("features", "labels", "cause"),
    [
        ([[0.0], [np.nan]], [0, 1], "NaN"),
        ([[0.0], [1.0]], [1, 1], "two classes"),
        ([[0.0], [1.0]], [0, 1, 1], "3 labels"),
    ],
)
def test_refuses_bad_arrays(features, labels, cause):
    with pytest.raises(ValueError, match=cause):
        SoftmaxProbe().fit(features, labels)


def test_entropy_runs_from_certain_to_uniform():
    probabilities = np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0.25] * 4])
    np.testing.assert_allclose(normalised_entropy(probabilities), [0, 0.5, 1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_cuda_equals_cpu():
    features, labels = correlated_tiles(30_000, 64, 6)
    on_cpu, on_card = (SoftmaxProbe(device=name).fit(features, labels) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(
        on_card.predict_proba(features), on_cpu.predict_proba(features), atol=5e-4
    )
