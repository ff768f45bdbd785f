"""Conformal prediction intervals from held-out predictions, and how often they hold. In Mg/ha."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.biomass.scores import agb_bins

PERCENT = 90
TAIL_PERCENT = (100 - PERCENT) // 2
FEWEST_TO_CALIBRATE = 100 // TAIL_PERCENT - 1  # with fewer, no error is rare enough to be an end
FEWEST_IN_CLASS, MOST_CLASSES = 150, 20
CHECKING_GROUPS = 10


@dataclass(frozen=True)
class Intervals:
    """At the rising predictions `knots`, the offsets of the two ends of a `PERCENT`% interval."""

    knots: np.ndarray
    below: np.ndarray
    above: np.ndarray

    def around(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends, never below 0, in the shape of `predicted`."""
        low, high = (
            np.maximum(predicted + np.interp(predicted, self.knots, offsets), 0)
            for offsets in (self.below, self.above)
        )
        return low, high


@dataclass(frozen=True)
class Calibration:
    """Intervals, and their record in spatial blocks that did not calibrate them.

    Attributes
    ----------
    coverage : `by` (`all`, `predicted` or `observed`), `group` (the AGB bin), `n`, the shares of
        observations that are `covered`, `below` the interval and `above` it, and its mean `width`.
    blocks : how many hold the samples.
    """

    intervals: Intervals
    coverage: pd.DataFrame
    blocks: int

    @property
    def overall(self) -> pd.Series:
        """The row of `coverage` for all samples."""
        return self.coverage.iloc[0]


def fit_intervals(observed: np.ndarray, predicted: np.ndarray) -> Intervals:
    """Split-conformal ends within classes of the predicted value (Mondrian conformal prediction).

    The classes are of like size, and equal predictions share one. Each end is calibrated alone,
    because errors are skewed where biomass is low.
    """
    order = np.argsort(predicted)
    predicted, errors = predicted[order], (observed - predicted)[order]
    size, start, classes = max(FEWEST_IN_CLASS, len(order) // MOST_CLASSES), 0, []
    while start < len(order):
        stop = np.searchsorted(predicted, predicted[: start + size][-1], "right")
        stop = stop if len(order) - stop >= size else len(order)
        ranked, rank = np.sort(errors[start:stop]), (stop - start + 1) * TAIL_PERCENT // 100
        classes.append((np.median(predicted[start:stop]), ranked[rank - 1], ranked[-rank]))
        start = stop
    return Intervals(*np.array(classes, float).T.copy())


def calibrate(observed: np.ndarray, predicted: np.ndarray, block: np.ndarray) -> Calibration | None:
    """Intervals from all the pairs. None if they are too few, or lie in a single `block`.

    For the coverage, the blocks are dealt into groups, and each is tested on intervals from the
    others.
    """
    blocks, block = np.unique(block, return_inverse=True)
    group = np.random.default_rng(0).permutation(len(blocks))[block] % CHECKING_GROUPS
    if len(group) - np.bincount(group, minlength=1).max() < FEWEST_TO_CALIBRATE:
        return None
    low, high = np.empty((2, len(group)))
    for number in np.unique(group):
        tested = group == number
        others = fit_intervals(observed[~tested], predicted[~tested])
        low[tested], high[tested] = others.around(predicted[tested])
    coverage = summarise_coverage(observed, predicted, low, high)
    return Calibration(fit_intervals(observed, predicted), coverage, len(blocks))


def summarise_coverage(
    observed: np.ndarray, predicted: np.ndarray, low: np.ndarray, high: np.ndarray
) -> pd.DataFrame:
    """See `Calibration.coverage`."""
    below, above = observed < low, observed > high
    outcomes = pd.DataFrame(
        {"covered": ~(below | above), "below": below, "above": above, "width": high - low}
    )
    groupings = {
        "all": np.full(len(observed), "all"),
        "predicted": agb_bins(np.maximum(predicted, 0)),
        "observed": agb_bins(observed),
    }
    return pd.DataFrame(
        {"by": by, "group": group, "n": len(part), **part.mean()}
        for by, labels in groupings.items()
        for group, part in outcomes.groupby(labels, observed=True)
    )
