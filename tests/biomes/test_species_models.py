import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis import SpeciesModels, species_auc


def community(plots, width, species, seed=0):
    """Correlated features, and species from a single record to nearly everywhere."""
    generator = np.random.default_rng(seed)
    latent = generator.normal(size=(plots, width))
    logits = latent[:, :4] @ generator.normal(size=(min(4, width), species))
    presence = generator.random((plots, species)) < expit(logits + np.linspace(-9, 4, species))
    presence[0], presence[1] = True, False
    mixing = generator.normal(size=(width, width)) / np.arange(1, width + 1)[:, None]
    return latent @ mixing + 1, presence


def reference_logits(features, presence, c, new):
    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-12, max_iter=500)
    return np.column_stack([model.fit(features, y).decision_function(new) for y in presence.T])


@pytest.mark.parametrize("c", [1e-4, 1, 100])
@pytest.mark.parametrize("kind", ["few", "many", "wide", "probabilities"])
def test_matches_converged_scikit_learn(kind, c):
    plots, width = {"many": (1200, 80), "wide": (160, 150)}.get(kind, (1200, 6))
    features, presence = community(plots, width, 14)
    if kind == "probabilities":
        features = softmax(6 * features, axis=1)
    half = plots // 2
    models = SpeciesModels(C=c).fit(features[:half], presence[:half])
    logits = models.decision_function(features[half:])
    expected = reference_logits(features[:half], presence[:half], c, features[half:])
    assert models.converged_.all()
    np.testing.assert_allclose(expit(logits), expit(expected), atol=1e-3)
    np.testing.assert_allclose(
        species_auc(presence[half:], logits), species_auc(presence[half:], expected), atol=1e-3
    )


@given(
    seed=st.integers(0, 10_000),
    plots=st.integers(5, 500),
    width=st.integers(1, 40),
    scale=st.sampled_from([1e-3, 1, 30]),
    c=st.sampled_from([1e-3, 1, 100]),
)
def test_matches_scikit_learn_on_any_small_problem(seed, plots, width, scale, c):
    features, presence = community(plots, width, 4, seed)
    features *= scale
    models = SpeciesModels(C=c).fit(features, presence)
    expected = expit(reference_logits(features, presence, c, features))
    assert models.converged_.all()
    np.testing.assert_allclose(models.predict_proba(features), expected, atol=1e-3)


def test_equal_plots_and_unseen_classes_tie_exactly():
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 5, 1001)
    presence = generator.random((1001, 37)) < generator.random((5, 37))[labels] ** 3
    presence[0] = True
    models = SpeciesModels().fit(np.eye(7)[labels], presence)
    new = generator.integers(0, 7, 333)
    logits = models.decision_function(np.eye(7)[new])
    assert len(np.unique(logits, axis=0)) == 6  # classes 5 and 6 were never seen
    expected = reference_logits(np.eye(7)[labels], presence, 1, np.eye(7))[new]
    np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_species_that_are_nowhere_or_everywhere_get_certain_predictions():
    features, presence = community(50, 3, 3)
    presence[:, 0], presence[:, 2] = False, True
    chances = SpeciesModels().fit(features, presence).predict_proba(features)
    assert (chances[:, 0] == 0).all() and (chances[:, 2] == 1).all()
    assert 0 < chances[:, 1].min() < chances[:, 1].max() < 1


def test_constant_features_give_the_prevalence():
    chances = SpeciesModels().fit(np.ones((4, 2)), [[1], [0], [0], [0]]).predict_proba([[5.0, 1]])
    np.testing.assert_allclose(chances, [[0.25]])


def test_refuses_counts_as_presence():
    with pytest.raises(ValueError, match="only 0 and 1"):
        SpeciesModels().fit([[0.0], [1.0]], [[3], [0]])


@given(seed=st.integers(0, 10_000), plots=st.integers(1, 70), levels=st.sampled_from([1, 3, 1000]))
def test_auc_matches_scikit_learn_with_ties(seed, plots, levels):
    generator = np.random.default_rng(seed)
    presence = generator.random((plots, 6)) < np.linspace(0, 1, 6)
    scores = generator.integers(0, levels, (plots, 6)).astype(float)
    expected = [
        roc_auc_score(found, score) if 0 < found.sum() < plots else np.nan
        for found, score in zip(presence.T, scores.T, strict=True)
    ]
    np.testing.assert_allclose(species_auc(presence, scores), expected, atol=1e-12)


def test_auc_of_a_missing_score_is_undefined():
    auc = species_auc([[0, 0], [1, 1], [0, 0]], [[0, 0], [1, 1], [np.nan, 0]])
    np.testing.assert_array_equal(auc, [np.nan, 1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("width", [6, 200])
def test_cuda_equals_cpu(width):
    features, presence = community(2000, width, 100)
    on_cpu, on_card = (
        SpeciesModels(device=name).fit(features, presence) for name in ("cpu", "cuda")
    )
    np.testing.assert_allclose(
        on_card.predict_proba(features), on_cpu.predict_proba(features), atol=1e-3
    )
