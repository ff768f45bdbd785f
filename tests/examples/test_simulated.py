import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.examples.simulated import World, biomes, write_study
from analysis.examples.simulated.land import make_land
from analysis.io.rasters import open_raster
from analysis.study import read_study
from app.cli import cli


@pytest.fixture(scope="module")
def island(tmp_path_factory):
    folder = tmp_path_factory.mktemp("island")
    sizes = "--seed 3 --tiles 3001 --features 24 --classes 30 --plots 400 --species 90 --years"
    assert CliRunner().invoke(cli, ["simulate", str(folder), *sizes.split()]).exit_code == 0
    return folder


def test_the_study_is_marked_and_its_files_exist(island):
    study = read_study(island / "study.toml")
    assert study.simulated and len(study.biomes.embeddings.years) == 5
    assert all(source.files() for source in study.sources())


def test_sizes_are_as_asked_and_tiles_lie_on_the_map(island):
    tiles, classes = gpd.read_parquet(island / "tiles"), gpd.read_file(island / "biomes.geojson")
    vectors = np.stack(tiles["embedding"])
    assert vectors.shape == (3001, 24)
    assert np.linalg.cond(np.corrcoef(vectors.T)) > 500
    assert classes["biome"].nunique() == 30
    assert classes.is_valid.all()
    assert tiles.intersects(classes.union_all()).mean() > 0.99


def test_most_species_are_rare(island):
    records = pd.read_csv(island / "occurrences.csv")
    plots_per_species = records["species"].value_counts()
    assert (records["plot_id"].nunique(), len(plots_per_species)) == (400, 90)
    assert plots_per_species.median() < 0.05 * 400 < plots_per_species.max()


def test_scenes_decode_to_unit_vectors_with_some_nodata(island):
    lengths = np.linalg.norm(open_raster(island / "aef/2020/west-2.tif").read(), axis=-1)
    assert 0 < np.isnan(lengths).mean() < 0.2
    np.testing.assert_allclose(lengths[~np.isnan(lengths)], 1, atol=0.02)


def test_a_seed_gives_the_same_bytes_in_files_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(biomes, "VALUES_PER_FILE", 300 * 256)
    for name in "ab":
        rng = np.random.default_rng(5)
        biomes.write_embeddings({tmp_path / name: make_land(2, rng)}, 1000, 256, rng)
    first, second = (
        [file.read_bytes() for file in sorted((tmp_path / name).iterdir())] for name in "ab"
    )
    assert len(first) == 4
    assert first == second


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(InputError, match="new or empty folder"):
        write_study(World(), tmp_path)
    assert (tmp_path / "study.toml").read_text() == "mine"
