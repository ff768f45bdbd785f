from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.biomes.drawing import MAX_BOUNDARY_VERTICES, draw_biomes
from analysis.biomes.selection import percent_codes, select_tiles
from analysis.spatial.mercator import unproject
from analysis.spatial.tiles import Grid, Tiles

RANDOM = np.random.default_rng(0)
EDGES = [[1, 0, 0], [0.5, 0.25, 0.25], [1e-9, 0.5, 0.5], [0.4999, 0.5001, 0]]
PROBABILITIES = np.vstack([RANDOM.dirichlet([0.5] * 3, 896), EDGES]).astype(np.float32)
AREA_KM2 = RANDOM.uniform(1, 9, 900)
PERCENT = st.sampled_from([0, 25, 50, 100]) | st.integers(0, 100)


@given(st.lists(st.tuples(PERCENT, PERCENT).map(sorted), min_size=3, max_size=3))
def test_codes_choose_the_same_tiles_as_the_probabilities(ranges):
    low, high = np.transpose(ranges) / 100
    expected = ((low <= PROBABILITIES) & (high >= PROBABILITIES)).all(axis=1)
    selection = select_tiles(percent_codes(PROBABILITIES), AREA_KM2, ranges)
    np.testing.assert_array_equal(selection.chosen, expected)
    assert selection.area_km2 == pytest.approx(AREA_KM2[expected].sum())
    assert selection.share == pytest.approx(np.average(expected, weights=AREA_KM2))


@pytest.fixture(scope="module")
def drawing():
    """Tiles on a triangle; a finely drawn round class within it, and another around that."""
    grid = Grid("EPSG:4326", (0.1, 0, 0, 0, -0.1, 6), 60, 60)
    tiles = Tiles.from_grid(grid, np.flatnonzero(np.tri(60)))
    disc = shapely.Point(1.5, 1.5).buffer(1, quad_segs=20_000)
    far = shapely.box(4, 4.5, 5, 5.5)
    classes = gpd.GeoDataFrame(geometry=[disc | far, shapely.box(-9, -9, 9, 9) - disc - far])
    probabilities = RANDOM.dirichlet([1, 1], len(tiles))
    biome_map = SimpleNamespace(tiles=tiles, probabilities=probabilities)
    return draw_biomes(SimpleNamespace(classes=classes), biome_map)


def test_boundaries_are_simplified_and_stop_where_the_tiles_do(drawing):
    lon, lat = unproject(*drawing.boundaries[:, np.isfinite(drawing.boundaries[0])])
    assert 100 < len(lon) < MAX_BOUNDARY_VERTICES
    np.testing.assert_allclose(np.hypot(lon - 1.5, lat - 1.5), 1, atol=0.005)


def test_a_view_carries_the_codes_of_its_own_tiles_only(drawing):
    tiles, codes = drawing.codes_in_view(np.array([[-1, 700, 700], [1829, 3, -1]]))
    assert tiles.tolist() == [[-1, 1, 1], [2, 0, -1]]
    np.testing.assert_array_equal(codes, drawing.codes[:, [3, 700, 1829]])
