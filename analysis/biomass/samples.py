"""One input's channels at each footprint: from a table, cut out of rasters, or in AGBD files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import progress
from analysis.biomass.features import STACK_LAYERS, Layer, Stack, input_stack
from analysis.biomass.layers import PRODUCT_OF_LAYER, as_layer, describe_layer
from analysis.biomass.map_inputs import MapInputs
from analysis.biomass.model import Description
from analysis.errors import InputError
from analysis.io.biomass import agbd
from analysis.io.biomass.footprints import Footprints
from analysis.io.biomass.sample_tables import SamplesSource
from analysis.io.disk_arrays import ArrayFile, chunks
from analysis.io.products import AEF, decode_aef_floats, recognise_product
from analysis.io.raster_points import windows_around
from analysis.io.rasters import Raster, RasterSource
from analysis.io.source import Settings
from analysis.spatial.grids import grid_bounds


class InputFiles(Settings):
    """Where one input is read from, and the side of its patches; 1 if no head needs any."""

    name: str
    samples: SamplesSource
    layer_names: tuple[str, ...]
    layers: dict[str, tuple[RasterSource, ...]]
    patch_pixels: int


@dataclass(frozen=True)
class Inputs:
    """One input at n footprints. The arrays are mapped from disk, with NaN for what is missing.

    Attributes
    ----------
    usable : (n,) whether the centre pixel has every channel.
    centres : (n, channels).
    pixel_m : the size of the largest pixels; None for a table's vectors.
    patches : (usable, side, side, channels); None if the side is 1, or if they stay in AGBD files.
    patch_of : (n,) each usable footprint's position in `patches`.
    """

    stack: Stack
    usable: np.ndarray
    centres: np.ndarray
    patch_pixels: int
    pixel_m: float | None
    patches: np.ndarray | None = None
    patch_of: np.ndarray | None = None


class Samples:
    """What a head is fitted to. `coordinates=False` withholds those channels."""

    def __init__(
        self, footprints: Footprints, inputs: Inputs, files: InputFiles, coordinates: bool = True
    ) -> None:
        self.footprints, self.inputs = footprints, inputs
        stack = inputs.stack
        self.stack = Stack(stack.name, stack.layers, stack.coordinates and coordinates)
        self._channels = len(self.stack.channels)
        self._agbd = _open_agbd(files) if footprints.in_agbd_files else None

    def centres(self, rows: np.ndarray) -> np.ndarray:
        """(rows, channels) float32."""
        return self.inputs.centres[rows, : self._channels]

    def patches(self, rows: np.ndarray) -> np.ndarray:
        """(rows, side, side, channels) float32. `rows` must rise."""
        if self._agbd:
            side = self.inputs.patch_pixels
            return _agbd_channels(self._agbd, self.stack, self.footprints, rows, side)
        patches, patch_of = self.inputs.patches, self.inputs.patch_of
        if patches is None or patch_of is None:
            return self.centres(rows)[:, None, None]
        return patches[patch_of[rows], :, :, : self._channels].astype(np.float32, copy=False)


def extract_inputs(footprints: Footprints, files: InputFiles, folder: Path) -> Inputs:
    """Read one input at every footprint, into files in `folder`."""
    if files.name in footprints.vectors:
        return _from_table(footprints, files.name, folder)
    if footprints.in_agbd_files:
        return _from_agbd(footprints, files, folder)
    if missing := [layer for layer in files.layer_names if layer not in files.layers]:
        raise InputError(
            f"{footprints.name}: the input {files.name!r} needs {' and '.join(missing)} "
            "under [biomass.layers], to cut the footprints from."
        )
    return _from_rasters(footprints, files, folder)


def _from_table(footprints: Footprints, name: str, folder: Path) -> Inputs:
    bands = footprints.bands[name]
    product = recognise_product(bands) or PRODUCT_OF_LAYER.get(name)

    def vectors() -> Iterator[np.ndarray]:
        for rows in chunks(len(footprints)):
            values = np.array(footprints.vectors[name][rows])
            if product:  # as in rasters, all zeros is how exports fill gaps
                values[~values.any(axis=1)] = np.nan
            yield decode_aef_floats(values) if product == AEF else values

    stack = Stack(name, (Layer(name, bands, product),))
    return Inputs(stack, *_store_centres(vectors(), folder), 1, None)


def _store_centres(parts: Iterator[np.ndarray], folder: Path) -> tuple[np.ndarray, np.ndarray]:
    usable, centres = ArrayFile(folder / "usable", bool), ArrayFile(folder / "centres", "f4")
    for values in parts:
        usable.append(np.isfinite(values).all(axis=1))
        centres.append(values)
    return usable.mapped(), centres.mapped()


def _open_agbd(files: InputFiles) -> agbd.AgbdPatches:
    embeddings = {
        name: [path for entry in entries for path in entry.files()]
        for name, entries in files.layers.items()
    }
    return agbd.AgbdPatches(files.samples.files(), embeddings)


def _from_agbd(footprints: Footprints, files: InputFiles, folder: Path) -> Inputs:
    patches = _open_agbd(files)
    if missing := [name for name in files.layer_names if name not in patches.bands]:
        raise InputError(
            f"{footprints.name}: the input {files.name!r} needs {' and '.join(missing)}, "
            "which neither these files nor [biomass.layers] hold."
        )
    layers = {
        name: Layer(name, patches.bands[name], PRODUCT_OF_LAYER.get(name))
        for name in files.layer_names
    }
    stack = input_stack(files.name, layers)

    def centres() -> Iterator[np.ndarray]:
        for part in chunks(len(footprints), 4096):
            progress.report(part.start / len(footprints))
            rows = np.arange(part.start, part.stop)
            yield _agbd_channels(patches, stack, footprints, rows, 1)[:, 0, 0]

    side = min(files.patch_pixels, agbd.PATCH_PIXELS)
    return Inputs(stack, *_store_centres(centres(), folder), side, agbd.PIXEL_M)


def _agbd_channels(
    patches: agbd.AgbdPatches, stack: Stack, footprints: Footprints, rows: np.ndarray, side: int
) -> np.ndarray:
    rim = int(stack.name in STACK_LAYERS and side < agbd.PATCH_PIXELS)  # for the slope
    layers = {layer.name: patches.read(layer.name, rows, side + 2 * rim) for layer in stack.layers}
    lon, lat = footprints.lon[rows, None, None], footprints.lat[rows, None, None]
    return stack.build(layers, lon, lat)[:, rim : rim + side, rim : rim + side]


def _from_rasters(footprints: Footprints, files: InputFiles, folder: Path) -> Inputs:
    opened = {
        name: {
            entry.year: [as_layer(one, PRODUCT_OF_LAYER.get(name)) for one in entry.open_mosaics()]
            for entry in files.layers[name]
        }
        for name in files.layer_names
    }
    stack = input_stack(files.name, {name: _describe(name, opened[name]) for name in opened})
    count, side, channels = len(footprints), files.patch_pixels, len(stack.channels)
    usable = _zeros(folder / "usable", "?", count)
    centres = _zeros(folder / "centres", "f4", count, channels)
    # Half precision is far finer than the 8 bits that AEF is published in.
    patches = ArrayFile(folder / "patches", "f2" if stack.layers[0].product == AEF else "f4")
    patch_of = _zeros(folder / "patch_of", "i8", count) if side > 1 else None
    pixel_m = 0.0
    for part in chunks(count):
        years, done = footprints.year[part], part.start
        for year in np.unique(years).tolist():
            for area in _areas(stack, opened, year):
                waiting = part.start + np.flatnonzero((years == year) & ~usable[part])
                for row, patch in _cut(area, footprints, waiting, side):
                    usable[row], centres[row] = True, patch[side // 2, side // 2]
                    if patch_of is not None:
                        patch_of[row] = patches.shape[0]
                        patches.append(np.ascontiguousarray(patch[None]))
                    pixel_m = max(pixel_m, *area.pixel_m)
                    if (done := done + 1) % 256 == 0:
                        progress.report(done / count)
    stored = patches.mapped() if side > 1 else None
    return Inputs(stack, usable, centres, side, pixel_m or None, stored, patch_of)


def _zeros(path: Path, dtype: str, *shape: int) -> np.ndarray:
    """Written out, since filling a sparse file's map on a full disk kills the process."""
    file = ArrayFile(path, dtype)
    for rows in chunks(shape[0]):
        file.append(np.zeros((rows.stop - rows.start, *shape[1:]), dtype))
    return file.mapped()


def _describe(name: str, by_year: dict[int | None, list[Raster]]) -> Layer:
    rasters = [raster for mosaics in by_year.values() for raster in mosaics]
    first = next((raster for raster in rasters if raster.product), rasters[0])
    for raster in rasters:
        if len(raster.bands) != len(first.bands) or raster.product not in (None, first.product):
            raise InputError(f"{first.name} and {raster.name} do not hold the same {name} bands.")
    return describe_layer(name, first)


def _areas(
    stack: Stack, opened: dict[str, dict[int | None, list[Raster]]], year: int
) -> Iterator[MapInputs]:
    """The year's layers, once for each mosaic of the first. They are read just as for a map."""
    mosaics = {}
    for name, by_year in opened.items():
        undated = next(iter(by_year.values())) if not year and len(by_year) == 1 else []
        mosaics[name] = by_year.get(year) or by_year.get(None) or undated
    channels = len(stack.channels)
    unscaled = Description("lp", stack, (0.0,) * channels, (1.0,) * channels, 0.0, 1.0)
    first, *others = mosaics
    for main in mosaics[first]:
        near = {
            name: [file for one in mosaics[name] if _overlap(one, main) for file in one.files]
            for name in others
        }
        if all(near.values()):
            yield MapInputs(unscaled, {first: main} | {name: Raster(near[name]) for name in near})


def _overlap(raster: Raster, other: Raster) -> bool:
    west, south, east, north = grid_bounds(raster.grid, "EPSG:4326")
    left, bottom, right, top = grid_bounds(other.grid, "EPSG:4326")
    wraps = west > east or left > right or max(east, right) > 180
    return south < top and bottom < north and (wraps or (west < right and left < east))


def _cut(
    area: MapInputs, footprints: Footprints, samples: np.ndarray, side: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The samples that have data here, each with its patch."""
    lon, lat = footprints.lon[samples], footprints.lat[samples]
    for points, block, corners in windows_around(area.main, lon, lat, side):
        channels = area.channels(block)
        for sample, (row, column) in zip(samples[points], corners, strict=True):
            patch = channels[row : row + side, column : column + side]
            if np.isfinite(patch[side // 2, side // 2]).all():
                yield sample, patch
