"""Reading rasters and mosaics by window, and writing Cloud-Optimised GeoTIFFs.

Values are always (rows, columns, bands) float32, north-up and decoded, with NaN for nodata.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from scipy.ndimage import map_coordinates

from analysis.errors import InputError
from analysis.files import replacing
from analysis.io.raster_files import RasterFile, find_land_mask, open_file
from analysis.io.source import Source
from analysis.spatial.mercator import turns_towards
from analysis.spatial.tiles import Grid

RASTER_SUFFIXES = {".tif", ".tiff", ".vrt", ".nc", ".zarr", ".npy", ".jp2", ".img"}
ALIGNED_WITHIN_PIXELS = 0.01
MOST_VALUES_PER_READ = 2**25
Block = tuple[int, int, int, int]
"""A window as row, column, height and width."""


class RasterSource(Source):
    """A raster or mosaic. `variable` chooses within NetCDF and Zarr, `year` within Zarr."""

    variable: str | None = None
    year: int | None = None

    def open(self) -> "Raster":
        """See `open_raster`."""
        return open_raster(self.files(), self.variable, self.year)

    def open_mosaics(self) -> list["Raster"]:
        """See `open_mosaics`."""
        return open_mosaics(self.files(), self.variable, self.year)

    def content_files(self) -> list[Path]:
        """With the land masks of TESSERA tiles, which may lie in another folder."""
        tiles = [path for path in self.files() if path.suffix.lower() == ".npy"]
        return [*super().content_files(), *filter(None, map(find_land_mask, tiles))]


class Raster:
    """Files seen as one raster on the first file's pixels. The first valid value of a pixel wins.

    It may be read from several threads, and needs no closing.

    Attributes
    ----------
    name : for messages.
    grid : north-up, covering every file.
    bands : the band names; `band 1` and so on where the file has none.
    product : `AEF`, `TESSERA`, or None if the files do not tell.
    """

    def __init__(self, files: list[RasterFile]) -> None:
        first = files[0]
        self.files, self.bands = files, first.bands
        self.name = first.path.name + (f" and {len(files) - 1} more" if files[1:] else "")
        self.product = next((file.product for file in files if file.product), None)
        extents = np.array([_extent(file.grid, first.grid) for file in files])
        (top, left), (bottom, right) = extents[:, :2].min(axis=0), extents[:, 2:].max(axis=0)
        self.grid = window_grid(first.grid, (top, left, bottom - top, right - left))
        self._extents = extents - [top, left, top, left]
        self._in_degrees = _is_in_degrees(self.grid)  # and so it may run past ±180°

    def refuse_twins(self, advice: str) -> None:
        """Of two files on the very same pixels, such as two years, one would hide the other."""
        seen: dict[Grid, Path] = {}
        for file in self.files:
            if (twin := seen.setdefault(file.grid, file.path)) != file.path:
                names = " and ".join("/".join(path.parts[-2:]) for path in (twin, file.path))
                raise InputError(f"{names} cover the same ground; {advice}.")

    def blocks(self, size: int) -> list[Block]:
        """The windows, `size` pixels square but at the edges, that touch a file, row by row."""
        corners = {
            (row, column)
            for top, left, bottom, right in self._extents.tolist()
            for row in range(top // size * size, bottom, size)
            for column in range(left // size * size, right, size)
        }
        return [
            (row, column, min(size, self.grid.height - row), min(size, self.grid.width - column))
            for row, column in sorted(corners)
        ]

    def read(self, block: Block | None = None, bands: Sequence[int] | None = None) -> np.ndarray:
        """A window, by default everything. It may overhang the edges. Bands count from 0."""
        return self.read_onto(self.grid if block is None else window_grid(self.grid, block), bands)

    def read_onto(self, grid: Grid, bands: Sequence[int] | None = None) -> np.ndarray:
        """The value under each pixel centre of any north-up grid. Nothing is interpolated."""
        chosen = list(range(len(self.bands)) if bands is None else bands)
        top, left, bottom, right = _extent(grid, self.grid)
        starts, stops, values = self._extents[:, :2], self._extents[:, 2:], None
        for turn in (0, 360, -360) if self._in_degrees else (0,):
            shift = turn / self.grid.transform[0]
            near = (starts < [bottom, right + shift]) & (stops > [top, left + shift])
            for index in np.flatnonzero(near.all(axis=1)):
                part = _read_file(self.files[index], grid, chosen, turn)
                values = part if values is None else np.where(np.isnan(values), part, values)
        return _nodata(grid, chosen) if values is None else values

    def interpolate_onto(self, grid: Grid) -> np.ndarray:
        """As `read_onto`, but bilinear between the valid pixels where this raster is coarser."""
        top, left, bottom, right = _extent(grid, self.grid)
        finer = (bottom - top) * (right - left) > 4 * grid.height * grid.width + 16
        if finer or _offset(grid, self.grid):
            return self.read_onto(grid)
        around = window_grid(self.grid, (top - 1, left - 1, bottom - top + 2, right - left + 2))
        source = self.read_onto(around)
        position = _position(around, *pixel_centres(grid, around.crs)) - 0.5

        def sample(band: np.ndarray, order: int) -> np.ndarray:
            return map_coordinates(band, position, np.float64, order=order, mode="nearest")

        values = _nodata(grid, list(range(len(self.bands))))
        for index, band in enumerate(source.transpose(2, 0, 1)):
            valid = ~np.isnan(band)
            total, weight = sample(np.nan_to_num(band), 1), sample(valid, 1)
            np.divide(total, weight, out=values[..., index], where=sample(valid, 0) > 0)
        return values

    def locate(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column that hold each point. They may lie outside the grid."""
        x, y = Transformer.from_crs(4326, self.grid.crs, always_xy=True).transform(lon, lat)
        if self._in_degrees:
            x = x + turns_towards(np.asarray(x), grid_bounds(self.grid))
        return _pixel_of(self.grid, np.asarray(x), np.asarray(y))


def open_raster(
    paths: Path | Sequence[Path], variable: str | None = None, year: int | None = None
) -> Raster:
    """One file, or many as one mosaic. Files on other grids than the first give nearest values."""
    return Raster(_open_files([paths] if isinstance(paths, Path) else paths, variable, year))


def open_mosaics(
    paths: Sequence[Path], variable: str | None = None, year: int | None = None
) -> list[Raster]:
    """One mosaic for each set of files whose pixels line up, so that nothing is resampled."""
    groups: list[list[RasterFile]] = []
    for file in _open_files(paths, variable, year):
        group = next((group for group in groups if _offset(file.grid, group[0].grid)), None)
        if group is None:
            groups.append([file])
        else:
            group.append(file)
    return [Raster(group) for group in groups]


def _open_files(paths: Sequence[Path], variable: str | None, year: int | None) -> list[RasterFile]:
    tiles = [path for path in paths if not path.name.endswith("_scales.npy")] or paths
    files = [open_file(path, variable, year) for path in tiles]
    first = next((file for file in files if file.product), files[0])
    for file in files:
        pair = f"{first.path.name} and {file.path.name} cannot form one mosaic"
        if len(file.bands) != len(first.bands):
            raise InputError(f"{pair}: they have {len(first.bands)} and {len(file.bands)} bands.")
        if file.product not in (None, first.product):
            raise InputError(f"{pair}: they hold {first.product} and {file.product} embeddings.")
    return files


def window_grid(grid: Grid, block: Block) -> Grid:
    """The grid of a window."""
    row, column, height, width = map(int, block)
    transform = Affine(*grid.transform) @ Affine.translation(column, row)
    return Grid(grid.crs, tuple(transform)[:6], height, width)


def grid_bounds(grid: Grid, crs: str | None = None) -> tuple[float, float, float, float]:
    """West, south, east and north, in the grid's own CRS or in `crs`."""
    step_x, _, west, _, step_y, north = grid.transform
    bounds = west, north + step_y * grid.height, west + step_x * grid.width, north
    return bounds if crs in (None, grid.crs) else transform_bounds(grid.crs, crs, *bounds)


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


def _position(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fractional rows and columns; far outside for a point that could not be projected."""
    step_x, _, west, _, step_y, north = grid.transform
    position = np.array([(y - north) / step_y, (x - west) / step_x])
    return np.where(np.isfinite(position), position, -1e9)


def _pixel_of(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A centre that falls on a pixel's edge must go the same way in every window.
    rows, columns = np.floor(_position(grid, x, y) + 1e-6).astype(np.int64)
    return rows, columns


def _corners(grid: Grid, on: Grid) -> np.ndarray:
    """Top, left, bottom and right of `grid`, in fractional pixels of `on`."""
    west, south, east, north = grid_bounds(grid, on.crs)
    step_x, _, x, _, step_y, y = on.transform
    if west > east:  # across the antimeridian
        west, east = -180, 180
    corners = np.array([north - y, west - x, south - y, east - x]) / ([step_y, step_x] * 2)
    return corners if np.isfinite(corners).all() else np.array([0, 0, on.height, on.width])


def _extent(grid: Grid, on: Grid) -> np.ndarray:
    corners = _corners(grid, on)
    start = np.floor(corners[:2] + ALIGNED_WITHIN_PIXELS)
    stop = np.maximum(np.ceil(corners[2:] - ALIGNED_WITHIN_PIXELS), start + 1)
    return np.concatenate([start, stop]).astype(np.int64)


def _offset(grid: Grid, on: Grid) -> tuple[int, int] | None:
    """The row and column of `on` at which `grid` starts, if their pixels line up."""
    if grid.crs != on.crs and CRS.from_user_input(grid.crs) != CRS.from_user_input(on.crs):
        return None
    corners = _corners(grid, on)
    top, left = round(corners[0]), round(corners[1])
    misfit = np.abs(corners - [top, left, top + grid.height, left + grid.width]).max()
    return (top, left) if misfit < ALIGNED_WITHIN_PIXELS else None


def _nodata(grid: Grid, bands: list[int]) -> np.ndarray:
    return np.full((grid.height, grid.width, len(bands)), np.nan, np.float32)


def _is_in_degrees(grid: Grid) -> bool:
    return CRS.from_user_input(grid.crs).is_geographic


def _read_file(file: RasterFile, grid: Grid, bands: list[int], turn: int) -> np.ndarray:
    """The file on `grid`, whose longitudes are `turn` degrees less than the file's."""
    placed = file.grid
    if turn and _is_in_degrees(placed):
        moved = Affine.translation(-turn, 0) @ Affine(*placed.transform)
        placed = Grid(placed.crs, tuple(moved)[:6], placed.height, placed.width)
    if (offset := _offset(grid, placed)) is None:
        values = _nodata(grid, bands)
        _gather(file, *_pixel_of(placed, *pixel_centres(grid, placed.crs)), bands, values)
        return values
    row, column = offset
    top, bottom = max(row, 0), min(row + grid.height, file.grid.height)
    left, right = max(column, 0), min(column + grid.width, file.grid.width)
    if top >= bottom or left >= right:
        return _nodata(grid, bands)
    inside = file.read(slice(top, bottom), slice(left, right), bands)
    if inside.shape[:2] == (grid.height, grid.width):
        return inside
    values = _nodata(grid, bands)
    values[top - row : bottom - row, left - column : right - column] = inside
    return values


def _gather(
    file: RasterFile, rows: np.ndarray, columns: np.ndarray, bands: list[int], values: np.ndarray
) -> None:
    """Fill `values` from the given pixels, in halves while they span too much of the file."""
    inside = (rows >= 0) & (rows < file.grid.height) & (columns >= 0) & (columns < file.grid.width)
    if not inside.any():
        return
    top, bottom = rows[inside].min(), rows[inside].max() + 1
    left, right = columns[inside].min(), columns[inside].max() + 1
    if (bottom - top) * (right - left) * len(file.bands) > MOST_VALUES_PER_READ:
        axis = int(rows.shape[1] > rows.shape[0])
        halves = (np.array_split(array, 2, axis) for array in (rows, columns, values))
        for half_rows, half_columns, half_values in zip(*halves, strict=True):
            _gather(file, half_rows, half_columns, bands, half_values)
    else:
        window = file.read(slice(top, bottom), slice(left, right), bands)
        values[inside] = window[rows[inside] - top, columns[inside] - left]


def write_cog(
    path: Path,
    grid: Grid,
    values: np.ndarray | Iterable[tuple[int, int, np.ndarray]],
    bands: Sequence[str],
    *,
    dtype: str = "float32",
    nodata: float | None = np.nan,
    unit: str = "",
    tags: dict[str, str] | None = None,
) -> None:
    """Write a Cloud-Optimised GeoTIFF, which appears whole or not at all.

    `values` is (rows, columns[, bands]), or yields such windows as `row, column, values`. What no
    window covers is nodata. Overviews average floats and take the nearest of integers.
    """
    layout = {"height": grid.height, "width": grid.width, "count": len(bands), "dtype": dtype}
    placement = {"crs": grid.crs, "transform": Affine(*grid.transform), "nodata": nodata}
    with replacing(path) as scratch:
        plain = scratch.with_name(f"plain-{path.name}")
        with rasterio.open(
            plain, "w", "GTiff", **layout, **placement, tiled=True, sparse_ok=True, bigtiff="yes"
        ) as dataset:
            dataset.descriptions, dataset.units = tuple(bands), (unit,) * len(bands)
            dataset.update_tags(**(tags or {}))
            for row, column, part in [(0, 0, values)] if isinstance(values, np.ndarray) else values:
                window = Window(column, row, part.shape[1], part.shape[0])
                dataset.write(np.atleast_3d(part).transpose(2, 0, 1).astype(dtype), window=window)
        rasterio.shutil.copy(
            plain,
            scratch,
            driver="COG",
            compress="deflate",
            predictor="yes",
            resampling="average" if np.dtype(dtype).kind == "f" else "nearest",
            sparse_ok=True,
            bigtiff="if_safer",
            num_threads="all_cpus",
        )
