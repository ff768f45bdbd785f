"""How the variance of residuals divides among spatial scales, and how sure that division is.

The variogram is a nugget plus one to three exponential structures. The samples are halved again
and again in space, as in nested sampling. The difference between two halves' means has a variance
that is linear in the sills, and these differences are nearly independent. That gives a likelihood
whose cost hardly grows with the samples, and which knows that long ranges rest on few differences.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

RANGE_RATIO = 3
STRUCTURES = 3
MOST_SPLITS_A_LEVEL = 256
SAMPLES_A_SIDE = 384  # at the first split; fewer where there are many splits
FEW_SPLITS = 16  # only in levels this coarse does a fitted trend take up part of a difference
TRIES, CHAINS, STEPS = 4000, 300, 60


class Trend(NamedTuple):
    """A regression whose residuals are studied, with p terms.

    Attributes
    ----------
    design : (n, p) for all samples.
    points, influence : the (m, 3) samples that it was fitted to, and their (p, m) weights.
    covariance : (1 + ranges, p, p) of its coefficients, per unit of the nugget and of each sill.
    """

    design: np.ndarray
    points: np.ndarray
    influence: np.ndarray
    covariance: np.ndarray


def scales_km(points: np.ndarray) -> tuple[float, np.ndarray]:
    """The gap between close neighbours among (n, 3) places in km, and a ladder of ranges.

    A structure's range may lie between two rungs, and is then a mixture of them.
    """
    places = np.unique(points, axis=0)
    some = places[:: max(1, len(places) // 5000)]
    spacing_km = float(np.percentile(cKDTree(places).query(some, k=2)[0][:, 1], 25))
    reach = 2 * np.linalg.norm(np.ptp(places, axis=0)) / spacing_km
    count = int(np.log(reach) / np.log(RANGE_RATIO)) + 2
    return spacing_km, spacing_km / 2 * float(RANGE_RATIO) ** np.arange(count)


def covariances(
    distance_km: np.ndarray, left: np.ndarray, right: np.ndarray, ranges_km: np.ndarray
) -> np.ndarray:
    """For each range, `left @ exp(−distance / range) @ right`: the covariance of weighted sums."""
    decays = np.multiply.outer(-1 / ranges_km, distance_km, dtype=np.float32)
    np.exp(np.maximum(decays, -40, out=decays), out=decays)  # denormal numbers are slow
    return (left.astype(np.float32) @ decays @ right.astype(np.float32)).astype(float)


def draw_sills(
    points: np.ndarray, residuals: np.ndarray, trend: Trend, ranges_km: np.ndarray
) -> np.ndarray:
    """(draws, 1 + ranges) the nugget and the sill at each range, from their posterior."""
    random = np.random.default_rng(0)
    counts, squares, expected = _differences(points, residuals, trend, ranges_km, random)

    def fit(choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood, and the sills at the best total variance."""
        shares = _shares(choices, len(ranges_km))
        variances = shares @ expected.T + 1e-12
        total = (1 / variances) @ squares / counts.sum() + 1e-12
        likelihood = -(np.log(variances) @ counts + counts.sum() * np.log(total)) / 2
        return likelihood, shares * total[:, None]

    # Chains start from the likelier of many draws from the prior, and then take Metropolis steps.
    choices = random.random((TRIES, 1 + 2 * STRUCTURES))
    likelihood = fit(choices)[0]
    weights = np.exp(likelihood - likelihood.max())
    starts = random.choice(TRIES, CHAINS, p=weights / weights.sum())
    choices, likelihood = choices[starts], likelihood[starts]
    for _ in range(STEPS):
        stride = random.choice([0.01, 0.05, 0.3], (CHAINS, 1)) * (
            random.random(choices.shape) < 0.4
        )
        tried = (choices + stride * random.standard_normal(choices.shape)) % 1
        proposed = fit(tried)[0]
        taken = np.log(random.random(CHAINS)) < proposed - likelihood
        choices[taken], likelihood[taken] = tried[taken], proposed[taken]
    return fit(choices)[1]


def _shares(choices: np.ndarray, rungs: int) -> np.ndarray:
    """The prior: uniform (draws, 7) `choices` as shares of the variance, the nugget's first.

    Ranges are uniform in their logarithm. The second and third structure are each absent from half
    of the draws.
    """
    nugget, rung, weight = np.split(choices, [1, 1 + STRUCTURES], axis=1)
    weight = np.column_stack([weight[:, 0] + 1e-9, (2 * weight[:, 1:] - 1).clip(min=0)])
    spread = (1 - np.abs(rung[..., None] * (rungs - 1) - np.arange(rungs))).clip(min=0)
    structured = np.einsum("ds,dsr->dr", weight / weight.sum(axis=1, keepdims=True), spread)
    return np.hstack([nugget, (1 - nugget) * structured])


def _differences(
    points: np.ndarray,
    residuals: np.ndarray,
    trend: Trend,
    ranges_km: np.ndarray,
    random: np.random.Generator,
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
            sizes, members = np.array([len(half) for half in halves]), np.concatenate(halves)
            weights = np.repeat([1, -1] / sizes, sizes) / np.sqrt((1 / sizes).sum())
            gaps_km = cdist(points[members], points[members])
            expected = covariances(gaps_km, weights, weights, ranges_km)
            if len(nodes) <= FEW_SPLITS and len(members) > 8:
                terms, to_fit_km = (
                    weights @ trend.design[members],
                    cdist(trend.points, points[members]),
                )
                expected -= 2 * covariances(to_fit_km, terms @ trend.influence, weights, ranges_km)
                expected += trend.covariance[1:] @ terms @ terms
            likeness = np.log2([gaps_km[: sizes[0], sizes[0] :].mean(), 1 / (1 / sizes).sum()])
            square = (weights @ residuals[members]) ** 2
            records.append([*likeness.round(), square, 1, *np.maximum(expected, 0)])
        nodes = [half for node in nodes for half in _halves(node)]
    sums = pd.DataFrame(records).groupby([0, 1]).sum().to_numpy(dtype=float)
    return sums[:, 1], sums[:, 0], sums[:, 1:] / sums[:, 1:2]


def _halves(node: Any) -> tuple[Any, Any]:
    return node.lesser, node.greater
