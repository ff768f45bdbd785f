"""Scores of maps against the reference, always on the same cells. Biomass is in Mg/ha.

`observed` is (n,) and `predicted` is (n, maps) with no missing value.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from analysis.metrics import regression_scores

RESAMPLES = 4000
MOST_UNITS = 1000
FEWEST_TO_COMPARE = 10
BIN_WIDTHS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000)
MOST_BINS = 10


def score_maps(observed: np.ndarray, predicted: pd.DataFrame) -> pd.DataFrame:
    """`map, n, rmse, mae, me, r, r2`; see `analysis.metrics.regression_scores`."""
    return pd.DataFrame(
        {"map": name} | regression_scores(observed, values) for name, values in predicted.items()
    )


def binned_means(observed: np.ndarray, predicted: pd.DataFrame) -> pd.DataFrame:
    """Means in round bins of the reference, which show where a map saturates.

    Returns `map`, the bin's `low` and `high` edges, `n`, the mean `reference`, and the map's `mean`
    and quartiles `p25, p75`. Empty bins have no row.
    """
    top = np.quantile(observed, 0.999) if len(observed) else 0
    width = next((width for width in BIN_WIDTHS if width * MOST_BINS >= top), BIN_WIDTHS[-1])
    low = pd.Index(observed // width * width, name="low")
    reference = pd.Series(observed).groupby(low).agg(n="size", reference="mean")
    parts = []
    for name, values in predicted.items():
        bins = values.groupby(low)
        spread = {"mean": bins.mean(), "p25": bins.quantile(0.25), "p75": bins.quantile(0.75)}
        parts.append(reference.assign(map=name, high=reference.index + width, **spread))
    columns = ["map", "low", "high", "n", "reference", "mean", "p25", "p75"]
    return pd.concat(parts).reset_index()[columns]


def rmse_differences(observed: np.ndarray, predicted: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """For each pair of maps, `difference` = RMSE of `map` − RMSE of `other`, and its 95% interval.

    The interval (`low`, `high`) is the percentile bootstrap, with the same cells drawn for every
    map; it is NaN below `FEWEST_TO_COMPARE` cells. Past `MOST_UNITS` cells, that many random groups
    of cells are drawn instead, which estimates the same interval in constant time.
    """
    pairs = list(combinations(range(predicted.shape[1]), 2))
    squared = (predicted.to_numpy() - observed[:, None]) ** 2
    rmse = np.sqrt(pd.DataFrame(squared).mean().to_numpy())
    resampled = np.full((1, predicted.shape[1]), np.nan)
    if pairs and len(observed) >= FEWEST_TO_COMPARE:
        rng = np.random.default_rng(seed)
        units = min(len(observed), MOST_UNITS)
        unit = rng.permutation(len(observed)) % units
        drawn = rng.integers(units, size=(RESAMPLES, units))
        counts = np.bincount(unit)[drawn].sum(axis=1)
        totals = [np.bincount(unit, errors)[drawn].sum(axis=1) for errors in squared.T]
        resampled = np.sqrt(totals / counts).T
    rows = [
        (
            *predicted.columns[[one, other]],
            rmse[one] - rmse[other],
            *np.percentile(resampled[:, one] - resampled[:, other], [2.5, 97.5]),
        )
        for one, other in pairs
    ]
    return pd.DataFrame(rows, columns=["map", "other", "difference", "low", "high"])
