"""Landscapes at 10 m: woods, fields and a river, as they are and as a satellite sees them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from analysis.examples.simulated.noise import Encoder, fractal

PIXELS = 192
SQUARE = (PIXELS, PIXELS)
SIGNALS = 12  # what the encoder is shown of a pixel
SHRUBS, GRASS, CROPS, WATER, CLOSED_FOREST, OPEN_FOREST = 20, 30, 40, 80, 112, 122  # Copernicus
CROP_COLOURS = np.array([[186, 168, 118], [150, 122, 92], [122, 146, 84], [168, 164, 104]])


@dataclass(frozen=True)
class Landscape:
    """One year of one scene. Arrays are north-up and of shape `SQUARE`.

    Attributes
    ----------
    habitat : (3,) the island's moisture, warmth and soil here.
    crop : an index into `CROP_COLOURS`, or −1 outside fields.
    crowns : the grain of the canopy, of unit variance.
    """

    habitat: np.ndarray
    elevation_m: np.ndarray
    water: np.ndarray
    crop: np.ndarray
    canopy_m: np.ndarray
    crowns: np.ndarray

    @property
    def agb(self) -> np.ndarray:
        """Mg/ha. Trees near a forest's edge hold less, which no single pixel reveals."""
        shelter = ndimage.gaussian_filter((self.canopy_m > 5).astype(float), 2.5)
        return 1.15 * self.canopy_m**1.6 * (0.25 + 0.75 * shelter**2)

    @property
    def land_cover(self) -> np.ndarray:
        natural = np.take(
            [GRASS, SHRUBS, OPEN_FOREST, CLOSED_FOREST], np.digitize(self.canopy_m, [1, 5, 15])
        )
        return np.select([self.water, self.crop >= 0], [WATER, CROPS], natural)

    def embedding(self, encoder: Encoder, drift: float, rng: Generator) -> np.ndarray:
        """(rows, columns, features). Tall canopies look alike, and every pixel is noisy."""
        height = 4 * np.tanh(self.canopy_m / 26) - 2
        signals = [
            *(height + 0.45 * rng.standard_normal(SQUARE)) * np.ones((2, 1, 1)),
            2 * np.tanh(self.canopy_m / 4) - 1,
            3 * self.water,
            self.crop >= 0,
            np.sin(2.0 * self.crop),
            0.5 * self.crowns,
            2 * self._sunlight() - 2,
            drift + 0.3 * fractal(SQUARE, 60, rng),
            *self.habitat[:, None, None] * np.full(SQUARE, 0.5),
        ]
        return encoder(np.stack(signals, axis=-1).reshape(-1, SIGNALS), rng).reshape(*SQUARE, -1)

    def imagery(self) -> np.ndarray:
        """(rows, columns, 3) natural colours from 0 to 255."""
        lush = expit(1.5 * self.habitat[0] + 0.5 * ndimage.gaussian_filter(self.crowns, 3) * 4)
        ground = _mix([178, 156, 112], [112, 134, 78], lush)
        ground = np.where(self.crop[..., None] >= 0, CROP_COLOURS[self.crop], ground)
        trees = _mix([88, 112, 62], [26, 62, 40], np.tanh(self.canopy_m / 24))
        cover = np.tanh(self.canopy_m / 5)
        shadow = np.tanh(
            (ndimage.shift(self.canopy_m, 1, order=0, mode="nearest") - self.canopy_m) / 15
        )
        light = self._sunlight() * (1 + (0.015 + 0.06 * cover) * self.crowns - 0.35 * shadow)
        colours = _mix(ground, trees, cover) * light[..., None]
        return _mix(colours, [52, 84, 104], ndimage.gaussian_filter(1.0 * self.water, 0.6)).clip(
            1, 255
        )

    def _sunlight(self) -> np.ndarray:
        return 1 + 0.3 * np.tanh(sum(np.gradient(self.elevation_m, 10)))


def tallest_canopy_m(moisture: np.ndarray) -> np.ndarray:
    """The height of old forest where the island's standardised moisture is `moisture`."""
    return 13 + 25 * expit(1.4 * moisture)


def make_landscapes(habitat: np.ndarray, rng: Generator) -> tuple[Landscape, Landscape]:
    """A scene in two successive years, between which trees grow and some stands are felled."""
    down, across = np.indices(SQUARE) + 7 * np.stack([fractal(SQUARE, 150, rng, 3.5) for _ in "yx"])
    heading = rng.uniform(0, np.pi)
    offset = (across - PIXELS / 2) * np.cos(heading) + (down - PIXELS / 2) * np.sin(heading)
    to_river = np.abs(offset + rng.uniform(-50, 50) + 12 * fractal(SQUARE, 110, rng, 4))
    upland = np.tanh(to_river / 70)
    elevation_m = 400 - 100 * habitat[1] + upland * (110 + 28 * fractal(SQUARE, 130, rng, 2.5))
    water = to_river < 2.5

    # Parcels are the cells around random points, in a metric that makes them rectangular.
    turn = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])
    seeds = np.stack(np.meshgrid(*[np.arange(-280, 280, 14)] * 2), axis=-1).reshape(-1, 2)
    seeds = seeds[rng.random(len(seeds)) < 0.8]
    nearest = KDTree(seeds).query(np.indices(SQUARE).transpose(1, 2, 0) @ turn, p=np.inf)[1]
    seeds, parcel = np.unique(nearest, return_inverse=True)
    appeal = ndimage.mean(fractal(SQUARE, 160, rng) - 2 * upland, parcel, np.arange(len(seeds)))
    farmed = (appeal + rng.normal(0, 0.35, len(seeds)))[parcel] > rng.uniform(-0.9, 0.3)
    farmed &= to_river > 7

    wooded = 0.9 + 0.6 * habitat[0] + fractal(SQUARE, 70, rng, 1.5) + 3 * np.exp(-to_river / 8)
    maturity = expit(1.2 + 0.9 * fractal(SQUARE, 90, rng, 1.8))
    crowns = fractal(SQUARE, 3, rng)
    canopy_m = tallest_canopy_m(habitat[0]) * expit(4 * wooded) * maturity * np.exp(0.1 * crowns)
    canopy_m *= ~(farmed | water)
    felled = (rng.random(len(seeds)) < 0.05)[parcel]

    def year(canopy_m: np.ndarray) -> Landscape:
        crop = np.where(farmed, rng.integers(len(CROP_COLOURS), size=len(seeds))[parcel], -1)
        return Landscape(habitat, elevation_m, water, crop, canopy_m, crowns)

    return year(canopy_m), year(1.02 * canopy_m * ~felled)


def _mix(
    start: np.ndarray | list[int], end: np.ndarray | list[int], share: np.ndarray
) -> np.ndarray:
    return start + share[..., None] * np.subtract(end, start)
