"""The geometry of north-up grids: windows, bounds, and where one grid lies on another."""

from functools import lru_cache

import numpy as np
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.warp import transform_bounds

from analysis.spatial.tiles import Grid, Tiles

ALIGNED_WITHIN_PIXELS = 0.01
Block = tuple[int, int, int, int]
"""A window as row, column, height and width."""


def window_grid(grid: Grid, block: Block) -> Grid:
    """The grid of a window."""
    row, column, height, width = map(int, block)
    transform = Affine(*grid.transform) @ Affine.translation(column, row)
    return Grid(grid.crs, tuple(transform)[:6], height, width)


def thinned_grid(grid: Grid, step: int) -> Grid:
    """Cells of `step` × `step` pixels."""
    transform = tuple(Affine(*grid.transform) @ Affine.scale(step))[:6]
    return Grid(grid.crs, transform, -(-grid.height // step), -(-grid.width // step))


def grid_bounds(grid: Grid, crs: str | None = None) -> tuple[float, float, float, float]:
    """West, south, east and north, in the grid's own CRS or in `crs`."""
    step_x, _, west, _, step_y, north = grid.transform
    bounds = west, north + step_y * grid.height, west + step_x * grid.width, north
    return bounds if crs in (None, grid.crs) else transform_bounds(grid.crs, crs, *bounds)


@lru_cache(maxsize=4096)
def degree_bounds(grid: Grid) -> tuple[float, float, float, float]:
    """West, south, east and north in degrees. Across the antimeridian, east passes 180°."""
    west, south, east, north = grid_bounds(grid, "EPSG:4326")
    return west, south, east + 360 * (east < west), north


def pixel_centres(grid: Grid, crs: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y as (rows, columns), in the grid's own CRS or in `crs`."""
    step_x, _, west, _, step_y, north = grid.transform
    x, y = np.meshgrid(
        west + step_x * (np.arange(grid.width) + 0.5),
        north + step_y * (np.arange(grid.height) + 0.5),
    )
    if crs in (None, grid.crs):
        return x, y
    return Transformer.from_crs(grid.crs, crs, always_xy=True).transform(x, y)


def pixel_areas_km2(grid: Grid) -> np.ndarray:
    """(rows, columns) on the ellipsoid: measured in every row, at five places along it."""
    columns = np.unique(np.linspace(0, grid.width - 1, 5).astype(int))
    cells = (np.arange(grid.height)[:, None] * grid.width + columns).ravel()
    measured = Tiles.from_grid(grid, cells).area_km2.reshape(grid.height, -1)
    between = [np.interp(np.arange(grid.width), columns, one) for one in np.eye(len(columns))]
    return measured @ between


def is_in_degrees(grid: Grid) -> bool:
    """Whether x and y are longitude and latitude."""
    return CRS.from_user_input(grid.crs).is_geographic


def position_of(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fractional rows and columns; far outside for a point that could not be projected."""
    step_x, _, west, _, step_y, north = grid.transform
    position = np.array([(y - north) / step_y, (x - west) / step_x])
    return np.where(np.isfinite(position), position, -1e9)


def pixel_of(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column that hold each point."""
    # A centre that falls on a pixel's edge must go the same way in every window.
    rows, columns = np.floor(position_of(grid, x, y) + 1e-6).astype(np.int64)
    return rows, columns


def extent_on(grid: Grid, on: Grid) -> np.ndarray:
    """Top, left, bottom and right of the whole pixels of `on` that `grid` touches."""
    corners = _corners(grid, on)
    start = np.floor(corners[:2] + ALIGNED_WITHIN_PIXELS)
    stop = np.maximum(np.ceil(corners[2:] - ALIGNED_WITHIN_PIXELS), start + 1)
    return np.concatenate([start, stop]).astype(np.int64)


def offset_on(grid: Grid, on: Grid) -> tuple[int, int] | None:
    """The row and column of `on` at which `grid` starts, if their pixels line up."""
    if grid.crs != on.crs and CRS.from_user_input(grid.crs) != CRS.from_user_input(on.crs):
        return None
    corners = _corners(grid, on)
    top, left = round(corners[0]), round(corners[1])
    misfit = np.abs(corners - [top, left, top + grid.height, left + grid.width]).max()
    return (top, left) if misfit < ALIGNED_WITHIN_PIXELS else None


def _corners(grid: Grid, on: Grid) -> np.ndarray:
    """Top, left, bottom and right of `grid`, in fractional pixels of `on`."""
    west, south, east, north = grid_bounds(grid, on.crs)
    step_x, _, x, _, step_y, y = on.transform
    if west > east:  # across the antimeridian
        west, east = -180, 180
    corners = np.array([north - y, west - x, south - y, east - x]) / ([step_y, step_x] * 2)
    return corners if np.isfinite(corners).all() else np.array([0, 0, on.height, on.width])
