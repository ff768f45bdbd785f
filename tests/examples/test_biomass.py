"""The biomass sections of the examples."""

import numpy as np
import pytest

from analysis.biomass.stages import BiomassStages
from analysis.cache import Cache
from analysis.examples.catalogue import fetch_example
from analysis.io.rasters import open_raster
from analysis.pipeline import open_study


def stages_of(name) -> BiomassStages:
    fetch_example(name, Cache())
    return open_study(name).biomass


@pytest.mark.slow
def test_the_real_pairs_are_predicted_in_held_out_blocks(mirror):
    stages = stages_of("biomass")
    linear, network = (stage.result().overall for stage in stages.benchmarks)
    assert stages.blocks.result().degrees == 5 and linear["n"] == network["n"] == 4581
    assert linear["r2"] == pytest.approx(0.656, abs=0.01)  # an independent ridge, on its own folds
    assert network["r2"] >= 0.69


@pytest.mark.slow
def test_the_real_pairs_transfer_between_six_continents_at_a_cost(mirror):
    rmse = (
        stages_of("biomass").transfers[0].result().metrics.pivot_table("rmse", "region", "protocol")
    )
    assert rmse.shape == (7, 3)
    assert rmse.loc["all", "cross_region"] > rmse.loc["all", "general"]


@pytest.mark.slow
def test_wisconsin_is_the_published_raster_and_is_mapped(samples):
    stages = stages_of("biomass")
    stacked = stages.settings.scenes[0].layers["aef"].open()
    expected = open_raster(samples / "aef_2024_wisconsin_int8.tif")
    assert stacked.grid.transform == expected.grid.transform and stacked.product == "AEF"
    np.testing.assert_allclose(stacked.read(), expected.read(), atol=1e-6)
    linear, network = (one.agb for one in stages.scenes["Wisconsin"].result().maps)
    assert np.corrcoef(linear.ravel(), network.ravel())[0, 1] > 0.8


def test_the_authors_test_predictions_score_as_published(mirror):
    benchmark = stages_of("agbref").benchmarks[0].result()
    assert benchmark.overall[["n", "rmse"]].tolist() == pytest.approx([119_991, 58.817], abs=1e-3)
    assert "South Asia" in benchmark.metrics["region"].tolist() and benchmark.credit


def test_neighbours_help_in_the_simulated_world():
    stages = open_study("simulated").biomass
    rmse = (
        stages.metrics()
        .query("region == 'all' and protocol == 'blocks'")
        .pivot_table("rmse", "features", "head")
    )
    assert (rmse["fcn_film"] < 0.8 * rmse["lp"]).all()
    assert stages.metrics()["protocol"].nunique() == 8
    by_year = stages.predicted_rasters("fcn_film").result()
    assert {year: len(paths) for year, paths in by_year.items()} == {2019: 2, 2020: 12}
