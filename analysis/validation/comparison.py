"""Reference cells beside every map's value: what the scores and the page are computed from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.io.biomass.reference import Reference
from analysis.io.dropped import dropped_rows, join_dropped, nothing_left
from analysis.validation.settings import SubsetSettings

ALL = "all"


@dataclass(frozen=True)
class Comparison:
    """The n cells that passed the filters and that at least one map covers.

    Attributes
    ----------
    cells : as in `Reference`, and `training_km`, the true distance to a training region, or NaN.
    values : (n, maps) in Mg/ha, NaN where a map covers too little of the cell.
    coverage, years : (n, maps) the covered fraction and the map's year, NaN where not known.
    subsets : (n, subsets) bool, starting with `ALL`.
    titles, subset_titles : the names to show, by column.
    dropped : every row that is not scored, those that only some maps cover included.
    """

    cells: pd.DataFrame
    values: pd.DataFrame
    coverage: pd.DataFrame
    years: pd.DataFrame
    subsets: pd.DataFrame
    titles: dict[str, str]
    subset_titles: dict[str, str]
    cell_degrees: float
    dropped: pd.DataFrame

    @property
    def noun(self) -> str:
        """What a row is."""
        return "cell" if self.cell_degrees else "plot"

    @cached_property
    def errors(self) -> pd.DataFrame:
        """(n, maps) of map − reference."""
        return self.values.sub(self.cells["agb"], axis=0)

    def shared_rows(self, maps: Sequence[str], subset: str = ALL) -> np.ndarray:
        """The positions of the cells of `subset` in which each of `maps` has a value."""
        return np.flatnonzero(self.values[list(maps)].notna().all(axis=1) & self.subsets[subset])

    def narrow(
        self, rows: np.ndarray, ranges: Mapping[str, tuple[float, float]], biome: str = ""
    ) -> np.ndarray:
        """Those of `rows` within the inclusive `ranges` of columns of `cells`, and in `biome`."""
        cells = self.cells.iloc[rows]
        kept = (cells["biome"] == biome) | (not biome)
        for column, (low, high) in ranges.items():
            kept &= cells[column].between(low, high)
        return rows[kept]

    def at(self, row: int) -> pd.DataFrame:
        """One cell, a row per map: `title, agb, error` (map − reference), `coverage, year`."""
        parts = {
            "agb": self.values,
            "error": self.errors,
            "coverage": self.coverage,
            "year": self.years,
        }
        return pd.DataFrame(
            {"title": pd.Series(self.titles)} | {key: part.iloc[row] for key, part in parts.items()}
        )

    def table(self) -> pd.DataFrame:
        """A row per cell: its reference, each map's `agb_`, `coverage_` and `year_`, subsets."""
        parts = {"agb_": self.values, "coverage_": self.coverage, "year_": self.years}
        parts["in_"] = self.subsets.drop(columns=ALL)
        columns = [frame.add_prefix(prefix) for prefix, frame in parts.items()]
        return pd.concat([self.cells, *columns], axis=1).dropna(axis=1, how="all")


def compare_maps(
    reference: Reference,
    maps: dict[str, pd.DataFrame | str],
    titles: dict[str, str],
    min_coverage: float,
    distances: pd.DataFrame | None,
    subsets: dict[str, SubsetSettings],
) -> Comparison:
    """Join the maps, each given by `average_map` or as the name of a reference column."""
    means = {
        name: pd.DataFrame({"agb": reference.values[one]}) if isinstance(one, str) else one
        for name, one in maps.items()
    }
    values, coverage, years = (
        pd.DataFrame(
            {name: one.get(column, np.nan) for name, one in means.items()}, reference.cells.index
        )
        for column in ("agb", "coverage", "year")
    )
    partly = values.notna() & (coverage.round(4) < min_coverage)
    values = values.mask(partly)

    ledgers, scored = [reference.dropped], np.ones(len(values), bool)
    for name, title in titles.items():
        lacking = values[name].isna().to_numpy()
        reasons = np.where(
            partly[name], f"less than {min_coverage:.0%} covered by {title}", f"no value in {title}"
        )
        ledger = dropped_rows(reference.cells["source"], reference.cells["row"], reasons)
        if lacking.all():
            raise nothing_left(reference.name, join_dropped([reference.dropped, ledger]))
        ledgers.append(ledger[scored & lacking])
        scored &= ~lacking

    cells = reference.cells.assign(training_km=np.nan if distances is None else distances["true"])
    members = pd.DataFrame({ALL: True}, cells.index)
    if distances is not None:
        for name, subset in subsets.items():
            members[name] = distances[subset.distance] <= subset.within_km
    covered = values.notna().any(axis=1)
    cells, values, coverage, years, members = (
        frame[covered].reset_index(drop=True) for frame in (cells, values, coverage, years, members)
    )
    subset_titles = {ALL: "All"} | {name: one.label or name for name, one in subsets.items()}
    return Comparison(
        cells,
        values,
        coverage,
        years,
        members,
        titles,
        subset_titles,
        reference.cell_degrees,
        join_dropped(ledgers),
    )
