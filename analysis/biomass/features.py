"""Input stacks: raw layers become a head's channels, alike for training patches and for maps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.errors import InputError

# The first layer of a stack sets the grid, and a pixel that lacks it is nodata.
STACK_LAYERS = {
    "aef+": ("aef", "land_cover", "dem"),
    "agbd": ("sentinel2", "palsar", "dem", "land_cover"),
}
OPTIONAL_AGBD_LAYERS = ("canopy_height", "day_of_year")
# Copernicus Global Land Cover's codes, and the two that ESA WorldCover adds.
LAND_COVER_CODES = (*range(10, 101, 10), 95, *range(111, 117), *range(121, 127), 200)
PixelSize = tuple[float | np.ndarray, float | np.ndarray]
"""A pixel's height and width in metres, each one number or (rows, 1)."""
COORDINATES = ("latitude sine", "latitude cosine", "longitude sine", "longitude cosine")


@dataclass(frozen=True)
class Layer:
    """A source of channels: its band names, and its embedding product if it is one."""

    name: str
    bands: tuple[str, ...]
    product: str | None = None


@dataclass(frozen=True)
class Stack:
    """The input of a head. Make one with `input_stack`."""

    name: str
    layers: tuple[Layer, ...]
    coordinates: bool = False

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels' names, in order. The coordinates, if any, are the last four."""
        names = [name for layer in self.layers for name in self._channels_of(layer)]
        return (*names, *(COORDINATES if self.coordinates else ()))

    def build(
        self,
        layers: Mapping[str, np.ndarray],
        lon: ArrayLike = np.nan,
        lat: ArrayLike = np.nan,
        pixel_m: PixelSize = (10.0, 10.0),
    ) -> np.ndarray:
        """The channels, as (..., rows, columns, channels) float32 with NaN for what is missing.

        Parameters
        ----------
        layers : north-up (..., rows, columns, bands) by name, decoded, with NaN for nodata.
        lon, lat : degrees that broadcast to (..., rows, columns); (n, 1, 1) will do for patches.
        pixel_m : a pixel's height and width, for the slope.
        """
        parts = [self._encode(layer.name, layers[layer.name], pixel_m) for layer in self.layers]
        if self.coordinates:
            # Latitude spans half a turn, so it is doubled.
            angles = np.broadcast_arrays(2 * np.radians(lat), np.radians(lon))
            waves = np.concatenate([_sine_cosine(angle) for angle in angles], axis=-1)
            parts.append(np.broadcast_to(waves, (*parts[0].shape[:-1], 4)))
        return np.concatenate(parts, axis=-1, dtype=np.float32) if parts[1:] else parts[0]

    def _channels_of(self, layer: Layer) -> list[str]:
        match layer.name if self.name in STACK_LAYERS else None:
            case "land_cover":
                return [f"land cover {code}" for code in LAND_COVER_CODES]
            case "dem":
                terrain = ["slope", "aspect sine", "aspect cosine"]
                return ["elevation", *terrain] if self.name == "agbd" else terrain
            case "day_of_year":
                return ["day sine", "day cosine"]
        return [f"{layer.name} {band}" for band in layer.bands]

    def _encode(self, name: str, values: np.ndarray, pixel_m: PixelSize) -> np.ndarray:
        match name if self.name in STACK_LAYERS else None:
            case "land_cover":
                codes = values[..., :1]
                return np.where(np.isnan(codes), codes, codes == np.array(LAND_COVER_CODES))
            case "dem":
                terrain = slope_and_aspect(values[..., 0], pixel_m)
                parts = [values[..., :1], terrain] if self.name == "agbd" else [terrain]
                return np.concatenate(parts, axis=-1)
            case "day_of_year":
                return _sine_cosine(2 * np.pi * values[..., 0] / 365.25)
        return values.astype(np.float32, copy=False)


def layers_of(name: str, available: Collection[str] = ()) -> tuple[str, ...]:
    """The layers that an input needs, and those that it can also use among `available`."""
    optional = OPTIONAL_AGBD_LAYERS if name == "agbd" else ()
    return (*STACK_LAYERS.get(name, (name,)), *(layer for layer in optional if layer in available))


def input_stack(name: str, layers: Mapping[str, Layer]) -> Stack:
    """`aef+`, `agbd`, or any one layer as it is. Only the first two have coordinates."""
    needed = layers_of(name, layers)
    if missing := [layer for layer in needed if layer not in layers]:
        raise InputError(f"The input '{name}' needs the layer {' and '.join(missing)}.")
    chosen = tuple(layers[layer] for layer in needed)
    return Stack(name, chosen, name in STACK_LAYERS)


def slope_and_aspect(elevation_m: np.ndarray, pixel_m: PixelSize) -> np.ndarray:
    """(..., rows, columns) -> (..., rows, columns, 3): degrees of slope, aspect's sine and cosine.

    Aspect is the downhill direction, clockwise from north; flat ground has sine and cosine 0.
    """
    southward = _rise(elevation_m.swapaxes(-1, -2)).swapaxes(-1, -2) / pixel_m[0]
    eastward = _rise(elevation_m) / pixel_m[1]
    steepness = np.hypot(southward, eastward)
    length = np.maximum(steepness, 1e-3)  # below this, the direction would be rounding noise
    slope = np.degrees(np.arctan(steepness))
    return np.stack([slope, -eastward / length, southward / length], axis=-1, dtype=np.float32)


def _rise(values: np.ndarray) -> np.ndarray:
    """Central differences along the last axis, one-sided beside an edge or a gap."""
    steps = np.diff(values, prepend=np.nan, append=np.nan)
    before, after = steps[..., :-1], steps[..., 1:]
    one_sided = np.fmax(before, after)
    return np.where(np.isnan(before + after), one_sided, (before + after) / 2)


def _sine_cosine(angle: np.ndarray) -> np.ndarray:
    return np.stack([np.sin(angle), np.cos(angle)], axis=-1)
