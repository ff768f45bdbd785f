"""How the class probabilities change through the years, and how much of that is noise."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import comb

from analysis.biomes.results import BiomeMap
from analysis.change.years import YearProbabilities
from analysis.errors import InputError
from analysis.io.dropped import join_dropped

SETTLED_YEARS = 2  # on each side of a lasting change


@dataclass(frozen=True)
class BiomeChange:
    """One probe's view of the biome map's n tiles in each year. Shares are of the area.

    Attributes
    ----------
    fitted_year : that of the probe's own embeddings, if it is among the years.
    probabilities, labels : by ascending year, (n, K) float32 and the (n,) likeliest class.
    area_km2 : (n,) 0 for a tile that any year lacks, so that all years describe the same ground.
    changed_in : (n,) the first year of a tile's new label if the change lasted, else 0. It lasted
        if the label changed just once, with `SETTLED_YEARS` or more on each side.
    lasting_by_chance : the share that would last if each tile's years were shuffled.
    areas : `year, class, area_km2` (where it is likeliest) and `expected_km2` (by probability).
    agreement : by year, the share whose label is the class map's.
    """

    classes: list[str]
    fitted_year: int | None
    probabilities: dict[int, np.ndarray]
    labels: dict[int, np.ndarray]
    area_km2: np.ndarray
    changed_in: np.ndarray
    lasting_by_chance: float
    areas: pd.DataFrame
    agreement: dict[int, float]
    dropped: pd.DataFrame

    @property
    def years(self) -> list[int]:
        return list(self.labels)

    @property
    def can_last(self) -> bool:
        """Whether there are enough years to tell lasting change from noise."""
        return len(self.years) >= 2 * SETTLED_YEARS

    @property
    def usual_step(self) -> float:
        """The median share whose label differs between successive years."""
        return float(np.median([self.share(self.changed(*pair)) for pair in pairwise(self.years)]))

    def share(self, values: np.ndarray) -> float:
        """The mean of (n,) values by area."""
        return float(np.nansum(values * self.area_km2) / self.area_km2.sum())

    def difference(self, since: int, year: int, position: int) -> np.ndarray:
        """(n,) the rise in one class's probability; NaN for a tile that any year lacks."""
        rise = self.probabilities[year][:, position] - self.probabilities[since][:, position]
        return np.where(self.area_km2 > 0, rise, np.nan)

    def moved(self, since: int, year: int) -> np.ndarray:
        """(n,) the probability that went to other classes, from 0 to 1: `½ Σ |Δp|`."""
        steps = self.probabilities[year] - self.probabilities[since]
        return np.where(self.area_km2 > 0, np.abs(steps, out=steps).sum(axis=1) / 2, np.nan)

    def changed(self, since: int, year: int) -> np.ndarray:
        """(n,) whether the label differs."""
        return (self.labels[since] != self.labels[year]) & (self.area_km2 > 0)

    def lasted(self, since: int, year: int) -> np.ndarray:
        """(n,) whether the label differs through a lasting change."""
        return self.changed(since, year) & (self.changed_in > 0)

    def transitions(self, since: int, year: int) -> pd.DataFrame:
        """`from_class, to_class, area_km2` and the `lasting_km2` within it, largest first."""
        changed = self.changed(since, year)
        area_km2 = self.area_km2[changed]
        lasting_km2 = area_km2 * (self.changed_in[changed] > 0) if self.can_last else np.nan
        ends = {
            name: pd.Categorical.from_codes(self.labels[one][changed], self.classes)
            for name, one in (("from_class", since), ("to_class", year))
        }
        tiles = pd.DataFrame(ends | {"area_km2": area_km2, "lasting_km2": lasting_km2})
        sums = tiles.groupby(list(ends), as_index=False, observed=True).sum(min_count=1)
        return sums.sort_values("area_km2", ascending=False, ignore_index=True)

    def class_changes(self, since: int, year: int) -> pd.DataFrame:
        """Largest change first: `class, before_km2, after_km2, change_km2`, and two measures of it.

        `lasting_km2` is the net change from lasting ones, and `usual_km2` the median size of the
        class's change between successive years.
        """
        areas = self.areas.pivot(index="class", columns="year", values="area_km2")
        table = pd.DataFrame({"before_km2": areas[since], "after_km2": areas[year]})
        table["change_km2"] = areas[year] - areas[since]
        lasting_km2, count = self.area_km2 * self.lasted(since, year), len(self.classes)
        lost, won = (np.bincount(self.labels[one], lasting_km2, count) for one in (since, year))
        table["lasting_km2"] = pd.Series(won - lost, self.classes)
        table["usual_km2"] = areas.diff(axis=1).abs().median(axis=1)
        if not self.can_last:
            table[["lasting_km2", "usual_km2"]] = np.nan
        return table.sort_values("change_km2", key=abs, ascending=False).reset_index()

    def tile_table(self, since: int, year: int) -> pd.DataFrame:
        """A row per tile: both labels, `moved`, `changed_in` and each class's `rise_`."""
        table = pd.DataFrame(
            {
                f"label_{one}": pd.Categorical.from_codes(self.labels[one], self.classes)
                for one in (since, year)
            }
        )
        table["moved"] = self.moved(since, year)
        table["changed_in"] = np.where(self.changed_in > 0, self.changed_in, np.nan)
        for position, name in enumerate(self.classes):
            table[f"rise_{name}"] = self.difference(since, year, position)
        return table


def gather_years(
    biome_map: BiomeMap, maps: dict[int, YearProbabilities], fitted: int | None
) -> BiomeChange:
    """Compare the `maps` of other years and, as the year `fitted`, the biome map itself."""
    by_year = {year: one.probabilities for year, one in maps.items()}
    by_year = dict(
        sorted((by_year | ({fitted: biome_map.probabilities} if fitted else {})).items())
    )
    in_all = np.all([~np.isnan(one[:, 0]) for one in by_year.values()], axis=0)
    if not in_all.any():
        raise InputError("No tile has an embedding in every one of `years`; leave some years out.")
    area_km2 = biome_map.counted_km2 * in_all
    labels = np.array([one.argmax(axis=1) for one in by_year.values()], dtype=np.int16)
    first_new, chance = lasting_changes(labels)
    areas = [
        {
            "year": year,
            "class": name,
            "area_km2": area_km2[label == position].sum(),
            "expected_km2": np.nansum(area_km2 * probabilities[:, position]),
        }
        for (year, probabilities), label in zip(by_year.items(), labels, strict=True)
        for position, name in enumerate(biome_map.classes)
    ]
    return BiomeChange(
        classes=biome_map.classes,
        fitted_year=fitted,
        probabilities=by_year,
        labels=dict(zip(by_year, labels, strict=True)),
        area_km2=area_km2,
        changed_in=np.array(list(by_year))[first_new] * (first_new > 0) * in_all,
        lasting_by_chance=float(np.average(chance, weights=area_km2)),
        areas=pd.DataFrame(areas),
        agreement={
            year: float(np.average(label == biome_map.map_label, weights=area_km2))
            for year, label in zip(by_year, labels, strict=True)
        },
        dropped=join_dropped(one.dropped for one in maps.values()),
    )


def lasting_changes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (years, n) labels: the row at which each changed for good, else 0; and the chance of that.

    The chance is exact for years in random order: of the ways to arrange two labels, two have a
    single change.
    """
    years, is_first = len(labels), labels == labels[0]
    firsts = is_first.sum(axis=0)
    second = np.take_along_axis(labels, is_first.argmin(axis=0)[None], axis=0)
    could_last = (is_first | (labels == second)).all(axis=0)
    could_last &= (firsts >= SETTLED_YEARS) & (years - firsts >= SETTLED_YEARS)
    changed_once = (labels[1:] != labels[:-1]).sum(axis=0) == 1
    return firsts * (could_last & changed_once), could_last * 2 / comb(years, firsts)
