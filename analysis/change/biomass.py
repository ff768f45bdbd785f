"""One model's biomass maps of the same ground in several years."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from rasterio.warp import Resampling, reproject

from analysis.biomass.results import Scene
from analysis.spatial.grids import degree_bounds, pixel_areas_km2
from analysis.spatial.tiles import Grid

LARGE_CHANGE = 50  # Mg/ha
SAME_GROUND = 0.5  # of the smaller scene


@dataclass(frozen=True)
class BiomassChange:
    """The maps of one `title` on one grid.

    Attributes
    ----------
    name : that of the first of its scenes in the study.
    agb : by ascending year, (height, width) Mg/ha; NaN where any year has no value.
    cell_ha : (height, width) the area of each cell.
    credit : who made the maps, if not this study.
    """

    name: str
    title: str
    grid: Grid
    agb: dict[int, np.ndarray]
    cell_ha: np.ndarray
    credit: str

    @property
    def years(self) -> list[int]:
        return list(self.agb)

    def difference(self, since: int, year: int) -> np.ndarray:
        return self.agb[year] - self.agb[since]

    def summary(self, since: int, year: int) -> pd.Series:
        """`area_ha`, its mean AGB `before` and `after`, and their difference, `change`.

        `lost` and `gained` are the shares of the area that changed by more than `LARGE_CHANGE`.
        """
        known, area_ha, rise = self._known(since, year)
        cells = {
            "before": self.agb[since][known],
            "after": self.agb[year][known],
            "change": rise,
            "lost": rise < -LARGE_CHANGE,
            "gained": rise > LARGE_CHANGE,
        }
        means = {name: np.average(values, weights=area_ha) for name, values in cells.items()}
        return pd.Series({"area_ha": area_ha.sum()} | means)

    def histogram(self, since: int, year: int, end: float) -> pd.DataFrame:
        """`area_ha` by bins of change, `low` to `high`. The outer ones hold all beyond ±`end`."""
        _, area_ha, rise = self._known(since, year)
        areas, edges = np.histogram(rise.clip(-end, end), 40, (-end, end), weights=area_ha)
        return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "area_ha": areas})

    def _known(self, since: int, year: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rise = self.difference(since, year)
        known = ~np.isnan(rise)
        return known, self.cell_ha[known].astype(float), rise[known]


def compare_scenes(scenes: list[Scene]) -> list[BiomassChange]:
    """Group the scenes by their ground, and gather each map that a group has in several years."""
    grounds: list[list[Scene]] = []
    for scene in filter(_dated_maps, scenes):
        for ground in grounds:
            is_new = _dated_maps(scene).isdisjoint(_dated_maps(*ground))
            if is_new and _overlap(scene, ground[0]) >= SAME_GROUND:
                ground.append(scene)
                break
        else:
            grounds.append([scene])
    return [change for ground in grounds for change in _changes(ground)]


def _dated_maps(*scenes: Scene) -> set[tuple[str, int]]:
    return {(one.title, one.year) for scene in scenes for one in scene.maps if one.year}


def _overlap(*scenes: Scene) -> float:
    boxes = shapely.box(*np.transpose([degree_bounds(one.grid) for one in scenes]))
    return float(shapely.intersection_all(boxes).area / shapely.area(boxes).min())


def _changes(ground: list[Scene]) -> list[BiomassChange]:
    first = ground[0]
    grid, changes = first.grid, []
    cell_ha = 100 * pixel_areas_km2(grid).astype(np.float32)
    credits = {one.title: one.credit for scene in ground for one in scene.maps}
    for title, credit in credits.items():
        agb = {
            one.year: _onto(grid, one.agb, scene.grid)
            for scene in ground
            for one in scene.maps
            if one.title == title and one.year
        }
        unknown = np.isnan(sum(agb.values()))
        if len(agb) > 1 and not unknown.all():
            agb = {year: np.where(unknown, np.nan, agb[year]) for year in sorted(agb)}
            changes.append(BiomassChange(first.name, title, grid, agb, cell_ha, credit))
    return changes


def _onto(grid: Grid, values: np.ndarray, own_grid: Grid) -> np.ndarray:
    if grid == own_grid:
        return values
    mean, at_centre = (
        reproject(
            values,
            np.full((grid.height, grid.width), np.nan, np.float32),
            src_transform=Affine(*own_grid.transform),
            src_crs=own_grid.crs,
            src_nodata=np.nan,
            dst_transform=Affine(*grid.transform),
            dst_crs=grid.crs,
            resampling=resampling,
        )[0]
        for resampling in (Resampling.average, Resampling.nearest)
    )
    return np.where(np.isnan(at_centre), np.nan, mean)  # a mean also fills cells that only touch
