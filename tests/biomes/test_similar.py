import numpy as np
import pytest
from sklearn.metrics import brier_score_loss
from sklearn.metrics.pairwise import cosine_similarity, haversine_distances
from sklearn.preprocessing import scale

from analysis.biomes import representations
from analysis.biomes.similar import find_similar
from analysis.pipeline import open_study


@pytest.fixture(scope="module")
def stages(write_gradient, tmp_path_factory):
    return open_study(write_gradient(tmp_path_factory.mktemp("similar"))).biomes


def test_similar_places_are_the_best_that_lie_apart(stages):
    features, biome_map, plots = (
        stages.embeddings.result().features,
        stages.biome_map.result(),
        stages.matched_plots.result(),
    )
    similar, tile = find_similar(features, biome_map, plots, 7), plots.table["tile"].to_numpy()
    standardised = scale(features[biome_map.embedding_rows].astype(float))
    expected = cosine_similarity(standardised, standardised[tile[[7]]])[:, 0]
    np.testing.assert_allclose(similar.similarity, expected, atol=1e-5)
    assert similar.plots.index.tolist() == np.argsort(-expected[tile])[1:6].tolist()
    both = plots.presence[similar.plots.index[0]] & plots.presence[7]
    assert similar.plots["shared_species"].iloc[0] == both.sum()

    centres = np.radians([biome_map.tiles.lat, biome_map.tiles.lon]).T
    taken = [centres[tile[7]], *np.radians(similar.places[["lat", "lon"]].to_numpy())]
    is_far = 6371 * haversine_distances(centres, taken) > similar.apart_km
    best = [expected[is_far[:, : count + 1].all(axis=1)].max() for count in range(5)]
    np.testing.assert_allclose(similar.places["similarity"], best, atol=1e-5)


def test_a_plots_error_is_its_brier_score(stages):
    plots, scores = stages.matched_plots.result(), stages.species_scores.result()
    expected = brier_score_loss(plots.presence[7], scores.held_out(plots, 7))
    assert stages.plot_table()["brier"][7] == pytest.approx(expected)


def test_the_blend_is_scaled_on_training_plots_alone(stages):
    plots, training = stages.matched_plots.result(), stages.folds.result() > 1
    blurred, logs = np.hsplit(representations.blend(plots, 100, 0.75, training)[training], 2)
    assert blurred.var(axis=0).sum() == pytest.approx(9 * logs.var(axis=0).sum())
