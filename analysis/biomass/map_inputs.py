"""The rasters that a model is to map: checked against its description, and read as its channels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rasterio.crs import CRS

from analysis import progress
from analysis.biomass.features import Layer
from analysis.biomass.layers import as_layer, pixel_size_m, read_layers, row_pixel_sizes_m
from analysis.biomass.model import Description
from analysis.errors import InputError
from analysis.io.formats.raster_file import RasterFile
from analysis.io.products import AEF, recognise_product
from analysis.io.rasters import Raster, open_raster
from analysis.io.source import Source
from analysis.spatial.grids import Block, pixel_centres, window_grid
from analysis.spatial.tiles import Grid

SAMPLE_PIXELS = 96
MOST_PIXEL_SIZE_RATIO = 1.5
MOST_TYPICAL_DEVIATIONS = 50  # far beyond any landscape; a change of units gives thousands
MOST_EMPTY_PIXELS = 2**32


@dataclass(frozen=True)
class MapInputs:
    """The layers of one map, by name, in the order of the model's stack."""

    description: Description
    rasters: dict[str, Raster]

    @property
    def main(self) -> Raster:
        """The layer whose pixels the map takes."""
        return next(iter(self.rasters.values()))

    @property
    def grid(self) -> Grid:
        return self.main.grid

    def widen(self, block: Block) -> tuple[Block, tuple[slice, slice]]:
        """`block` with all that bears on it inside the raster, and where `block` lies in that."""
        row, column, height, width = block
        halo, step = self.description.radius, self.description.step
        top, left = (max(start - halo, 0) // step * step for start in (row, column))
        bottom = min(row + height + halo, self.grid.height)
        right = min(column + width + halo, self.grid.width)
        core = slice(row - top, row - top + height), slice(column - left, column - left + width)
        return (top, left, bottom - top, right - left), core

    def channels(self, block: Block) -> np.ndarray:
        """(rows, columns, channels), the same whichever window a pixel is read in."""
        stack = self.description.stack
        rim = int("dem" in self.rasters)  # a slope needs the neighbours
        row, column, height, width = block
        grid = window_grid(self.grid, (row - rim, column - rim, height + 2 * rim, width + 2 * rim))
        layers = read_layers(self.rasters, grid)
        for layer in stack.layers:
            bands = self.rasters[layer.name].bands
            if bands != layer.bands and sorted(bands) == sorted(layer.bands):
                layers[layer.name] = layers[layer.name][..., [*map(bands.index, layer.bands)]]
        lon, lat = pixel_centres(grid, "EPSG:4326") if stack.coordinates else (np.nan, np.nan)
        pixel_m = row_pixel_sizes_m(self.grid, row - rim, grid.height) if rim else self.pixel_m
        return stack.build(layers, lon, lat, pixel_m)[rim : rim + height, rim : rim + width]

    def read(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The network's input, and which (rows, columns) have data in every layer."""
        channels = self.channels(block)
        return self.description.standardise(channels), ~np.isnan(channels.sum(axis=-1))

    @cached_property
    def pixel_m(self) -> tuple[float, float]:
        return pixel_size_m(self.grid)

    @cached_property
    def sample(self) -> Block | None:
        """A small window with data, as near the middle as there is one."""

        def off_centre(block: Block) -> float:
            row, column, height, width = block
            return np.hypot(
                2 * row + height - self.grid.height, 2 * column + width - self.grid.width
            )

        for block in sorted(self.main.blocks(SAMPLE_PIXELS), key=off_centre):
            if self.read(block)[1].any():
                return block
            progress.check()
        return None


def open_inputs(description: Description, sources: Mapping[str, Source]) -> list[MapInputs]:
    """One set of inputs per CRS and pixel size among the first layer's files. Refuses a misfit."""
    layers, rasters = description.stack.layers, {}
    for layer in layers:
        if (source := sources.get(layer.name)) is None:
            needed = ", ".join(layer.name for layer in layers)
            raise InputError(f"The model reads the layers {needed}, but {layer.name} is not given.")
        options = getattr(source, "variable", None), getattr(source, "year", None)
        rasters[layer.name] = as_layer(open_raster(source.files(), *options), layer.product)
        _check_bands(layer, rasters[layer.name])
    main = rasters[layers[0].name]
    groups: dict[tuple[str, str], list[RasterFile]] = {}
    for file in main.files:
        crs = CRS.from_wkt(file.grid.crs).to_proj4()
        groups.setdefault((crs, f"{file.grid.transform[0]:.3g}"), []).append(file)
    maps = [
        MapInputs(description, rasters | {layers[0].name: Raster(files)})
        for files in groups.values()
    ]
    for inputs in maps:
        _check_grid(inputs)
    if not (maps := [inputs for inputs in maps if inputs.sample]):
        others = [raster.name for raster in rasters.values() if raster is not main]
        cause = f" that {' and '.join(others)} also cover" if others else ""
        raise InputError(f"{main.name} has no pixel with data{cause}.")
    for inputs in maps:
        _check_values(inputs)
    return maps


def _check_bands(layer: Layer, raster: Raster) -> None:
    if layer.product and raster.product != layer.product:
        raise InputError(
            f"{raster.name} holds {raster.product} embeddings, "
            f"but the model was trained on {layer.product}."
        )
    only_first_band = layer.name == "land_cover"  # AGBD adds the class's probability, unused here
    if len(raster.bands) != len(layer.bands) and not only_first_band:
        raise InputError(
            f"{raster.name} has {len(raster.bands)} bands, but the model was trained on "
            f"{len(layer.bands)} ({layer.product or layer.name})."
        )


def _check_grid(inputs: MapInputs) -> None:
    main, trained_m = inputs.main, inputs.description.pixel_m
    covered = sum(file.grid.height * file.grid.width for file in main.files)
    if main.grid.height * main.grid.width - covered > max(MOST_EMPTY_PIXELS, 10 * covered):
        raise InputError(f"{main.name} lie too far apart for one map: map each area by itself.")
    size_m = inputs.pixel_m[0]
    if inputs.description.radius and trained_m:  # noqa: SIM102
        if max(size_m / trained_m, trained_m / size_m) > MOST_PIXEL_SIZE_RATIO:
            raise InputError(
                f"{main.name} has {size_m:.3g} m pixels, but the model learnt the patterns of "
                f"{trained_m:.3g} m pixels: resample it."
            )


def _check_values(inputs: MapInputs) -> None:
    """Catch what band names cannot: other units, or an unnamed raster of another product."""
    assert inputs.sample
    description, layer = inputs.description, inputs.description.stack.layers[0]
    channels = inputs.channels(inputs.sample)
    channels = channels[~np.isnan(channels.sum(axis=-1))]
    if layer.product == AEF and not recognise_product(inputs.main.bands):
        length = np.median(np.linalg.norm(channels[:, : len(layer.bands)], axis=1))
        if not 0.3 < length < 1.2:
            raise InputError(
                f"{inputs.main.name} does not hold AEF embeddings, on which the model was "
                f"trained: its vectors have length {length:.3g}, not 1."
            )
    deviations = np.abs(description.standardise(channels))
    for name, raster in inputs.rasters.items():
        own = [channel.startswith(f"{name} ") for channel in description.stack.channels]
        if any(own) and np.median(deviations[:, own]) > MOST_TYPICAL_DEVIATIONS:
            raise InputError(
                f"The values of {raster.name} are nothing like the {name} that the model was "
                "trained on: check their units and their nodata value."
            )
