import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

from analysis.io.biomes.embeddings import EmbeddingsSource, read_embeddings
from analysis.io.cog import write_cog
from analysis.io.sampling import sampling
from analysis.pipeline import open_study
from analysis.spatial.mercator import unproject
from analysis.spatial.tiles import Grid
from analysis.start import readings


@pytest.fixture
def study(write_gradient, tmp_path):
    return write_gradient(tmp_path)


def table(name, change):
    return lambda folder: change(pd.read_csv(folder / name)).to_csv(folder / name, index=False)


def class_map(change):
    def edit(folder):
        change(gpd.read_file(folder / "map.geojson")).to_file(folder / "map.geojson")

    return edit


def renamed(old, new, write):
    def edit(folder):
        write(folder)
        study = folder / "study.toml"
        study.write_text(study.read_text().replace(old, new))

    return edit


def shapefile_without_crs(folder):
    gpd.read_file(folder / "map.geojson").to_file(folder / "map.shp")
    (folder / "map.prj").unlink()


def narrower_tiles(folder):
    tiles = pd.read_csv(folder / "tiles.csv").drop(columns="emb_3")
    tiles.assign(lat=tiles["lat"] + 5).to_csv(folder / "tiles2.csv", index=False)


def swapped_in_the_south(folder):
    class_map(lambda shapes: shapes.set_geometry(shapes.translate(0, -30)))(folder)
    table("tiles.csv", lambda rows: rows.assign(lat=rows["lat"] - 30))(folder)
    table("plots.csv", lambda rows: rows.assign(lon=rows["lat"] - 30, lat=rows["lon"]))(folder)


def features(value):
    return table("tiles.csv", lambda rows: rows.assign(**{f"emb_{n}": value for n in range(4)}))


FAULTS = {
    "seem to be swapped": table("plots.csv", lambda rows: rows.assign(lat=rows["lat"] + 100)),
    "look swapped": swapped_in_the_south,
    "if the coordinates are projected": table(
        "plots.csv", lambda rows: rows.assign(lon=rows["lon"] + 5e5, lat=rows["lat"] + 8e6)
    ),
    "no coordinate reference system": renamed("map.geojson", "map.shp", shapefile_without_crs),
    "no tile overlaps": table("tiles.csv", lambda rows: rows.assign(lon=rows["lon"] + 40)),
    "they cover other areas": table("plots.csv", lambda rows: rows.assign(lon=rows["lon"] + 40)),
    "no tile has both a place and a complete embedding": features(-9999),
    "feature 2 of 4 has no value": table("tiles.csv", lambda rows: rows.assign(emb_1=np.nan)),
    "every feature is constant": features(0.5),
    "have 3 values, but those before it have 4": renamed("tiles.", "tiles*.", narrower_tiles),
    "is also at another place": table("plots.csv", lambda rows: rows.replace({"plot_id": {1: 0}})),
    "2 to 250 classes": class_map(lambda shapes: shapes.assign(biome="Dry")),
    "the single class 'Dry'": table("tiles.csv", lambda rows: rows[rows["lon"] < 1.9]),
    "too few for 3 folds": table("plots.csv", lambda rows: rows.head(5)),
    "Drry": renamed("[biomes]", '[biomes]\nstakes = {name = "a", values = {Drry = 1}}', str),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_check_and_run_name_the_same_cause(study, ecotone, cause):
    FAULTS[cause](study.parent)
    error = ecotone("check", study)[1]
    assert cause in error
    assert ecotone("run", study, "--out", study.parent / "results")[1] == error


def test_check_names_the_fault_of_every_input(study, ecotone):
    causes = ["every feature is constant", "is also at another place"]
    for cause in causes:
        FAULTS[cause](study.parent)
    output, error = ecotone("check", study)
    assert "3 classes" in output
    assert all(cause in error for cause in causes)


def test_check_loads_neither_pytorch_nor_scikit_learn(study):
    code = (
        "import sys; from app.cli import cli; cli(sys.argv[1:], standalone_mode=False);"
        "print({'torch', 'sklearn', 'panel'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, "check", study], text=True)
    assert output.endswith("No fault was found.\nset()\n")


def test_columns_that_are_no_species_are_reported(study, ecotone):
    table("plots.csv", lambda rows: rows.assign(elevation=300, soil="clay"))(study.parent)
    expected = "plots.csv: columns that are not taken as species ('elevation', 'soil') (2)."
    assert expected in ecotone("check", study)[0]


@pytest.mark.parametrize("name", ["tiles.parquet", "tiles.csv", "tiles.csv.gz", "utf-16.csv"])
def test_a_sample_holds_true_rows_under_their_numbers(study, tmp_path, name):
    tiles = pd.read_csv(tmp_path / "tiles.csv").assign(remark='a "b"\nc')
    if name.endswith("parquet"):
        tiles.to_parquet(tmp_path / name, row_group_size=500)
    else:
        tiles.to_csv(tmp_path / name, index=False, encoding="utf-16" if "16" in name else None)
    with sampling(10_000 if name.endswith("parquet") else 100_000) as sample:
        read = read_embeddings(EmbeddingsSource(path=(name,), folder=tmp_path), tmp_path)
    assert sample.is_partial
    assert 10 < len(read.tiles) < len(tiles)
    rows = tiles.iloc[read.origin["row"] - (1 if name.endswith("parquet") else 2)]
    np.testing.assert_allclose(read.features, rows.filter(like="emb_"), rtol=1e-6)
    np.testing.assert_allclose(read.tiles.lon, rows["lon"])


def test_check_says_where_it_sampled(study, ecotone, monkeypatch):
    monkeypatch.setattr(readings, "SAMPLE_BYTES", 400_000)
    output, error = ecotone("check", study)
    assert not error
    assert "features, in a sample of its" in output
    assert "plots lie on the class map (their tiles were not all read)" in output
    assert "302 plots with 8 species." in output


@pytest.mark.parametrize(("west", "south"), [(177, -20), (-123, 78)])
def test_the_antimeridian_and_high_latitudes_come_out_right(study, ecotone, west, south):
    """The gradient, moved: labels must stay the same, and areas and distances be the geodesic."""

    def moved(rows):
        return rows.assign(lon=(rows["lon"] + west + 180) % 360 - 180, lat=rows["lat"] + south)

    for name in ("tiles.csv", "plots.csv"):
        table(name, moved)(study.parent)
    tiles = pd.read_csv(study.parent / "tiles.csv").filter(like="emb_").to_numpy()
    grid = Grid("EPSG:4326", (0.1, 0, west, 0, -0.1, south + 5), 50, 62)
    cells = tiles.reshape(62, 50, 4).transpose(1, 0, 2)[::-1]
    renamed("tiles.csv", "t.tif", lambda at: write_cog(at / "t.tif", grid, cells, "abcd"))(
        study.parent
    )
    edges = (west + np.array([0, 2, 4, 6]) + 180) % 360 - 180
    bands = shapely.box(edges[:-1], south, edges[1:], south + 6)
    class_map(lambda shapes: shapes.set_geometry(bands, crs=4326))(study.parent)
    shots = pd.read_csv(study.parent / "plots.csv")[["lon", "lat"]].head(300).assign(agbd=50)
    shots.to_csv(study.parent / "shots.csv")
    assert not ecotone("check", study)[1]
    with_shots = study.with_name("shots.toml")
    with_shots.write_text('[biomass]\nsamples = "shots.csv"\nlayers.bands = "t.tif"')
    assert "300 of 300 biomass samples" in ecotone("check", with_shots)[0]

    stages = open_study(study).biomes
    biome_map, plots = stages.biome_map.result(), stages.matched_plots.result().table
    geod, along = Geod(ellps="WGS84"), (plots["lon"] - west) % 360
    outline = shapely.segmentize(shapely.box(0, south, 6, south + 5), 0.01)
    assert biome_map.tiles.area_km2.sum() == pytest.approx(
        geod.geometry_area_perimeter(outline)[0] / 1e6, rel=1e-4
    )
    assert (
        plots["map_label"].tolist()
        == np.array(["Dry", "Mid", "=Wet"])[(along // 2).astype(int)].tolist()
    )
    drawn_lon = unproject(*stages.drawing.result().boundaries)[0]
    assert np.isclose(drawn_lon, west + 4, atol=1e-3).sum() > 50  # a boundary
    assert np.isclose(drawn_lon, west + 3, atol=1e-3).sum() < 5  # the antimeridian, in one case
    edge_lat = np.arange(south, south + 6, 0.002)
    for lon, lat, boundary_km in np.column_stack([along, plots[["lat", "boundary_km"]]])[:20]:
        edge = np.full(len(edge_lat), 2 if lon < 3 else 4)
        metres = geod.inv(0 * edge + lon, 0 * edge + lat, edge, edge_lat)[2]
        assert boundary_km == pytest.approx(metres.min() / 1000, rel=0.01)
