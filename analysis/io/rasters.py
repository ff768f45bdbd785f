"""The one reader of rasters and mosaics, by window, whatever their format.

Values are always (rows, columns, bands) float32, north-up and decoded, with NaN for nodata.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from affine import Affine
from pyproj import Transformer
from rasterio.errors import RasterioError
from scipy.ndimage import map_coordinates

from analysis.errors import InputError
from analysis.io.formats.catalogue import TESSERA_TILE, ZARR, format_of
from analysis.io.formats.gdal import GdalFile
from analysis.io.formats.raster_file import RasterFile
from analysis.io.formats.tessera import find_land_mask
from analysis.io.side_files import SCALES
from analysis.io.source import Source
from analysis.spatial.grids import (
    Block,
    extent_on,
    grid_bounds,
    is_in_degrees,
    offset_on,
    pixel_centres,
    pixel_of,
    position_of,
    window_grid,
)
from analysis.spatial.mercator import turns_towards
from analysis.spatial.tiles import Grid

MOST_VALUES_PER_READ = 2**25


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
        tiles = [path for path in self.files() if format_of(path) is TESSERA_TILE]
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
        extents = np.array([extent_on(file.grid, first.grid) for file in files])
        (top, left), (bottom, right) = extents[:, :2].min(axis=0), extents[:, 2:].max(axis=0)
        self.grid = window_grid(first.grid, (top, left, bottom - top, right - left))
        self._extents = extents - [top, left, top, left]
        self._in_degrees = is_in_degrees(self.grid)  # and so it may run past ±180°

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
        top, left, bottom, right = extent_on(grid, self.grid)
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
        top, left, bottom, right = extent_on(grid, self.grid)
        finer = (bottom - top) * (right - left) > 4 * grid.height * grid.width + 16
        if finer or offset_on(grid, self.grid):
            return self.read_onto(grid)
        around = window_grid(self.grid, (top - 1, left - 1, bottom - top + 2, right - left + 2))
        source = self.read_onto(around)
        position = position_of(around, *pixel_centres(grid, around.crs)) - 0.5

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
        return pixel_of(self.grid, np.asarray(x), np.asarray(y))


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
        group = next((group for group in groups if offset_on(file.grid, group[0].grid)), None)
        if group is None:
            groups.append([file])
        else:
            group.append(file)
    return [Raster(group) for group in groups]


def _open_files(paths: Sequence[Path], variable: str | None, year: int | None) -> list[RasterFile]:
    tiles = [path for path in paths if not path.name.endswith(SCALES)] or paths
    files = [_open_file(path, variable, year) for path in tiles]
    first = next((file for file in files if file.product), files[0])
    for file in files:
        pair = f"{first.path.name} and {file.path.name} cannot form one mosaic"
        if len(file.bands) != len(first.bands):
            raise InputError(f"{pair}: they have {len(first.bands)} and {len(file.bands)} bands.")
        if file.product not in (None, first.product):
            raise InputError(f"{pair}: they hold {first.product} and {file.product} embeddings.")
    return files


def _open_file(path: Path, variable: str | None, year: int | None) -> RasterFile:
    """GDAL gets whatever no other reader claims."""
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    reader = (ZARR if path.is_dir() else format_of(path)).open_raster or GdalFile
    try:
        return reader(path, variable, year)
    except InputError:
        raise
    except (RasterioError, OSError, ValueError, KeyError, EOFError) as error:
        raise InputError(
            f"{path.name} cannot be read as a raster (GeoTIFF, VRT, NetCDF, Zarr or TESSERA tile)."
        ) from error


def _nodata(grid: Grid, bands: list[int]) -> np.ndarray:
    return np.full((grid.height, grid.width, len(bands)), np.nan, np.float32)


def _read_file(file: RasterFile, grid: Grid, bands: list[int], turn: int) -> np.ndarray:
    """The file on `grid`, whose longitudes are `turn` degrees less than the file's."""
    placed = file.grid
    if turn and is_in_degrees(placed):
        moved = Affine.translation(-turn, 0) @ Affine(*placed.transform)
        placed = Grid(placed.crs, tuple(moved)[:6], placed.height, placed.width)
    if (offset := offset_on(grid, placed)) is None:
        values = _nodata(grid, bands)
        _gather(file, *pixel_of(placed, *pixel_centres(grid, placed.crs)), bands, values)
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
