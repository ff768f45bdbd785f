"""What the biomass stages hand to tables and pages. Biomass is in Mg/ha throughout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.biomass.heads.table import HEADS
from analysis.metrics import regression_scores
from analysis.spatial.tiles import Grid

INPUTS = {
    "aef": "AEF",
    "tessera": "TESSERA",
    "aef+": "AEF+",
    "agbd": "AGBD features",
    "sentinel2": "Sentinel-2",
}
PROTOCOLS = {
    "blocks": "Held-out blocks",
    "given_split": "Given split",
    "within_region": "Within-region",
    "cross_region": "Cross-region",
    "general": "General",
    "cross_year": "Cross-year",
    "within_year": "Within-year",
    "all_years": "All years",
    "lite": "Lite",
}
REGION_PROTOCOLS = ("within_region", "cross_region", "general")
YEAR_PROTOCOLS = ("cross_year", "within_year", "all_years")
ALL_REGIONS = "all"


def model_title(features: str, head: str) -> str:
    """A model's name on every page, such as "MLP on AEF"."""
    title = HEADS[head].title if head in HEADS else head  # one made elsewhere may have any name
    return f"{title} on {INPUTS.get(features, features)}"


@dataclass(frozen=True)
class Benchmark:
    """One head on one input, scored on samples that it was not trained on.

    Attributes
    ----------
    metrics : `features, head, protocol, region, n, rmse, mae, me, r, r2`: first the row of
        `ALL_REGIONS`, then one per region. ME is predicted − observed.
    predictions : `observed, predicted, region, land_cover` (names, or missing) and, of a model
        trained here, `lon, lat, year, fold`. Past 200,000 test samples this is a seeded draw of
        that many, which `residuals` describes too; `metrics` always covers them all.
    residuals : of predicted − observed: `by` (`agb`, `region` or `land_cover`), `group` (in
        display order), `n, me, rmse` and the percentiles `p10, p25, p50, p75, p90`.
    curves : `fold, epoch, training_rmse, validation_rmse, chosen` (the epoch that was kept);
        empty for `lp`, which is solved directly.
    samples_per_s, hardware : the measured speed of prediction, and on what; NaN if made elsewhere.
    credit : who made the predictions, if not this study.
    """

    features: str
    head: str
    metrics: pd.DataFrame
    predictions: pd.DataFrame
    residuals: pd.DataFrame
    curves: pd.DataFrame
    samples_per_s: float = float("nan")
    hardware: str = ""
    credit: str = ""

    @property
    def title(self) -> str:
        return model_title(self.features, self.head) + (f" ({self.credit})" if self.credit else "")

    @property
    def overall(self) -> pd.Series:
        """The row of `metrics` that covers all regions."""
        return self.metrics.iloc[0]


@dataclass(frozen=True)
class Transfer:
    """One head on one input under the regional, the temporal or the Lite protocols.

    Attributes
    ----------
    metrics : as in `Benchmark`. The regional protocols have a row per target region and one that
        pools them; the others have only the row of `ALL_REGIONS`.
    notes : a sentence for each comparison that the samples did not allow.
    """

    metrics: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class SceneMap:
    """One biomass map, on its scene's grid.

    Attributes
    ----------
    agb, spread : (height, width) float32, NaN for nodata; `spread` is the ensemble's s.d., if any.
    credit : who made the map, if not this study.
    year : the one that its source states, else its scene's, else the one that its files tell.
    """

    title: str
    agb: np.ndarray
    spread: np.ndarray | None = None
    credit: str = ""
    year: int | None = None

    @property
    def mean_agb(self) -> float:
        return float(np.nanmean(self.agb, dtype=np.float64))


@dataclass(frozen=True)
class Scene:
    """An area's maps and imagery on one north-up grid, thinned to at most 2,048 cells a side.

    Attributes
    ----------
    imagery : (height, width, 3) uint8, stretched for display.
    footprints : the samples inside: `lon, lat`, `x, y` in the grid's CRS, `year, region,
        land_cover, observed` and `held_out`: true only for those that no model here has seen.
    at_footprints : the maps' values there at full resolution, a column per title.
    """

    name: str
    grid: Grid
    maps: list[SceneMap]
    imagery: np.ndarray | None
    footprints: pd.DataFrame
    at_footprints: pd.DataFrame

    def map(self, title: str) -> SceneMap:
        return next(one for one in self.maps if one.title == title)

    def difference(self, title: str, other_title: str) -> np.ndarray:
        """(height, width) of the first map minus the other."""
        return self.map(title).agb - self.map(other_title).agb

    def scores(self, bounds: tuple[float, float, float, float] | None = None) -> pd.DataFrame:
        """`map, n, rmse, mae, me, r, r2` on the held-out footprints that every map covers.

        `bounds` is the view: west, south, east and north in the grid's CRS.
        """
        used = self.footprints["held_out"] & self.at_footprints.notna().all(axis=1)
        if bounds:
            west, south, east, north = bounds
            used &= self.footprints["x"].between(west, east)
            used &= self.footprints["y"].between(south, north)
        observed = self.footprints["observed"][used]
        return pd.DataFrame(
            {"map": title} | regression_scores(observed, values[used])
            for title, values in self.at_footprints.items()
        )
