"""The cached stages of `[validation]`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import pandas as pd

from analysis.biomass.stages import BiomassStages
from analysis.cache import Cache, Stage
from analysis.errors import InputError
from analysis.files import replacing
from analysis.io.biomass.agb_maps import AgbMap, AgbMapSource
from analysis.io.biomass.reference import read_reference
from analysis.io.dropped import join_dropped
from analysis.io.rasters import Raster, open_raster
from analysis.io.regions import Regions, read_regions
from analysis.spatial.zonal import cell_squares
from analysis.validation.assessment import Assessment
from analysis.validation.cell_means import ScenePaths, average_map, open_years
from analysis.validation.chips import Chips, cut_chips
from analysis.validation.comparison import ALL, compare_maps
from analysis.validation.filters import filter_cells, training_distances
from analysis.validation.settings import (
    ColumnMap,
    FoldModelMap,
    ModelMap,
    RasterMap,
    ValidationSettings,
)


class ValidationStages:
    """See `analysis.section.Section`. The stage `comparison` is all that a page needs."""

    def __init__(
        self, settings: ValidationSettings, cache: Cache, biomass: BiomassStages | None
    ) -> None:
        self.settings = settings
        self._files: dict[str, AgbMapSource | Stage[ScenePaths]] = {}
        self._own: set[str] = set()
        columns, trained_at = {}, []
        titles = {name: one.label or name for name, one in settings.maps.items()}
        for name, one in settings.maps.items():
            if isinstance(one, ColumnMap):
                columns[name] = one.column
                continue
            if isinstance(one, RasterMap):
                self._files[name] = one.model_copy(update={"label": None})
            if head := one.head if isinstance(one, ModelMap) else one.trained_as:
                if biomass is None:
                    raise InputError(f"validation.maps.{name} needs a [biomass] section.")
                self._own.add(name)
                of_fold_model = isinstance(one, ModelMap | FoldModelMap)
                trained_at.append(biomass.training_places(head, of_fold_model))
                if isinstance(one, ModelMap):
                    self._files[name] = biomass.predicted_rasters(head)
                    titles[name] += biomass.caveat(head)

        self.reference = cache.stage(
            "Reading the reference",
            read_reference,
            source=settings.reference,
            values=list(columns.values()),
            flags=list(settings.filters.exclude),
        )
        self.kept = cache.stage(
            "Filtering the reference",
            filter_cells,
            reference=self.reference,
            filters=settings.filters,
            trained_at=trained_at,
        )
        self.means = {
            name: cache.stage(
                f"Averaging {titles[name]}", average_map, reference=self.kept, files=files
            )
            for name, files in self._files.items()
        }
        self.regions: Stage[Regions] | None = None
        self.distances: Stage[pd.DataFrame] | None = None
        if settings.training_regions:
            self.regions = cache.stage(
                "Reading the training regions", read_regions, source=settings.training_regions
            )
            self.distances = cache.stage(
                "Measuring distances to training regions",
                training_distances,
                reference=self.kept,
                regions=self.regions,
            )
        self.comparison = cache.stage(
            "Comparing the maps",
            compare_maps,
            reference=self.kept,
            maps={name: self.means.get(name) or columns[name] for name in titles},
            titles=titles,
            min_coverage=settings.filters.min_coverage,
            distances=self.distances,
            subsets=settings.subsets,
        )

    def stages(self) -> list[Stage]:
        stages = [self.reference, self.regions, self.kept, self.distances, *self.means.values()]
        return [stage for stage in [*stages, self.comparison] if isinstance(stage, Stage)]

    def assess(self, subset: str = ALL) -> Assessment:
        """Every map, on the cells of `subset` that they all cover."""
        comparison = self.comparison.result()
        maps = list(comparison.titles)
        rows = comparison.shared_rows(maps, subset)
        return Assessment(comparison, maps, rows, self.settings.seed)

    def origin(self, maps: Sequence[str]) -> str:
        """Which of these maps come from no model of the study; "" if all do."""
        titles = self.comparison.result().titles
        made = ", ".join(titles[name] for name in maps if name not in self._own)
        return f"Made elsewhere, and only scored by Ecotone: {made}." if made else ""

    def findings(self) -> list[str]:
        assessment = self.assess()
        remarks = [assessment.saturation(), assessment.year_gap()]
        return [assessment.finding(), *filter(None, remarks)]

    def tables(self) -> dict[str, pd.DataFrame]:
        assessments = {subset: self.assess(subset) for subset in self.comparison.result().subsets}

        def by_subset(table: str) -> pd.DataFrame:
            parts = {subset: getattr(one, table) for subset, one in assessments.items()}
            return pd.concat(parts, names=["subset"]).reset_index("subset").reset_index(drop=True)

        return {
            "validation_metrics": by_subset("scores"),
            "validation_bins": by_subset("bins"),
            "validation_differences": by_subset("differences"),
            "validation_cells": self.comparison.result().table(),
        }

    def dropped(self) -> pd.DataFrame:
        readers = filter(None, [self.comparison, self.regions])
        return join_dropped(stage.result().dropped for stage in readers)

    def write_maps(self, folder: Path) -> None:
        comparison = self.comparison.result()
        lon, lat = comparison.cells[["lon", "lat"]].to_numpy().T
        side = comparison.cell_degrees
        shapes = cell_squares(lon, lat, side) if side else gpd.points_from_xy(lon, lat)
        with replacing(folder / "validation_cells.parquet") as scratch:
            gpd.GeoDataFrame(comparison.table(), geometry=shapes, crs=4326).to_parquet(scratch)

    def chips(self, row: int) -> Chips:
        """The rasters at the cell in that position of the comparison, each of the year scored."""
        comparison = self.comparison.result()
        cell, years = comparison.cells.iloc[row], comparison.years.iloc[row]
        maps = {
            name: agb_map
            for name, by_year in self._opened.items()
            if (agb_map := by_year.get(years[name]) or by_year.get(None))
        }
        side = comparison.cell_degrees
        return cut_chips(cell["lon"], cell["lat"], side, cell["agb"], maps, self._imagery)

    @cached_property
    def _opened(self) -> dict[str, dict[int | None, AgbMap]]:
        return {
            name: open_years(files.result() if isinstance(files, Stage) else files)
            for name, files in self._files.items()
        }

    @cached_property
    def _imagery(self) -> Raster | None:
        return open_raster(self.settings.imagery.files()) if self.settings.imagery else None
