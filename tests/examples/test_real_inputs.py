"""The real examples' inputs, against the counts of an independent script."""

import numpy as np
import pandas as pd
import pytest
import rdata
import shapely

from analysis.cache import Cache
from analysis.examples.catalogue import EXAMPLE_NAMES, describe_example, prepare_example
from analysis.examples.downloads import checked_files, registered
from analysis.examples.rds import read_columns
from analysis.io.biomes.class_map import read_class_map
from analysis.io.biomes.embeddings import read_embeddings
from analysis.io.biomes.plots import read_plots
from analysis.io.regions import read_regions


def inputs(name, folder):
    settings = prepare_example(name, Cache()).biomes
    embeddings = read_embeddings(settings.embeddings, folder)
    return read_class_map(settings.map).classes, embeddings, read_plots(settings.plots)


def label_at(classes, lon, lat):
    return classes["label"][classes.intersects(shapely.Point(lon, lat))].item()


@pytest.mark.parametrize("name", EXAMPLE_NAMES)
def test_each_example_is_described_and_credited_without_its_files(name):
    study, files = describe_example(name), registered(name)
    assert study.description and study.notes
    assert bool(study.credits) == bool(files) != study.simulated
    assert len({file.name for file in files}) == len(files)
    assert all(file.address.startswith("https://") and len(file.sha256) == 64 for file in files)


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz"])
def test_r_frames_are_read_as_rdata_wrote_them(tmp_path, compression):
    frame = pd.DataFrame({"name": pd.Series(["a b", None, ""], dtype=object), "x": [1.5, 2, -3]})
    rdata.write_rds(tmp_path / "a.rds", frame, compression=compression, format_version=2)
    columns = read_columns(tmp_path / "a.rds")
    assert (columns["name"], columns["x"].tolist()) == (["a b", None, ""], [1.5, 2, -3])


@pytest.mark.slow
def test_brazil(mirror, tmp_path):
    classes, embeddings, plots = inputs("brazil", tmp_path)
    land, tiles = classes.union_all(), embeddings.tiles
    shapely.prepare(land)
    assert label_at(classes, -60.0, -3.1) == "Amazônia"  # Manaus
    assert label_at(classes, -47.9, -15.8) == "Cerrado"  # Brasília
    assert embeddings.features.shape[1] == 36
    assert shapely.intersects_xy(land, tiles.lon, tiles.lat).sum() == 367_940
    assert plots.presence.shape == (1_983, 3_993)
    assert shapely.intersects_xy(land, plots.table["lon"], plots.table["lat"]).sum() == 1_968
    assert len(plots.origin) + len(plots.dropped) == 141_153


def test_us_birds(mirror, tmp_path):
    classes, embeddings, plots = inputs("us-birds", tmp_path)
    assert label_at(classes, -81.4, 28.5) == "Peninsular Florida"  # Orlando
    assert label_at(classes, -99.8, 30.5) == "Edwards Plateau"  # Junction, Texas
    assert label_at(classes, -80.8, 35.2) == "Piedmont"  # Charlotte
    assert plots.presence.shape == (2_619, 98)
    assert "Wood Thrush" in plots.species

    alabama = checked_files("us-birds", Cache())["01-avg-embeddings-2017-2024.csv"]
    autauga = pd.read_csv(alabama, index_col="GEOID").loc[1001].filter(like="_2018")
    (tile,) = np.flatnonzero(shapely.contains_xy(embeddings.tiles.shapes(), -86.64, 32.53))
    assert embeddings.features[tile] == pytest.approx(autauga.to_numpy())
    assert embeddings.features.shape == (3_108, 64)


def test_agbref_says_whose_predictions_it_shows(mirror):
    study = prepare_example("agbref", Cache())
    assert "not Ecotone's" in study.notes[0]
    assert all(source.files() for source in study.sources())
    regions = read_regions(study.validation.training_regions).places.union_all()
    assert shapely.contains_xy(regions, [-120, -53, 84, 2], [37, 4, 28, 47]).tolist() == [
        1,
        1,
        1,
        0,
    ]
