"""Saturation: how a map or a model reads where the observed biomass is highest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

DENSEST_SHARE = 0.1
FEWEST_DENSE = 5


class Saturation(NamedTuple):
    """The mean error, predicted − observed, where at least `from_agb` is observed. In Mg/ha."""

    from_agb: float
    bias: float

    def where(self, noun: str) -> str:
        """The start of a sentence about such places, called `noun` in the singular."""
        return f"In the tenth of {noun}s with most biomass (from {self.from_agb:.0f} Mg/ha)"


def saturation(observed: ArrayLike, predicted: ArrayLike) -> Saturation | None:
    """Of the tenth of the pairs with most observed biomass; None if that is fewer than five."""
    observed, predicted = np.asarray(observed, float), np.asarray(predicted, float)
    if len(observed) * DENSEST_SHARE < FEWEST_DENSE:
        return None
    from_agb = np.quantile(observed, 1 - DENSEST_SHARE)
    return Saturation(float(from_agb), float((predicted - observed)[observed >= from_agb].mean()))


def reads(error: float, decimals: int = 0) -> str:
    """A mean error in words, such as "reads 85 Mg/ha low"."""
    return f"reads {abs(error):.{decimals}f} Mg/ha {'low' if error < 0 else 'high'}"
