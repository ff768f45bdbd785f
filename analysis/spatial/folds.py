"""Spatial folds, so that a model is never tested beside the plots that trained it."""

import numpy as np
from sklearn.cluster import KMeans

from analysis.spatial.sphere import lon_lat, unit_vectors


def spatial_folds(lon: np.ndarray, lat: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """(n,) fold numbers from 1, west to east: seeded k-means on the unit sphere."""
    clusters = KMeans(folds, n_init=10, random_state=seed).fit(unit_vectors(lon, lat))
    centre_lon, _ = lon_lat(clusters.cluster_centers_)
    return centre_lon.argsort().argsort()[clusters.labels_] + 1
