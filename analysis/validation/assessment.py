"""All that is said of some maps on some cells, in tables and in plain sentences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.validation.comparison import Comparison
from analysis.validation.scores import binned_means, rmse_differences, score_maps

DENSEST_SHARE = 0.1
FEWEST_DENSE = 5


class Assessment:
    """The scores of `maps` at the positions `rows` of a comparison, which they must all cover.

    Attributes
    ----------
    scores, bins, differences : see `analysis.validation.scores`.
    """

    def __init__(
        self, comparison: Comparison, maps: Sequence[str], rows: np.ndarray, seed: int = 0
    ) -> None:
        self.comparison, self.maps, self.rows, self.seed = comparison, list(maps), rows, seed
        self.observed = comparison.cells["agb"].to_numpy()[rows]
        self.predicted = comparison.values[self.maps].iloc[rows]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score_maps(self.observed, self.predicted)

    @cached_property
    def bins(self) -> pd.DataFrame:
        return binned_means(self.observed, self.predicted)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return rmse_differences(self.observed, self.predicted, self.seed)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """(rows, maps) of map − reference."""
        return self.predicted.sub(self.observed, axis=0)

    def finding(self) -> str:
        """How close the one map is, or whether the best map is clearly closer than the next."""
        titles, noun = self.comparison.titles, self.comparison.noun
        if not len(self.rows):
            return f"No reference {noun} is selected."
        where = f"On {len(self.rows):,} reference {noun}{'s' * (len(self.rows) > 1)}"
        best, *others = self.scores.sort_values("rmse", kind="stable").itertuples()
        if not others:
            bias = f"{abs(best.me):.1f} Mg/ha {'low' if best.me < 0 else 'high'}"
            fit = f" (R² {_minus(f'{best.r2:.2f}')})" if np.isfinite(best.r2) else ""
            return (
                f"{where}, {titles[best.map]} has an RMSE of {best.rmse:.1f} Mg/ha{fit} "
                f"and reads {bias} on average."
            )
        first, second = titles[best.map], titles[others[0].map]
        figures = f"RMSE {best.rmse:.1f} against {others[0].rmse:.1f} Mg/ha"
        in_pair = self.differences[["map", "other"]].isin([best.map, others[0].map]).all(axis=1)
        low, high = self.differences.loc[in_pair, ["low", "high"]].iloc[0]
        if np.isnan(low):
            return f"{where}, too few to rank them, {first} and {second} have {figures}."
        lead = f" lead the {len(self.maps)} maps and" * (len(others) > 1)
        if low <= 0 <= high:
            return f"{where}, {first} and {second}{lead} are tied: {figures} is within chance."
        rest = ", the next best" * (len(others) > 1)
        return f"{where}, {first} is more accurate than {second}{rest}: {figures}."

    def saturation(self) -> str:
        """How the maps read where the reference is highest; "" if too few cells are there."""
        if len(self.rows) * DENSEST_SHARE < FEWEST_DENSE:
            return ""
        threshold = np.quantile(self.observed, 1 - DENSEST_SHARE)
        readings = [
            f"{self.comparison.titles[str(name)]} reads {abs(error):.0f} Mg/ha "
            + ("low" if error < 0 else "high")
            for name, error in self.errors[self.observed >= threshold].mean().items()
        ]
        listed = " and ".join(filter(None, [", ".join(readings[:-1]), readings[-1]]))
        noun = self.comparison.noun
        return f"In the densest tenth of {noun}s, from {threshold:.0f} Mg/ha up, {listed}."


def _minus(number: str) -> str:
    return number.replace("-", "−")
