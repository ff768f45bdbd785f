import shutil
import tomllib

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from analysis.cache import Cache
from analysis.examples.catalogue import load_study
from analysis.io.cog import write_cog
from analysis.spatial.tiles import Grid
from analysis.start.check import Checker
from analysis.start.survey import survey


def write_raster(path, values, west=0.0, bands=None):
    values = np.atleast_3d(values)
    grid = Grid("EPSG:4326", (0.1, 0, west, 0, -0.1, 6), *values.shape[:2])
    write_cog(path, grid, values, bands or [""] * values.shape[2])


def written(folder):
    return tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))


def test_init_writes_a_study_that_checks_and_never_overwrites_it(folder, ecotone):
    (folder / "notes.docx").write_text("…")
    (folder / "weather.csv").write_text("lon,lat,rain\n1,1,300\n2,2,250\n")
    output, error = ecotone("init", folder)
    assert not error
    assert "notes.docx: not a kind of file" in output
    assert "weather.csv: no species, biomass, embedding or polygons among 'lon'" in output
    inputs = {"embeddings": "tiles.csv", "map": "map.geojson", "plots": "plots.csv"}
    assert written(folder)["biomes"] == inputs

    output, error = ecotone("check", folder)
    assert not error
    assert "3,000 of 3,100 tiles lie on the class map" in output
    assert "300 of 302 plots" in output
    assert "plots.csv: plot lies outside the class map (1)." in output

    (folder / "study.toml").write_text("mine")
    assert "exists" in ecotone("init", folder)[1]
    assert (folder / "study.toml").read_text() == "mine"


def test_a_section_that_lacks_an_input_is_written_as_comments(folder, ecotone):
    (folder / "map.geojson").unlink()
    assert "A biome map needs a class map" in ecotone("init", folder)[0]
    assert "biomes" not in written(folder)
    assert '# plots = "plots.csv"' in (folder / "study.toml").read_text()

    (empty := folder / "empty").mkdir()
    assert "nothing here" in ecotone("init", empty)[1]
    assert not [*empty.iterdir()]


def test_parts_partitions_and_earlier_results(folder):
    tiles = pd.read_csv(folder / "tiles.csv")
    for number, part in tiles.groupby(tiles.index % 15):
        (place := folder / "clay" / f"cell={number}").mkdir(parents=True)
        part.to_parquet(place / "part.parquet")
    gpd.read_file(folder / "map.geojson").to_file(folder / "map.shp")
    for name in ("tiles.csv", "map.geojson"):
        (folder / name).unlink()
    (results := folder / "results").mkdir()
    (results / "run.json").write_text("{}")
    shutil.copy(folder / "plots.csv", results)
    found = {one.role: one.path for one in survey(folder)}
    assert found == {
        "embeddings": ["clay/**/*.parquet"],
        "map": ["map.shp"],
        "plots": ["plots.csv"],
    }


def test_rasters_and_biomass_find_their_sections(tmp_path, ecotone):
    random = np.random.default_rng(0)
    for year in (2019, 2020):
        write_raster(tmp_path / f"bands_{year}.tif", random.normal(size=(60, 60, 8)))
    for west in (0, 3):
        write_raster(tmp_path / f"N06E00{west}_agb.tif", random.uniform(0, 300, (60, 30)), west)
    write_raster(tmp_path / "rain.tif", random.uniform(0, 300, (60, 60)))
    places = pd.DataFrame(random.uniform(0.1, 5.9, (200, 2)), columns=["lon", "lat"])
    places.assign(agbd=50, year=[2019, 2020, 2020, 2021] * 50).to_csv(tmp_path / "shots.csv")
    places.assign(AGB=80).to_csv(tmp_path / "field.csv")
    assert "rain.tif: one band of measurements" in ecotone("init", tmp_path)[0]
    assert [layer["year"] for layer in written(tmp_path)["biomass"]["layers"]["embedding"]] == [
        2019,
        2020,
    ]
    output, error = ecotone("check", tmp_path)
    assert not error
    assert "150 of 200 biomass samples have embedding data" in output
    assert "200 of 200 reference plots" in output


def test_odd_names_stay_text_in_the_study(folder, ecotone):
    name = "São José [1] \"x\" = '#'.csv"
    (folder / "plots.csv").rename(folder / name)
    (folder / "two\nlines.pdf").write_text("")
    ecotone("init", folder)
    assert written(folder)["biomes"]["plots"] == name
    assert not ecotone("check", folder)[1]


def test_own_plots_on_an_example_outlive_the_cache(tmp_path, ecotone, shared_cache):
    example = load_study("simulated", Cache())
    stems = pd.read_csv(example.biomes.plots.files()[0])
    stems[stems["plot_id"] < "SIM-0101"].to_csv(tmp_path / "stems.csv", index=False)
    ecotone("init", tmp_path, "--base", "simulated")
    assert str(shared_cache) not in (tmp_path / "study.toml").read_text()

    study = load_study(tmp_path, Cache())
    assert study.biomes.plots.files() == [tmp_path / "stems.csv"]
    assert (study.biomes.map, study.validation) == (example.biomes.map, example.validation)
    assert study.simulated
    assert study.notes[1:] == example.notes

    (tmp_path / "study.toml").write_text(
        'base = "simulated"\nsimulated = false\nvalidation.maps.own = "agb.tif"\n'
    )
    study = load_study(tmp_path, Cache())
    assert [*study.validation.maps] == [*example.validation.maps, "own"]
    assert study.validation.maps["own"].folder == tmp_path
    assert study.simulated

    (tmp_path / "study.toml").write_text('base = "atlantis"\n')
    assert "not an example" in ecotone("check", tmp_path)[1]


SAMPLES = {
    "03WVN": ("embeddings", "417 tiles with 768 features"),
    "aef_2024": ("embeddings", "tiles with 64 features"),
    "s2_l2a": ("embeddings", "tiles with 12 features"),
    "dadosabertos": ("plots", "191 plots"),
    "GEDI04_A_2021": ("samples", "300 samples"),
    "GEDI04_A_2019": ("samples", "there is no l4_quality_flag"),
    "agbref": ("reference", "cells of 0.1°"),
    "laos2019": ("reference", "359 plots"),
    "ESACCI": ("agb_map", "of 2007, 2010, 2015"),
}


@pytest.mark.parametrize("start", SAMPLES)
def test_every_real_sample_is_placed_and_read_or_refused(samples, tmp_path, start):
    assert len([*samples.iterdir()]) == len(SAMPLES)
    shutil.copy(next(samples.glob(f"{start}*")), tmp_path)
    (one,) = survey(tmp_path)
    reading = Checker().read(one.source())
    role, text = SAMPLES[start]
    assert (one.role, bool(reading.fault)) == (role, start == "GEDI04_A_2019")
    assert text in reading.summary + reading.fault
    lost = reading.dropped.groupby("reason")["count"].sum()
    if start == "GEDI04_A_2021":
        assert len(reading.value) + lost.sum() == 966
    if start == "dadosabertos":
        assert len(reading.value.origin) + lost.sum() == 30_337
