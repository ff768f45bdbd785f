import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.folds import spatial_folds
from analysis.spatial.nearest import find_tiles
from analysis.spatial.tiles import Grid, Tiles

WGS84 = Geod(ellps="WGS84")


@given(seed=st.integers(0, 1000), lat=st.sampled_from([-60, 0, 75]), spread=st.sampled_from([2, 9]))
def test_distances_match_a_dense_geodesic_search(seed, lat, spread):
    generator = np.random.default_rng(seed)
    shape = shapely.multipoints(generator.uniform(-1, 1, (6, 2)) + np.array([10, lat])).convex_hull
    lons, lats = generator.uniform(-spread, spread, (2, 4)) + np.array([[10], [lat]])
    ring = shapely.get_coordinates(shape.segmentize(0.001))
    expected = [
        WGS84.inv(*np.broadcast_arrays(x, y, *ring.T))[2].min()
        / 1000
        * (not shape.contains(shapely.Point(x, y)))
        for x, y in zip(lons, lats, strict=True)
    ]
    found = distance_to_polygon_km(lons, lats, shape)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=0.01)


def test_distance_crosses_the_antimeridian():
    found = distance_to_polygon_km(np.array([-179.5]), np.zeros(1), shapely.box(178, -1, 179.5, 1))
    assert found[0] == pytest.approx(111.319, abs=1e-3)


def test_a_place_takes_its_own_tile_before_a_nearer_centre():
    tiles = Tiles.from_polygons(shapely.box([0, 5], 0, [5, 5.2], [5, 0.2]))
    lon, lat = np.array([4.9, 5.1, 5.7, 6.2]), np.full(4, 0.1)
    assert find_tiles(tiles, lon, lat, max_tile_widths=3).tolist() == [0, 1, 1, -1]


@given(seed=st.integers(0, 1000), lat=st.sampled_from([0, 80]))
def test_point_tiles_are_found_by_great_circle_distance(seed, lat):
    generator = np.random.default_rng(seed)
    lons, lats = generator.uniform(-2, 2, (2, 220)) + np.array([[180], [lat]])
    tiles = Tiles.from_points(lons[20:], lats[20:])
    grids = np.broadcast_arrays(lons[:20, None], lats[:20, None], tiles.lon, tiles.lat)
    expected = Geod(ellps="sphere").inv(*grids)[2].argmin(axis=1)
    np.testing.assert_array_equal(find_tiles(tiles, lons[:20], lats[:20], 100), expected)


@pytest.mark.parametrize("north", [0.5, 45, 85])
def test_cell_areas_are_geodesic(north):
    tiles = Tiles.from_grid(Grid("EPSG:4326", (0.1, 0, 179.85, 0, -0.1, north), 2, 3), np.arange(6))
    expected = [abs(WGS84.polygon_area_perimeter(*ring.T)[0]) / 1e6 for ring in tiles.corners]
    np.testing.assert_allclose(tiles.area_km2, expected, rtol=1e-5)
    assert np.abs(tiles.lon).max() <= 180


def test_folds_are_the_planted_clusters_even_across_the_antimeridian():
    generator = np.random.default_rng(0)
    cluster = generator.integers(0, 3, 300)
    lon = (
        np.array([-100, 20, 179.9])[cluster] + generator.normal(size=300) * 0.3 + 180
    ) % 360 - 180
    folds = spatial_folds(lon, generator.normal(size=300), folds=3, seed=0)
    np.testing.assert_array_equal(folds, cluster + 1)
