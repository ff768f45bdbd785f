"""Area-weighted means of a raster over cells that are square in degrees."""

from collections import defaultdict
from collections.abc import Callable
from itertools import product

import numpy as np
import shapely
from affine import Affine
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from pyproj import CRS, Transformer

from analysis import progress
from analysis.spatial.tiles import Grid

BLOCK_PIXELS = 1024
POINT_DEGREES = 1e-6  # a point is a cell this small
# A projected cell this long has been torn along the projection's seam.
TORN_M = 1e7


def cell_squares(lon: np.ndarray, lat: np.ndarray, cell_degrees: float) -> np.ndarray:
    """The n squares centred on n places."""
    half = max(cell_degrees, POINT_DEGREES) / 2
    return shapely.box(lon - half, (lat - half).clip(-90), lon + half, (lat + half).clip(max=90))


def zonal_means(
    grid: Grid, read: Callable[[tuple[int, int, int, int]], np.ndarray], cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean and the fraction of it that has values; the mean is NaN where that is 0.

    A pixel counts by the area that it shares with the cell: on the sphere if the grid is in
    degrees, else in the grid's plane. Memory does not grow with the raster or the cells' size.

    Parameters
    ----------
    grid : north-up.
    read : gives the window `(row, column, height, width)` as a 2-D array with NaN for nodata.
    cells : n polygons in degrees.
    """
    crs, transform = CRS(grid.crs), Affine(*grid.transform)
    owner, zones = _on_grid(cells, grid, crs)
    west, south, east, north = shapely.bounds(zones).T
    starts = np.floor(~transform @ (west, north)).T[:, ::-1].clip(0).astype(int)
    stops = np.ceil(~transform @ (east, south)).T[:, ::-1].clip(0, [grid.height, grid.width])
    stops = stops.astype(int)

    blocks = defaultdict(list)
    firsts, lasts = (starts // BLOCK_PIXELS).tolist(), ((stops - 1) // BLOCK_PIXELS).tolist()
    for zone, ((top, left), (bottom, right)) in enumerate(zip(firsts, lasts, strict=True)):
        for block in product(range(top, bottom + 1), range(left, right + 1)):
            blocks[block].append(zone)

    weight = "area_spherical_m2" if crs.is_geographic else "fraction"
    sums = ["pixels=count", f"area=count(coverage_weight={weight})"]
    sums += [f"total=sum(coverage_weight={weight})"]
    pixels_per_zone = shapely.area(zones) / abs(transform.determinant)
    coverage, area, total = np.zeros((3, len(cells)))
    for block in progress.track(sorted(blocks)):
        inside, corner = blocks[block], np.multiply(block, BLOCK_PIXELS)
        top, left = np.maximum(starts[inside].min(axis=0), corner).tolist()
        bottom, right = np.minimum(stops[inside].max(axis=0), corner + BLOCK_PIXELS).tolist()
        values = read((top, left, bottom - top, right - left))
        if np.isnan(values).all():
            continue
        window = NumPyRasterSource(values, *transform @ (left, bottom), *transform @ (right, top))
        features = [{"type": "Feature", "geometry": shape} for shape in _geojson(zones[inside])]
        found = [one["properties"] for one in exact_extract(window, features, sums)]
        np.add.at(
            coverage, owner[inside], [one["pixels"] for one in found] / pixels_per_zone[inside]
        )
        np.add.at(area, owner[inside], [one["area"] for one in found])
        np.add.at(total, owner[inside], [one["total"] for one in found])
    return total / np.where(area > 0, area, np.nan), coverage.clip(max=1)


def _on_grid(cells: np.ndarray, grid: Grid, crs: CRS) -> tuple[np.ndarray, np.ndarray]:
    """The cells that touch the grid, as their positions and their shapes in its plane."""
    transform = Affine(*grid.transform)
    extent = shapely.box(*transform @ (0, grid.height), *transform @ (grid.width, 0))
    project = Transformer.from_crs(4326, crs, always_xy=True).transform
    zones = shapely.transform(cells, project, interleaved=False)
    owner = np.arange(len(cells))
    if crs.is_geographic:  # the grid may run from 0° to 360°, or a cell past 180°
        turned = [shapely.transform(zones, np.array([turn, 0]).__add__) for turn in (-360, 0, 360)]
        owner, zones = np.tile(owner, 3), np.concatenate(turned)
    else:
        with np.errstate(invalid="ignore"):  # cells beyond the projection's reach are infinite
            whole = shapely.length(zones) * crs.axis_info[0].unit_conversion_factor < 2 * TORN_M
        owner, zones = owner[whole], zones[whole]
    touching = shapely.intersects(extent, zones) & ~shapely.touches(extent, zones)
    owner, zones = owner[touching], zones[touching]
    if crs.is_projected:  # parallels curve
        zones = shapely.transform(
            shapely.segmentize(cells[owner], 0.026), project, interleaved=False
        )
    return owner, zones


def _geojson(polygons: np.ndarray) -> list[dict]:
    points, polygon = shapely.get_coordinates(polygons, return_index=True)
    rings = np.split(points, np.flatnonzero(np.diff(polygon)) + 1)
    return [{"type": "Polygon", "coordinates": [ring.tolist()]} for ring in rings]
