"""A polygon laid on a raster: how much ground each pixel has inside it."""

from collections.abc import Iterator

import numpy as np
import shapely
from affine import Affine
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from pyproj import Transformer

from analysis import progress
from analysis.decisions.map_errors import Patches
from analysis.io.rasters import Raster
from analysis.io.shapes import polygons_only
from analysis.spatial.grids import degree_bounds, pixel_areas_km2, window_grid
from analysis.spatial.overlay import STRAIGHT_DEGREES, with_turns
from analysis.spatial.sphere import EARTH_RADIUS_KM, unit_vectors
from analysis.spatial.tiles import Grid

BLOCK_PIXELS = 1024
PATCHES_A_SIDE = 20


def windows_in(raster: Raster, shape: shapely.Geometry) -> Iterator[tuple[Grid, np.ndarray]]:
    """The windows that a polygon in degrees reaches, with each pixel's km² inside it."""
    if (zone := _in_pixels(shape, raster.grid)) is None:
        return
    shapely.prepare(zone)
    top, left, height, width = np.array(raster.blocks(BLOCK_PIXELS)).T
    boxes = shapely.box(left, top, left + width, top + height)
    for box in progress.track(boxes[shapely.intersects(zone, boxes)]):
        (part,) = polygons_only(np.array([zone & box]))
        if part is not None:
            (left, top), (right, bottom) = np.floor(part.bounds[:2]), np.ceil(part.bounds[2:])
            grid = window_grid(raster.grid, (top, left, bottom - top, right - left))
            yield grid, _coverage(part, left, top, grid) * pixel_areas_km2(grid)


def may_overlap(raster: Raster, other: Raster) -> bool:
    """False only if two rasters surely share no ground."""
    (west, south, east, north), box = degree_bounds(raster.grid), degree_bounds(other.grid)
    turned = (shapely.box(west + turn, south, east + turn, north) for turn in (0, -360, 360))
    return any(shapely.box(*box).intersects(one) for one in turned)


def patches_of(grid: Grid, area_km2: np.ndarray, error_size: np.ndarray) -> Patches:
    """A window's pixels pooled into squares. Pixels without area must have a size all the same."""
    step = -(-max(grid.height, grid.width) // PATCHES_A_SIDE)
    rows, columns = np.arange(grid.height), np.arange(grid.width)

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.add.reduceat(values, columns[::step], axis=1), rows[::step])

    weights = area_km2 * error_size
    sizes = pooled(weights)
    used = sizes > 0
    column, row = (pooled(weights * at)[used] / sizes[used] for at in (columns, rows[:, None]))
    x, y = Affine(*grid.transform) @ (column + 0.5, row + 0.5)
    lon, lat = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(x, y)
    return Patches(EARTH_RADIUS_KM * unit_vectors(lon, lat), pooled(area_km2)[used], sizes[used])


def _in_pixels(shape: shapely.Geometry, grid: Grid) -> shapely.Geometry | None:
    """The part of a shape near a grid, as columns and rows. A projection would tear the rest."""
    west, south, east, north = degree_bounds(grid)
    shape = with_turns(shape) if west < -180 or east > 180 else shape
    rim = (north - south) / 100
    (near,) = polygons_only(np.array([shape & shapely.box(west, south - rim, east, north + rim)]))
    if near is None:
        return None
    project = Transformer.from_crs(4326, grid.crs, always_xy=True).transform
    to_pixels = ~Affine(*grid.transform)
    dense = shapely.segmentize(near, min(STRAIGHT_DEGREES, 10 * rim))
    zone = shapely.transform(dense, lambda x, y: to_pixels @ project(x, y), interleaved=False)
    return polygons_only(np.array([zone]))[0]


def _coverage(part: shapely.Geometry, left: float, top: float, grid: Grid) -> np.ndarray:
    shares = np.zeros((grid.height, grid.width), np.float32)
    if part.area > shares.size - 1e-6:
        return shares + 1
    window = NumPyRasterSource(shares, left, top, left + grid.width, top + grid.height)
    feature = {"type": "Feature", "geometry": part.__geo_interface__}
    found = exact_extract(window, [feature], ["cell_id", "coverage"])[0]["properties"]
    shares.put(found["cell_id"], found["coverage"])
    return shares[::-1]  # rows were given as y, which exactextract counts upwards
