"""Maps that the study's own model made."""

import numpy as np
import pandas as pd
import pytest

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.validation.settings import FoldModelMap, ValidationSettings
from analysis.validation.stages import ValidationStages
from tests.biomass.study_builders import SLOPES, plan, vector_table


def validation_of(folder, biomass, cells, ours):
    pd.DataFrame(cells).assign(agb=100).to_csv(folder / "plots.csv", index=False)
    settings = {"reference": {"path": "plots.csv", "cell_degrees": 0}, "maps": {"ours": ours}}
    checked = ValidationSettings.model_validate(settings, context={"folder": folder})
    return ValidationStages(checked, Cache(folder / "cache"), biomass)


def test_no_sample_tests_a_raster_unless_the_fold_model_made_it(tmp_path, write_raster):
    table = vector_table()
    biomass = plan(tmp_path, table, heads=["lp"])
    write_raster("map.tif", np.ones((2, 2)))
    plots = pd.concat([table[["lon", "lat"]], pd.DataFrame({"lon": [-50.0], "lat": [1.0]})])
    raster = {"path": "map.tif", "trained_as": "lp"}
    assert len(validation_of(tmp_path, biomass, plots, raster).kept.result().cells) == 1
    known = FoldModelMap(folder=tmp_path, **raster)
    held_out = (biomass.benchmarks[0].result().predictions["fold"] == 1).sum()
    assert len(validation_of(tmp_path, biomass, plots, known).kept.result().cells) == 1 + held_out


def test_a_cell_takes_the_nearest_year_of_the_scenes_that_cover_it(tmp_path, write_raster):
    scenes = []
    for name, year, west, level in [("a", 2019, -50, 0), ("b", 2020, -50, 1), ("c", 2015, -60, 2)]:
        vectors = np.zeros((len(SLOPES), 4, 4), "float32")
        vectors[0] = level
        write_raster(f"{name}.tif", vectors, west=west)
        scenes.append({"name": name, "year": year, "layers": {"embedding": f"{name}.tif"}})
    biomass = plan(tmp_path, vector_table(), heads=["lp"], scenes=scenes)
    places = {"lon": [-49.985, -49.975, -59.985, -49.965], "lat": 0.985}

    stages = validation_of(
        tmp_path, biomass, places | {"year": [2018, 2021, 2020, None]}, {"head": "lp"}
    )
    comparison = stages.comparison.result()
    assert comparison.values["ours"].tolist() == pytest.approx([200, 230, 260], abs=2)
    assert comparison.years["ours"].tolist() == [2019, 2020, 2015]
    assert np.nanmean(stages.chips(1).maps["ours"]) == pytest.approx(230, abs=2)
    with pytest.raises(InputError, match="scenes of several years cover its cells"):
        validation_of(tmp_path, biomass, places, {"head": "lp"}).comparison.result()
