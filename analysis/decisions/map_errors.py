"""A biomass map's errors, learnt from held-out footprints, and what they imply for an area's mean.

At a place where the map says m, its error is `a + b m + s(m) z`: a bias, and a random field z
whose size s may grow with biomass. Biomass is in Mg/ha throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import erf

from analysis.decisions.variogram import Trend, covariances, draw_sills, scales_km
from analysis.spatial.sphere import EARTH_RADIUS_KM, unit_vectors

LEVEL = 0.9
LEAST_PLACES = 50
MOST_FOR_BIAS = 1500
MOST_PATCHES = 400


class Patches(NamedTuple):
    """Small parts of an area: (m, 3) centres in km, their areas, and each one's Σ area × s."""

    points: np.ndarray
    area_km2: np.ndarray
    error_size: np.ndarray


class ErrorSize(NamedTuple):
    """s(m): a line, kept between its values at the samples' ends and clear of zero."""

    intercept: float
    slope: float
    least: float
    most: float

    def at(self, agb: np.ndarray) -> np.ndarray:
        return np.clip(self.intercept + self.slope * agb, self.least, self.most)


@dataclass(frozen=True)
class MapErrors:
    """Build it with `fit_errors`.

    Attributes
    ----------
    bias, trend : a and b, and how they were fitted.
    sills : (draws, 1 + ranges); see `draw_sills`.
    grain_km2 : nothing shows that errors cancel within less than this, so the nugget does not.
    """

    size: ErrorSize
    bias: np.ndarray
    trend: Trend
    ranges_km: np.ndarray
    sills: np.ndarray
    grain_km2: float

    def bias_at(self, mean_agb: float) -> float:
        """The expected map − truth, over an area with this mean on the map."""
        return float(self.bias @ [1, mean_agb])

    def margin(self, patches: Patches, mean_agb: float) -> float:
        """Half the 90% interval of the true mean, which is centred on the map's less its bias.

        NaN if most of the area lies farther from the footprints than they lie from each other.
        """
        points, area_km2, sizes = _merged(patches)
        to_samples_km = cdist(points, self.trend.points)
        span_km = np.linalg.norm(np.ptp(self.trend.points, axis=0))
        if np.average(to_samples_km.min(axis=1) > span_km, weights=area_km2) > 0.5:
            return np.nan
        weights, level = sizes / area_km2.sum(), np.array([1, mean_agb])

        # The variance, per unit sill, of the area's mean error minus the estimated bias.
        sides = np.sqrt(area_km2) / self.ranges_km[:, None]
        within_patch = 1 / (1 + 0.45 * sides + sides**2 / (2 * np.pi))  # a square's, to 4%
        own = covariances(cdist(points, points), weights, weights, self.ranges_km)
        own -= (1 - within_patch) @ weights**2
        shared = covariances(to_samples_km, weights, level @ self.trend.influence, self.ranges_km)
        nugget = min(weights.sum() ** 2, self.grain_km2 * (weights**2 / area_km2).sum())
        variances = np.append(nugget, own - 2 * shared) + self.trend.covariance @ level @ level

        # Each draw of the sills gives a normal distribution; the interval is their mixture's.
        spread = np.sqrt(self.sills @ variances.clip(min=0)).clip(min=1e-9)
        return brentq(
            lambda margin: erf(margin / spread / 2**0.5).mean() - LEVEL, 0, 2 * spread.max()
        )


def fit_errors(held_out: pd.DataFrame) -> MapErrors | None:
    """From footprints' `lon, lat, observed, predicted`; None if they are at too few places."""
    held_out = held_out[["lon", "lat", "observed", "predicted"]].dropna()
    if len(held_out.drop_duplicates(["lon", "lat"])) < LEAST_PLACES:
        return None
    lon, lat, observed, predicted = held_out.to_numpy(dtype=float).T
    points, errors = EARTH_RADIUS_KM * unit_vectors(lon, lat), predicted - observed
    design = np.column_stack([np.ones(len(errors)), predicted])
    size = _error_size(design, errors)
    sizes = size.at(predicted)

    used = np.random.default_rng(0).permutation(len(errors))[:MOST_FOR_BIAS]
    design, errors = design / sizes[:, None], errors / sizes
    influence = np.linalg.pinv(design[used])
    bias = influence @ errors[used]
    spacing_km, ranges_km = scales_km(points)
    structured = covariances(cdist(points[used], points[used]), influence, influence.T, ranges_km)
    covariance = np.concatenate([[influence @ influence.T], structured])
    trend = Trend(design, points[used], influence, covariance)
    sills = draw_sills(points, errors - design @ bias, trend, ranges_km)
    return MapErrors(size, bias, trend, ranges_km, sills, grain_km2=(spacing_km / 2) ** 2)


def _error_size(design: np.ndarray, errors: np.ndarray) -> ErrorSize:
    misses = np.abs(errors - design @ np.linalg.lstsq(design, errors)[0]) + 1e-9
    line = np.linalg.lstsq(design, misses)[0]
    fitted = (design @ line).clip(min=misses.mean() / 4)
    to_sd = np.sqrt(np.mean((misses / fitted) ** 2))
    return ErrorSize(*to_sd * np.array([*line, fitted.min(), fitted.max()]))


def _merged(patches: Patches) -> Patches:
    """At most `MOST_PATCHES`, by pooling those in one cube."""
    points, area_km2, sizes = patches
    side_km, cube = np.sqrt(area_km2.sum() / MOST_PATCHES), np.arange(len(points))
    while cube.max() >= MOST_PATCHES:
        side_km *= 1.3
        cube = np.unique(points // side_km, axis=0, return_inverse=True)[1]
    pooled = np.bincount(cube, sizes)
    centres = np.column_stack([np.bincount(cube, sizes * axis) / pooled for axis in points.T])
    return Patches(centres, np.bincount(cube, area_km2), pooled)
