from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis import InputError, open_study
from analysis.biomes.decomposition import decompose
from analysis.biomes.findings import species_finding
from analysis.biomes.fold_scores import score_fold
from analysis.biomes.tuning import Fold
from analysis.cache import Cache


@pytest.fixture(scope="module")
def pipeline(write_gradient, tmp_path_factory):
    return open_study(write_gradient(tmp_path_factory.mktemp("gradient")))


@pytest.fixture(scope="module")
def plots(pipeline):
    return pipeline.biomes.matched_plots.result()


@pytest.fixture(scope="module")
def scores(pipeline):
    return pipeline.biomes.species_scores.result()


def reference_aucs(features, presence, training, scored, c):
    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-10)
    return [
        roc_auc_score(
            found[scored],
            model.fit(features[training], found[training]).decision_function(features[scored]),
        )
        for found in presence.T
        if len(set(found[training])) == len(set(found[scored])) == 2
    ]


def test_the_planted_gradient_is_found(scores):
    auc = scores.summary.set_index("representation")["mean"]
    assert auc["continuous"] > auc["map_label"] + 0.05
    assert auc["raw_embedding"] > auc["blurred_map"] + 0.02
    assert scores.decomposition["continuity"].mean() > 0.03


@pytest.mark.parametrize("name", ["map_label", "predicted_label", "continuous", "raw_embedding"])
def test_held_out_aucs_match_a_scikit_learn_loop(plots, scores, name):
    for fold, c in scores.by_fold.query("representation == @name")[["fold", "c"]].to_numpy():
        training = scores.fold != fold
        features = {
            "continuous": plots.probabilities.astype(float),
            "raw_embedding": plots.embedding / plots.embedding[training].std(axis=0, dtype=float),
        }.get(name)
        if features is None:
            features = pd.get_dummies(plots.table[name]).to_numpy(float)
        found = scores.by_species.query("representation == @name and fold == @fold")["auc"]
        expected = reference_aucs(features, plots.presence, training, ~training, c)
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_tuning_matches_a_scikit_learn_loop(plots, scores):
    fold = Fold(plots.presence, scores.fold == 1, 0.2, np.random.default_rng(0), "cpu")
    features, path = plots.embedding.astype(float), [1e-4, 1e-2, 1, 100]
    split = fold.inner.training, fold.inner.scored
    expected = [np.mean(reference_aucs(features, plots.presence, *split, c)) for c in path]
    np.testing.assert_allclose(fold.tuning_auc(features, path), expected, atol=1e-3)


def test_held_out_plots_inform_no_choice_and_no_fit(pipeline, plots, scores):
    held_out = (scores.fold == 1)[:, None]
    poisoned = replace(
        plots,
        presence=plots.presence ^ held_out,
        embedding=np.where(held_out, 1e3, plots.embedding),
    )
    settings = pipeline.study.biomes.scoring
    clean, other = (score_fold(each, scores.fold, 1, settings, "cpu") for each in (plots, poisoned))
    pd.testing.assert_frame_equal(clean.choices, other.choices)
    np.testing.assert_array_equal(clean.weights, other.weights)
    np.testing.assert_allclose(other.auc["continuous"], 1 - clean.auc["continuous"])


def test_the_drawer_shows_predictions_made_without_the_plots_fold(plots, scores):
    training = scores.fold != scores.fold[7]
    c = scores.by_fold.query("representation == 'continuous'").set_index("fold")["c"][
        scores.fold[7]
    ]
    model = LogisticRegression(C=c, tol=1e-10).fit(
        plots.probabilities[training], plots.presence[training, 3]
    )
    expected = model.predict_proba(plots.probabilities[7:8])[0, 1]
    assert scores.held_out(plots, 7)[3] == pytest.approx(expected, abs=1e-3)


def test_a_boundary_is_another_class_and_never_the_maps_edge(plots):
    lon, lat = plots.table["lon"], plots.table["lat"]
    degrees = np.minimum((lon - 2).abs(), (lon - 4).abs())
    expected_km = degrees * 111.32 * np.cos(np.radians(lat))
    np.testing.assert_allclose(plots.table["boundary_km"], expected_km, rtol=1e-3)


def test_everything_left_out_is_counted_with_its_reason(pipeline):
    dropped = pipeline.biomes.dropped()
    assert dropped.query("source == 'plots.csv'")[["row", "reason"]].to_numpy().tolist() == [
        [302, "plot lies outside the class map"],
        [303, "plot is more than 3 tile widths from any tile"],
    ]
    assert dropped.query("source == 'tiles.csv'")["count"].sum() == 100


def test_decomposition_by_hand():
    presence = np.array([[0], [0], [1], [1], [1], [1]], bool)
    scores = {
        "map_label": np.zeros((6, 1)),
        "predicted_label": np.array([[0], [1], [1], [1], [0], [0]], float),
        "continuous": np.arange(6.0)[:, None],
    }
    table = decompose(presence, scores, np.array([1, 1, 1, 1, 3, 3]), np.arange(0, 10, 2))
    parts = table[["total", "continuity", "reassignment"]]
    assert parts.iloc[0].tolist() == [0.5, 0.25, 0.25]
    assert parts.iloc[1:].isna().all(axis=None)
    assert table["plots"].tolist() == [4, 2, 0, 0]


@pytest.mark.parametrize(
    ("map_label", "blurred_map", "words"),
    [
        (0.5, 0.5, "above the map label .* and they beat a blurred map"),
        (0.5, 0.7, "above the map label .* but a blurred map .* does better"),
        (0.7, 0.6, "below the map label .* does at least as well"),
        (0.6, 0.6, "the same as the map label"),
    ],
)
def test_the_finding_follows_the_results(scores, map_label, blurred_map, words):
    levels = {"continuous": 0.6, "map_label": map_label, "blurred_map": blurred_map}
    by_fold = scores.by_fold.assign(auc=scores.by_fold["representation"].map(levels))
    assert pd.Series(species_finding(replace(scores, by_fold=by_fold))).str.contains(words).all()


def test_changing_the_folds_does_not_refit_the_probe(write_gradient, tmp_path):
    study, cache = write_gradient(tmp_path), Cache(tmp_path)
    open_study(study, cache=Cache(tmp_path)).biomes.species_scores.result()
    study.write_text(study.read_text().replace("folds = 3", "folds = 2"))
    assert open_study(study, cache=cache).biomes.species_scores.result().fold.max() == 2
    assert all("fold" in title for title in cache.computed) and len(cache.computed) == 4


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (
            "tiles.csv",
            lambda table: table.assign(lon=table.lon + 50),
            "tiles.csv: no tile overlaps",
        ),
        ("tiles.csv", lambda table: table[table.lon < 2], "tiles.csv: .*single class 'Dry'"),
        ("plots.csv", lambda table: table.assign(lon=table.lon + 50), "plots.csv: no plot lies on"),
        ("plots.csv", lambda table: table.head(5), "plots.csv: 5 plot .* too few for 3 folds"),
    ],
)
def test_inputs_that_do_not_fit_together_are_named(write_gradient, tmp_path, file, change, cause):
    study = write_gradient(tmp_path)
    change(pd.read_csv(tmp_path / file)).to_csv(tmp_path / file, index=False)
    with pytest.raises(InputError, match=cause):
        open_study(study).biomes.species_scores.result()
