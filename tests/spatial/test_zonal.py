import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

from analysis.spatial import zonal
from analysis.spatial.tiles import Grid
from analysis.spatial.zonal import cell_squares, zonal_means


def means(values, crs, west, north, step, lon, lat, side):
    grid = Grid(CRS(crs).to_wkt(), (step, 0, west, 0, -step, north), *values.shape)

    def read(block):
        row, column, height, width = block
        return values[row : row + height, column : column + width].astype("float32")

    return zonal_means(grid, read, cell_squares(np.array(lon), np.array(lat), side))


@given(st.integers(0, 999), st.floats(-70, 70), st.floats(0.05, 3), st.sampled_from([4, 1024]))
def test_means_in_degrees_match_overlaps_on_the_sphere(seed, lat, side, block_pixels):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 50, 300, np.nan], (12, 12))
    north, lon = lat + rng.uniform(0.1, 2), rng.uniform(20, 23)
    across = np.diff(np.clip(20 + 0.3 * np.arange(13), lon - side / 2, lon + side / 2))
    edges = north - 0.3 * np.arange(13)
    down = -np.diff(np.clip(edges, lat - side / 2, lat + side / 2))
    shared = np.outer(down, across) * ~np.isnan(values)
    weights = shared * -np.diff(np.sin(np.radians(edges)))[:, None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zonal, "BLOCK_PIXELS", block_pixels)
        mean, coverage = means(values, 4326, 20, north, 0.3, [lon], [lat], side)
    expected = np.nansum(values * weights) / weights.sum() if shared.any() else np.nan
    np.testing.assert_allclose(mean, expected, rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(coverage, shared.sum() / side**2, atol=1e-5)


def test_a_projected_raster_matches_polygon_overlay():
    values = np.random.default_rng(0).uniform(0, 400, (30, 30))
    project = Transformer.from_crs(4326, 32633, always_xy=True).transform
    x, y = project(12.85, 60.15)
    rows, columns = np.indices(values.shape)
    left, top = x - 7000 + 500 * columns, y + 7000 - 500 * rows
    outline = shapely.segmentize(shapely.box(12.8, 60.1, 12.9, 60.2), 0.001)
    cell = shapely.transform(outline, project, interleaved=False)
    shared = shapely.area(shapely.intersection(cell, shapely.box(left, top - 500, left + 500, top)))
    mean, coverage = means(values, 32633, x - 7000, y + 7000, 500, [12.85], [60.15], 0.1)
    assert mean[0] == pytest.approx(np.average(values, weights=shared), abs=0.01)
    assert coverage[0] == pytest.approx(1)


def test_cells_on_the_far_side_of_the_earth_miss_a_utm_raster():
    lon, lat = [15, -165, -165.02, 105, -75], [0, 0, 0.03, 0, 0]
    mean, coverage = means(np.ones((40, 40)), 32633, 480_000, 20_000, 1000, lon, lat, 0.1)
    np.testing.assert_array_equal(mean, [1, np.nan, np.nan, np.nan, np.nan])
    np.testing.assert_allclose(coverage, [1, 0, 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize("west", [-180, 0])
def test_global_grids_wrap_around(west):
    lons = (west + 0.5 + np.arange(360)) % 360
    mean, coverage = means(np.tile(lons, (180, 1)), 4326, west, 90, 1, [180, -60.5], [0, 0], 1)
    np.testing.assert_allclose(mean, [180, 299.5])
    np.testing.assert_allclose(coverage, 1)


def test_a_point_takes_the_pixel_under_it():
    values = np.arange(9.0).reshape(3, 3)
    mean, coverage = means(values, 4326, 100, 20, 0.5, [101.1, 100.2, 99], [19.2, 19.9, 19], 0)
    np.testing.assert_allclose(mean, [5, 0, np.nan])
    np.testing.assert_allclose(coverage, [1, 1, 0], atol=1e-4)
