"""The ways of describing a plot to the species models: the paper's four and three controls."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from analysis.biomes.results import MatchedPlots
from analysis.spatial.sphere import lon_lat, unit_vectors, wrap_degrees

LEAST_PROBABILITY = 1e-12


def one_hot(labels: pd.Series, classes: list[str]) -> np.ndarray:
    """(plots, classes) with a 1 at each plot's label."""
    return np.eye(len(classes))[pd.Index(classes).get_indexer(labels)]


def standardised(features: np.ndarray, training: np.ndarray) -> np.ndarray:
    """(plots, d) features, scaled by the mean and s.d. of the `training` plots alone."""
    features = features.astype(np.float64)
    known = features[training]
    return (features - known.mean(axis=0)) / np.where(np.ptp(known, axis=0), known.std(axis=0), 1)


def coordinates(plots: MatchedPlots) -> np.ndarray:
    """(plots, 2) degrees east and north, without a jump at the antimeridian."""
    lon, lat = plots.table["lon"].to_numpy(), plots.table["lat"].to_numpy()
    central_lon, _ = lon_lat(unit_vectors(lon, lat).mean(axis=0))
    return np.column_stack([wrap_degrees(lon - central_lon), lat])


def blurred_map(plots: MatchedPlots, blur_km: float) -> np.ndarray:
    """(plots, map classes) weights ∝ exp(−distance to the class / `blur_km`); no embedding."""
    return softmax(-plots.class_distance_km / blur_km, axis=1)


def blend(plots: MatchedPlots, blur_km: float, weight: float, training: np.ndarray) -> np.ndarray:
    """(plots, map classes + K): `weight` × the blurred map, beside the rest × log-probabilities.

    A sure probe gives a class's whole interior the same probabilities, but their logarithms still
    vary. These are centred, and scaled to the blurred map's variance on the `training` plots.
    """
    blurred = blurred_map(plots, blur_km)
    logs = np.log(plots.probabilities.astype(np.float64).clip(LEAST_PROBABILITY))
    logs -= logs.mean(axis=1, keepdims=True)
    if np.ptp(logs[training], axis=0).any():
        logs *= np.sqrt(blurred[training].var(axis=0).sum() / logs[training].var(axis=0).sum())
    return np.hstack([weight * blurred, (1 - weight) * logs])
