import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomes.labels import majority_labels
from analysis.spatial.tiles import Grid, Tiles


def patchwork(seed):
    """Four classes of scattered Voronoi cells on a round island, with lakes."""
    generator = np.random.default_rng(seed)
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(generator.uniform(40, 46, (40, 2))))
    )
    island = shapely.Point(43, 43).buffer(2.7)
    return np.array([shapely.union_all(cells[label::5]) & island for label in range(4)])


def by_overlay(tiles, classes):
    pieces = gpd.GeoDataFrame(
        {"tile": range(len(tiles))}, geometry=tiles.shapes(), crs=4326
    ).overlay(gpd.GeoDataFrame({"label": range(len(classes))}, geometry=classes, crs=4326))
    largest = (
        pieces.assign(size=pieces.to_crs(6933).area).sort_values("size").groupby("tile").last()
    )
    return largest["label"].reindex(range(len(tiles)), fill_value=-1).to_numpy()


@given(seed=st.integers(0, 1000), side=st.sampled_from([1, 5, 30]))
def test_raster_cells_match_an_overlay(seed, side):
    grid = Grid("EPSG:32638", (7e5 / side, 0, 0, 0, -7e5 / side, 5.1e6), side, side)
    tiles, classes = Tiles.from_grid(grid, np.arange(side**2)), patchwork(seed)
    np.testing.assert_array_equal(majority_labels(tiles, classes), by_overlay(tiles, classes))


def test_irregular_polygons_match_an_overlay():
    centres = shapely.points(np.random.default_rng(0).uniform(39, 47, (600, 2)))
    tiles = Tiles.from_polygons(shapely.buffer(centres, np.linspace(0.01, 0.6, 600), quad_segs=3))
    labels = majority_labels(tiles, patchwork(1))
    np.testing.assert_array_equal(labels, by_overlay(tiles, patchwork(1)))
    assert set(labels) == {-1, 0, 1, 2, 3}


def test_points_take_the_class_that_they_lie_in():
    lon, lat = np.random.default_rng(0).uniform(39, 47, (2, 5000))
    classes = patchwork(2)
    inside = shapely.contains(classes[:, None], shapely.points(lon, lat))
    expected = np.where(inside.any(axis=0), inside.argmax(axis=0), -1)
    np.testing.assert_array_equal(majority_labels(Tiles.from_points(lon, lat), classes), expected)


def test_the_majority_beats_the_centre_and_a_shared_edge_is_no_overlap():
    stripe = shapely.box(0.4, 0, 0.6, 1)
    classes = np.array([stripe, shapely.box(0, 0, 1, 1) - stripe])
    tiles = Tiles.from_polygons(shapely.box([0, 1], 0, [1, 2], 1))
    assert majority_labels(tiles, classes).tolist() == [1, -1]


def test_a_tile_on_the_antimeridian_counts_both_sides():
    both_sides = shapely.box(179.8, 0, 180, 1) | shapely.box(-180, 0, -179, 1)
    classes = np.array([shapely.box(179, 0, 179.8, 1), both_sides])
    tiles = Tiles.from_corners(np.array([[[179.4, 0], [-179.6, 0], [-179.6, 1], [179.4, 1]]]))
    assert majority_labels(tiles, classes).tolist() == [1]
    assert tiles.area_km2[0] == pytest.approx(12_308, rel=1e-3)
