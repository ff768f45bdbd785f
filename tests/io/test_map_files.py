import sqlite3
from contextlib import closing

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyproj import CRS, Transformer

from analysis.errors import InputError
from analysis.io import disk_arrays
from analysis.io.map_files import write_bands, write_features, write_tiles
from analysis.spatial.tiles import Grid, Tiles

GRIDS = {
    "utm": Grid(CRS(32722).to_wkt(), (100, 0, 500_000, 0, -100, 8_000_000), 600, 700),
    "antimeridian": Grid(CRS(4326).to_wkt(), (0.01, 0, 177, 0, -0.01, -15), 600, 700),
}


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_chosen_cells_lie_where_their_tiles_do(tmp_path, grid):
    cells = np.random.default_rng(0).choice(600 * 700, 200, replace=False)
    tiles, chosen = Tiles.from_grid(grid, cells), np.arange(200) % 3 > 0
    labels = pd.Categorical.from_codes(np.arange(200) % 2, ["Amazônia", "Cerrado"])
    table = pd.DataFrame({"number": np.arange(200), "label": labels})
    path = write_tiles(tmp_path / "map.v2", tiles, table, chosen, simulated=True)
    assert path.name == "map.v2.tif"
    with rasterio.open(path) as file:
        x, y = Transformer.from_crs(4326, file.crs, always_xy=True).transform(tiles.lon, tiles.lat)
        found = np.array(list(file.sample(zip(x % 360 if file.crs.is_geographic else x, y))))  # noqa: B905
        assert file.descriptions == ("number", "label")
        assert file.tags()["label"] == "1: Amazônia; 2: Cerrado"
        assert file.tags()["simulated"] == "true"
        assert np.isfinite(file.read(1)).sum() == chosen.sum()
    assert found[chosen].tolist() == [[row, row % 2 + 1] for row in np.flatnonzero(chosen)]


@pytest.mark.parametrize("kind", ["Point", "Polygon", "MultiPolygon"])
def test_scattered_tiles_keep_their_place_and_names(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(disk_arrays, "CHUNK_ROWS", 2)
    lon, lat = np.array([179.99, -179.5, 178, 10]), np.array([-17.0, -16, -15, 50])
    tiles = {
        "Point": Tiles.from_points(lon, lat),
        "Polygon": Tiles.from_polygons(shapely.box(lon - 0.1, lat - 0.1, lon + 0.1, lat + 0.1)),
        "MultiPolygon": Tiles.from_polygons(shapely.buffer(shapely.points(lon, lat), 0.1)),
    }[kind]
    label = pd.Categorical(["Ä'; --", None, "b", "b"])
    table = pd.DataFrame({"p_a": lon, "p_A": lat, "FID": 7, "label": label})
    path = write_tiles(tmp_path / "map", tiles, table, np.array([1, 1, 1, 0], bool))
    back = gpd.read_file(path)
    assert back.crs.to_epsg() == 4326 and set(back.geom_type) == {kind}
    centres = shapely.get_coordinates(shapely.centroid(back.geometry.to_numpy()))
    np.testing.assert_allclose(centres, back[["p_a", "p_A_"]])
    assert (np.ptp(back.bounds[["minx", "maxx"]].to_numpy(), axis=1) < 1).all()
    with closing(sqlite3.connect(path)) as file:
        rows = file.execute("select FID_, label from map").fetchall()
        assert file.execute("select srs_id from gpkg_contents").fetchall() == [(4326,)]
    assert rows == [(7, "Ä'; --"), (7, None), (7, "b")]


def test_bands_are_north_up_with_their_unit(tmp_path):
    agb = np.full((600, 700), np.nan)
    agb[1, 2] = 250
    path = write_bands(tmp_path / "agb", GRIDS["utm"], {"AGB": agb, "s.d.": agb / 10}, unit="Mg/ha")
    with rasterio.open(path) as file:
        assert next(file.sample([(500_250, 7_999_850)])).tolist() == [250, 25]
        assert (file.crs.to_epsg(), file.units[0]) == (32722, "Mg/ha")
        assert "simulated" not in file.tags()


def test_features_keep_their_crs_and_the_simulated_mark(tmp_path):
    points = pd.DataFrame({"lon": [-50.5], "lat": [-10.25], "id": ["007"]}, index=[9])
    back = gpd.read_file(write_features(tmp_path / "plots", points, simulated=True))
    assert back.iloc[0].tolist() == [-50.5, -10.25, "007", True, shapely.Point(-50.5, -10.25)]
    shapes = [shapely.box(0, 0, 9, 9), shapely.MultiPolygon([shapely.box(20, 0, 29, 9)])]
    areas = gpd.GeoDataFrame({"name": ["a", "b"]}, geometry=shapes, crs=32722)
    back = gpd.read_file(write_features(tmp_path / "areas", areas))
    assert back.crs.to_epsg() == 32722 and back.geom_equals(areas).all()


def test_an_empty_selection_is_refused(tmp_path):
    tiles = Tiles.from_grid(GRIDS["utm"], np.arange(2))
    with pytest.raises(InputError, match="No tile is selected"):
        write_tiles(tmp_path / "map", tiles, pd.DataFrame({"a": [1, 2]}), np.zeros(2, bool))
    assert not list(tmp_path.iterdir())
