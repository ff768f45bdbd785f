import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from rasterio.features import rasterize
from scipy.spatial import KDTree

from analysis.spatial import surface as surface_module
from analysis.spatial.burn import burn
from analysis.spatial.mercator import Window, bounds_around, project, project_lines, unproject
from analysis.spatial.outlines import countries
from analysis.spatial.surface import NO_TILE, build_surface
from analysis.spatial.tiles import Grid, Tiles


@pytest.fixture(autouse=True)
def small_overview(monkeypatch):
    monkeypatch.setattr(surface_module, "LEAST_SIDE_PIXELS", 256)
    monkeypatch.setattr(surface_module, "STRIP_ROWS", 100)


def window_on(west, south, east, north, pixels=97):
    x, y = project([west, east], [south, north])
    return Window(x[0], y[0], x[1], y[1], pixels, pixels)


def pixel_places(window):
    return unproject(*np.meshgrid(*window.centres()))


def test_projection_is_web_mercator():
    lon, lat = np.random.default_rng(0).uniform([-180, -85], [180, 85], (100, 2)).T
    expected = Transformer.from_crs(4326, 3857, always_xy=True).transform(lon, lat)
    np.testing.assert_allclose(project(lon, lat), expected, atol=1e-6)
    np.testing.assert_allclose(unproject(*expected), (lon, lat), atol=1e-9)


def test_places_and_lines_stay_together_across_the_antimeridian():
    bounds = bounds_around([178, -179], [-17, -16])
    assert bounds == (178, -17, 181, -16)
    assert project(-179, 0, bounds)[0] == project(181, 0)[0]
    lines = shapely.linestrings([[[179, 0], [180, 0]], [[-180, 0], [-179, 0]]])
    lon, _ = unproject(*project_lines(lines, bounds))
    np.testing.assert_allclose(lon, [179, 180, np.nan, 180, 181])


def test_countries_name_the_continent_of_a_place():
    world = countries()
    found = [
        world[world.contains(shapely.Point(place))].iloc[0][["name", "continent"]].tolist()
        for place in [(-48, -15), (-53, 4), (-175, 66.5)]
    ]
    expected = [["Brazil", "South America"], ["French Guiana", "South America"]]
    assert found == [*expected, ["Russia", "Europe"]]
    assert world.is_valid.all()


@given(st.integers(0, 10_000))
def test_burning_matches_gdal(seed):
    random = np.random.default_rng(seed)
    rings = random.uniform(-10, 60, (5, 7, 2))  # crossing themselves, each other and the edge
    window = Window(0, 0, 50, 40, 25, 32)
    image = np.full((32, 25), NO_TILE)
    starts, ends = rings.reshape(-1, 2).T, np.roll(rings, 1, axis=1).reshape(-1, 2).T
    burn(image, window, starts, ends, np.repeat(np.arange(5), 7))
    shapes = zip(shapely.polygons(rings), range(5), strict=True)
    expected = rasterize(
        shapes, (32, 25), NO_TILE, transform=Affine(2, 0, 0, 0, 1.25, 0), dtype="int32"
    )
    np.testing.assert_array_equal(image, expected)


@pytest.mark.parametrize("west", [-50, 178])
def test_a_close_view_shows_exactly_the_cell_under_each_pixel(west):
    grid = Grid("EPSG:4326", (0.1, 0, west, 0, -0.1, 62), 40, 40)
    cells = np.delete(np.arange(1600), 20 * 40 + 20)
    tiles = Tiles.from_grid(grid, cells)
    window = window_on(west + 1.81, 59.72, west + 2.33, 60.19)
    lon, lat = pixel_places(window)
    expected = ((62 - lat) // 0.1 * 40 + (lon - west) // 0.1).astype(int)
    image = build_surface(tiles).view(tiles, window)
    missing = expected == 20 * 40 + 20
    assert missing.any()
    np.testing.assert_array_equal(image == NO_TILE, missing)
    np.testing.assert_array_equal(cells[image][~missing], expected[~missing])


def test_a_far_view_shows_nothing_beyond_the_tiles():
    tiles = Tiles.from_grid(Grid("EPSG:4326", (0.1, 0, 10, 0, -0.1, 4), 40, 40), np.arange(1600))
    window = window_on(2, -8, 22, 12)
    image = build_surface(tiles).view(tiles, window)
    lon, lat = pixel_places(window)
    outside = np.maximum(abs(lon - 12), abs(lat - 2)) - 2
    assert (image[outside > 0.02] == NO_TILE).all()
    assert abs(tiles.lon[image] - lon)[outside < -0.02].max() < 0.06
    assert abs(tiles.lat[image] - lat)[outside < -0.02].max() < 0.06


def test_polygons_keep_their_holes_and_parts():
    lake = shapely.Point(1, 1).buffer(1) - shapely.Point(1, 1).buffer(0.4)
    islands = shapely.box(2.2, 0, 3, 0.8) | shapely.box(2.2, 1.2, 3, 2)
    tiles = Tiles.from_polygons(np.array([lake, islands]))
    window = window_on(-0.1, -0.1, 3.1, 2.1, pixels=400)
    lon, lat = pixel_places(window)
    inside = [shapely.contains_xy(shape, lon, lat) for shape in (lake, islands)]
    image = build_surface(tiles).view(tiles, window)
    assert np.mean(image != np.select(inside, [0, 1], NO_TILE)) < 1e-3


def staggered(side):
    rows, columns = np.divmod(np.arange(900), 30)
    centres = np.column_stack([columns + 0.37 * (rows % 3), rows]) / 10
    ring = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * side / 2
    return Tiles.from_corners(centres[:, None] + ring)


SCATTERED = np.random.default_rng(0).uniform(0, 3, (2, 900))
LATTICE = np.reshape(np.mgrid[:3:0.1, :3:0.1], (2, -1))


@pytest.mark.parametrize(
    "tiles",
    [staggered(0.09), staggered(0.01), Tiles.from_points(*SCATTERED), Tiles.from_points(*LATTICE)],
    ids=["slivers", "sampled chips", "scattered points", "points on a lattice"],
)
def test_tiles_form_a_surface_without_gaps_at_every_zoom(tiles):
    surface = build_surface(tiles)
    centres = np.column_stack([tiles.lon, tiles.lat])
    for half in (1.15, 0.4, 0.06):
        window = window_on(1.5 - half, 1.5 - half, 1.5 + half, 1.5 + half)
        image = surface.view(tiles, window)
        assert (image != NO_TILE).all()
        places = np.stack(pixel_places(window), axis=-1)
        shown = np.linalg.norm(centres[image] - places, axis=-1)
        assert (shown - KDTree(centres).query(places)[0]).max() < 0.05
    assert (surface.view(tiles, window_on(3.3, 0, 5, 3)) == NO_TILE).all()


def test_a_wide_gap_between_points_stays_empty():
    tiles = Tiles.from_points(*LATTICE[:, np.hypot(*LATTICE - 1.5) > 0.6])
    assert (build_surface(tiles).view(tiles, window_on(1.2, 1.2, 1.8, 1.8)) == NO_TILE).all()
