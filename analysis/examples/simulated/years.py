"""The island in other years: the weather varies, and one stretch of it dries out for good."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from analysis.examples.simulated.land import SHAPE, Land
from analysis.examples.simulated.noise import fractal

YEARS = (2018, 2019, 2021, 2022)  # around 2020, which the map and the plots describe
FIRST_DRY_YEAR = 2021
DRIED_SHARE = 0.04
WEATHER = 0.04  # of moisture's s.d.


def dried_cells(land: Land) -> np.ndarray:
    """Bool of `SHAPE`: the land around the place that lies deepest within the wetter biomes."""
    wetter = land.mapped >= len(land.centres) / 2
    middle = np.unravel_index(ndimage.distance_transform_edt(wetter).argmax(), SHAPE)
    rows, columns = np.indices(SHAPE)
    remoteness = np.hypot(rows - middle[0], columns - middle[1]) + 9 * land.clutter[1]
    return wetter & (remoteness < np.quantile(remoteness[land.mapped >= 0], DRIED_SHARE))


def other_years(land: Land, rng: Generator) -> dict[int, Land]:
    """From `FIRST_DRY_YEAR` on, the `dried_cells` have the climate and soil of the driest biome."""
    dried, lands = dried_cells(land), {}
    for year in YEARS:
        habitat = land.habitat.copy()
        if year >= FIRST_DRY_YEAR:
            habitat[:3, dried] = land.centres[0][:, None]
        habitat[0] += WEATHER * fractal(SHAPE, 300, rng)
        lands[year] = replace(land, habitat=habitat)
    return lands
