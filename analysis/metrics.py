"""Scores of predicted biomass against observed biomass."""

import numpy as np
from numpy.typing import ArrayLike


def regression_scores(observed: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Score the pairs in which both values are present.

    Returns
    -------
    `n`; `rmse`, `mae` and `me` (predicted − observed) in the inputs' unit; Pearson's `r`; and
    `r2` = 1 − SSE/SST, which is not r². A score that the pairs do not define is NaN.
    """
    observed, predicted = np.asarray(observed, float), np.asarray(predicted, float)
    present = np.isfinite(observed) & np.isfinite(predicted)
    observed, predicted = observed[present], predicted[present]
    scores = {"n": len(observed)} | dict.fromkeys(["rmse", "mae", "me", "r", "r2"], np.nan)
    if len(observed) == 0:
        return scores
    error = predicted - observed
    squared_error = float(np.mean(error**2))
    scores |= {
        "rmse": squared_error**0.5,
        "mae": float(np.abs(error).mean()),
        "me": float(error.mean()),
    }
    if np.ptp(observed) > 0:
        scores["r2"] = 1 - squared_error / float(observed.var())
        if np.ptp(predicted) > 0:
            scores["r"] = float(np.corrcoef(observed, predicted)[0, 1])
    return scores
