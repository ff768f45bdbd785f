"""All that is said of some maps on some cells, in tables and in plain sentences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.saturation import reads, saturation
from analysis.validation.comparison import Comparison
from analysis.validation.scores import binned_means, rmse_differences, score_maps
from analysis.words import counted, joined, number_text

DISTANT_YEARS = 3
MOST_NAMED = 4  # maps in one sentence
SLIGHT_RATIO = 0.97  # of two RMSEs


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

    def exceeds(self, agb: float) -> bool:
        """Whether the reference or any map goes above `agb`."""
        return bool((self.observed > agb).any() or (self.predicted > agb).any(axis=None))

    def finding(self) -> str:
        """How close the one map is, or whether the best map is clearly closer than the next."""
        titles, noun = self.comparison.titles, self.comparison.noun
        if not len(self.rows):
            if len(self.comparison.shared_rows(self.maps)):
                return f"No reference {noun} passes these filters."
            return f"These maps share no reference {noun}, so they can only be scored apart."
        where = f"On {counted(len(self.rows), f'reference {noun}')}"
        best, *others = self.ranking.itertuples()
        if not others:
            fit = f" (R² {number_text(best.r2, '.2f')})" if np.isfinite(best.r2) else ""
            return (
                f"{where}, {titles[best.map]} has an RMSE of {best.rmse:.1f} Mg/ha{fit} "
                f"and {reads(best.me, 1)} on average."
            )
        first, second = titles[best.map], titles[others[0].map]
        figures = f"RMSE {best.rmse:.1f} against {others[0].rmse:.1f} Mg/ha"
        low, high = self.leading_pair()[["low", "high"]]
        if np.isnan(low):
            verdict = f"too few to rank them, {first} and {second} have {figures}"
        elif low <= 0 <= high:
            place = " for first place" * (len(others) > 1)
            verdict = f"{first} and {second} are tied{place}: {figures} is within chance"
        else:
            place = ", the next best" * (len(others) > 1)
            degree = "slightly " * (best.rmse > SLIGHT_RATIO * others[0].rmse)
            verdict = f"{first} is {degree}more accurate than {second}{place}: {figures}"
        rest = [f"{titles[one.map]} ({one.rmse:.1f})" for one in others[1:]]
        behind = f" Behind them: {joined(rest)}." if rest and len(self.maps) <= MOST_NAMED else ""
        return f"{where}, {verdict}.{behind}"

    def interval(self) -> str:
        """The RMSE difference between the two best maps; "" without two, or with too few cells."""
        if len(self.maps) < 2 or np.isnan((pair := self.leading_pair())["low"]):
            return ""
        one, other = (self.comparison.titles[pair[key]] for key in ("map", "other"))
        difference, low, high = (
            number_text(pair[key], "+.1f") for key in ("difference", "low", "high")
        )
        return (
            f"The RMSE of {one} minus that of {other} is {difference} Mg/ha "
            f"(95% paired bootstrap interval {low} to {high})."
        )

    def saturation(self) -> str:
        """How the maps read where the reference is highest; "" if too few cells are there."""
        found = {name: saturation(self.observed, self.predicted[name]) for name in self.maps}
        titles = self.comparison.titles
        readings = [f"{titles[name]} {reads(one.bias)}" for name, one in found.items() if one]
        first = found[self.maps[0]]
        return f"{first.where(self.comparison.noun)}, {joined(readings)}." if first else ""

    def year_gap(self) -> str:
        """Which maps are of another time than their cells; "" if none is known to be."""
        comparison = self.comparison
        gaps = comparison.years[self.maps].sub(comparison.cells["year"], axis=0).abs()
        counts = (gaps.iloc[self.rows] > DISTANT_YEARS).sum()
        parts = [
            f"{comparison.titles[name]} at {counts[name]:,}" for name in self.maps if counts[name]
        ]
        lead = f"Map and reference lie more than {DISTANT_YEARS} years apart for"
        return f"{lead} {joined(parts)} of these {comparison.noun}s." if parts else ""

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """`scores`, from the least RMSE up."""
        return self.scores.sort_values("rmse", kind="stable")

    def leading_pair(self) -> pd.Series:
        """The row of `differences` of the two best maps."""
        leaders = self.ranking["map"].tolist()[:2]
        is_theirs = self.differences[["map", "other"]].isin(leaders).all(axis=1)
        return self.differences[is_theirs].iloc[0]
