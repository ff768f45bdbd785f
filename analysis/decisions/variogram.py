"""How the variance of residuals divides among spatial scales, and how sure that division is.

The variogram is a nugget plus exponential structures whose ranges rise threefold from the
samples' spacing to their span. The samples are halved again and again in space, as in nested
sampling. The difference between two halves' means has a variance that is linear in the
structures' sills, and these differences are nearly independent. That gives a likelihood whose cost
hardly grows with the samples, and which knows that the longest ranges rest on a few differences.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

RANGE_RATIO = 3
MOST_SPLITS_A_LEVEL = 256
SAMPLES_A_SIDE = 384  # at the first split; fewer where there are many splits
PRIOR_SHAPE = 0.2  # of each sill's gamma prior: most scales hold little, a few hold much
CHAINS, SWEEPS = 200, 50


def scales_km(points: np.ndarray) -> tuple[float, np.ndarray]:
    """The gap between close neighbours among (n, 3) places in km, and the ranges to fit."""
    places = np.unique(points, axis=0)
    some = places[:: max(1, len(places) // 5000)]
    spacing_km = float(np.percentile(cKDTree(places).query(some, k=2)[0][:, 1], 25))
    reach = 2 * np.linalg.norm(np.ptp(places, axis=0)) / spacing_km
    count = int(np.log(reach) / np.log(RANGE_RATIO)) + 1
    return spacing_km, spacing_km / 2 * float(RANGE_RATIO) ** np.arange(count)


def covariances(
    distance_km: np.ndarray, left: np.ndarray, right: np.ndarray, ranges_km: np.ndarray
) -> np.ndarray:
    """For each range, `left @ exp(−distance / range) @ right`: the covariance of weighted sums."""
    decays = np.multiply.outer(-1 / ranges_km, distance_km, dtype=np.float32)
    np.exp(np.maximum(decays, -40, out=decays), out=decays)  # denormal numbers are slow
    return (left.astype(np.float32) @ decays @ right.astype(np.float32)).astype(float)


def draw_sills(
    points: np.ndarray, values: np.ndarray, ranges_km: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(draws, 1 + ranges) the nugget and the sills, from their posterior.

    `values` at the (n, 3) `points` should have a variance of about 1.
    """
    counts, squares, expected = _differences(points, values, ranges_km, random)

    def log_likelihood(variances: np.ndarray) -> np.ndarray:
        return -(np.log(variances) @ counts + (1 / variances) @ squares) / 2

    # Metropolis steps on the logarithm of one sill at a time, in all chains at once.
    sills = random.dirichlet(np.ones(expected.shape[1]), CHAINS)
    current = log_likelihood(sills @ expected.T + 1e-12)
    for scale in np.tile(np.arange(expected.shape[1]), SWEEPS):
        step = random.standard_normal(CHAINS) * random.choice([0.15, 0.8, 4], CHAINS)
        tried = sills.copy()
        tried[:, scale] *= np.exp(step)
        proposed = log_likelihood(tried @ expected.T + 1e-12)
        prior = PRIOR_SHAPE * step - (tried[:, scale] - sills[:, scale])
        taken = np.log(random.random(CHAINS)) < proposed - current + prior
        sills[taken], current[taken] = tried[taken], proposed[taken]
    return sills


def _differences(
    points: np.ndarray, values: np.ndarray, ranges_km: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Groups of like differences: their counts, sums of squares, and variance per unit sill."""
    records = []
    # Cuts at the midpoint, not the median, keep a cluster of samples whole.
    tree = cKDTree(points, leafsize=1, balanced_tree=False)
    nodes = [tree.tree]
    while nodes := [node for node in nodes if node.lesser is not None]:
        nodes = [nodes[index] for index in random.permutation(len(nodes))[:MOST_SPLITS_A_LEVEL]]
        most = int(SAMPLES_A_SIDE / len(nodes) ** 0.5)
        for node in nodes:
            halves = [tree.indices[half.start_idx : half.end_idx] for half in _halves(node)]
            halves = [random.choice(one, most, False) if len(one) > most else one for one in halves]
            sizes = np.array([len(half) for half in halves])
            weights = np.repeat([1, -1] / sizes, sizes) / np.sqrt((1 / sizes).sum())
            members = np.concatenate(halves)
            gaps_km = cdist(points[members], points[members])
            likeness = np.log2([gaps_km[: sizes[0], sizes[0] :].mean(), 1 / (1 / sizes).sum()])
            expected = covariances(gaps_km, weights, weights, ranges_km).clip(min=0)
            records.append([*likeness.round(), (weights @ values[members]) ** 2, 1, *expected])
        nodes = [half for node in nodes for half in _halves(node)]
    sums = pd.DataFrame(records).groupby([0, 1]).sum().to_numpy(dtype=float)
    return sums[:, 1], sums[:, 0], sums[:, 1:] / sums[:, 1:2]


def _halves(node: Any) -> tuple[Any, Any]:
    return node.lesser, node.greater
