"""A study's answers for chosen places, and the cached stages behind them."""

from functools import cached_property
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from analysis.biomass.stages import BiomassStages
from analysis.biomes.results import BiomeMap
from analysis.biomes.settings import BiomeSettings
from analysis.biomes.stages import BiomeStages
from analysis.cache import Cache, Stage
from analysis.decisions.areas import Areas, as_areas, with_total
from analysis.decisions.ground import Ground, index_ground
from analysis.decisions.scene_maps import gather_maps
from analysis.decisions.sentences import stakes_finding
from analysis.decisions.shares import class_shares
from analysis.decisions.stakes import Stakes, weigh_stakes
from analysis.decisions.totals import CARBON_FRACTION, YearMap, biomass_totals
from analysis.decisions.transect import sample_transect
from analysis.errors import InputError
from analysis.io.dropped import join_dropped


class DecisionStages:
    """See `analysis.section.Section`.

    Attributes
    ----------
    ground : None without `[biomes]`.
    stakes, settings : None without `[biomes.stakes]`.
    """

    def __init__(
        self,
        settings: BiomeSettings | None,
        cache: Cache,
        biomes: BiomeStages | None,
        biomass: BiomassStages | None,
    ) -> None:
        self._biomes, self._biomass = biomes, biomass
        self.settings = settings.stakes if settings else None
        self.ground: Stage[Ground] | None = None
        self.stakes: Stage[Stakes] | None = None
        if biomes:
            maps = {"class_map": biomes.class_map, "biome_map": biomes.biome_map}
            self.ground = cache.stage("Indexing the map", index_ground, **maps)
            if self.settings:
                title = "Finding where the boundary matters"
                self.stakes = cache.stage(title, weigh_stakes, **maps, settings=self.settings)

    def classes_in(self, areas: Areas) -> pd.DataFrame:
        """`class_shares` of the polygons of a file or GeoDataFrame, and of their union."""
        return class_shares(with_total(as_areas(areas)), *self._biome_results())

    def biomass_in(self, areas: Areas, carbon_fraction: float = CARBON_FRACTION) -> pd.DataFrame:
        """`biomass_totals` of the same, from every scene of the study."""
        if not 0 < carbon_fraction <= 1:
            raise InputError(f"`carbon_fraction` is a share, such as {CARBON_FRACTION}.")
        return biomass_totals(with_total(as_areas(areas)), self.biomass_maps, carbon_fraction)

    def transect(self, corners: ArrayLike) -> pd.DataFrame:
        """`sample_transect` through pairs of longitude and latitude."""
        return sample_transect(corners, *self._biome_results())

    @cached_property
    def biomass_maps(self) -> list[YearMap]:
        """Every scene's maps. They are computed now, if they were not."""
        if not (self._biomass and self._biomass.mapped):
            raise InputError("The study has no [[biomass.scenes]], and so no biomass map.")
        return gather_maps(self._biomass.mapped.values())

    def stages(self) -> list[Stage]:
        return [stage for stage in (self.stakes, self.ground) if stage]

    def findings(self) -> list[str]:
        if not (self.stakes and self.settings):
            return []
        return [stakes_finding(self.stakes.result(), self.settings)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"stakes": self.stakes.result().places} if self.stakes else {}

    def dropped(self) -> pd.DataFrame:
        return join_dropped([self.stakes.result().dropped] if self.stakes else [])

    def write_maps(self, folder: Path) -> None:
        """The ranked places are a table with coordinates, so there is no map to write."""

    def _biome_results(self) -> tuple[BiomeMap, Ground]:
        if not (self._biomes and self.ground):
            raise InputError("The study has no [biomes], and so no classes.")
        return self._biomes.biome_map.result(), self.ground.result()
