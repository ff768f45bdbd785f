"""The cached stages that compare years."""

from itertools import pairwise
from pathlib import Path

import pandas as pd

from analysis.biomass.scene_stages import rank_maps
from analysis.biomass.stages import BiomassStages
from analysis.biomes.stages import BiomeStages
from analysis.cache import Cache, Stage
from analysis.change import findings
from analysis.change.biomass import BiomassChange, compare_scenes
from analysis.change.biomes import BiomeChange, gather_years
from analysis.change.years import map_year
from analysis.io.dropped import join_dropped
from analysis.study import Study


def has_years(study: Study) -> bool:
    """Whether a study has embeddings, or biomass scenes, of several years."""
    return bool((study.biomes and study.biomes.embeddings.years) or _scenes_have_years(study))


def _scenes_have_years(study: Study) -> bool:
    if not (biomass := study.biomass):
        return False
    years = {biomass.scene_year(scene) for scene in biomass.scenes}
    by_map = {
        (title, source.year or biomass.scene_year(scene))
        for scene in biomass.scenes
        for title, source in scene.maps.items()
    }
    titles = [title for title, year in by_map if year]
    return len(years - {None}) > 1 or len(set(titles)) < len(titles)


class ChangeStages:
    """See `analysis.section.Section`. `biomes` or `biomass` is None if it has one year only."""

    def __init__(
        self,
        study: Study,
        biomes: BiomeStages | None,
        biomass: BiomassStages | None,
        cache: Cache,
        device: str,
    ) -> None:
        self.biomes: Stage[BiomeChange] | None = None
        self.biomass: Stage[list[BiomassChange]] | None = None
        self._stages: list[Stage] = []
        self._benchmarks = biomass.benchmarks if biomass else []
        self._scenes = list(biomass.mapped.values()) if biomass else []
        if biomes and study.biomes and (sources := study.biomes.embeddings.years):
            own = study.biomes.embeddings.without_years
            fitted = next((year for year, source in sources.items() if source == own), None)
            shared = {"biome_map": biomes.biome_map}
            maps = {
                year: cache.stage(
                    f"Mapping {year}", map_year, year=year, source=source, device=device, **shared
                )
                for year, source in sources.items()
                if year != fitted
            }
            self.biomes = cache.stage(
                "Comparing the years", gather_years, maps=maps, fitted=fitted, **shared
            )
            self._stages += [*maps.values(), self.biomes]
        if biomass and _scenes_have_years(study):
            scenes = list(biomass.scenes.values())
            self.biomass = cache.stage("Comparing the scenes", compare_scenes, scenes=scenes)
            self._stages.append(self.biomass)

    def stages(self) -> list[Stage]:
        return self._stages

    def needs(self) -> list[Stage]:
        """What `biomes` and `biomass_changes()` rest on."""
        needed: list[Stage] = [self.biomes] if self.biomes else []
        scenes = [one.scene for one in self._scenes]
        return needed + ([*self._benchmarks, *scenes, self.biomass] if self.biomass else [])

    def biomass_changes(self) -> list[BiomassChange]:
        """Each ground's maps, the best first; see `rank_maps`."""
        if not self.biomass:
            return []
        best_first = rank_maps(self._scenes)
        return sorted(self.biomass.result(), key=lambda one: best_first.index(one.title))

    def findings(self) -> list[str]:
        sentences = []
        if self.biomes:
            change = self.biomes.result()
            sentences.append(findings.biome_change_finding(change, *_ends(change.years)))
        sentences += [
            f"{findings.biomass_change_finding(one, *_ends(one.years))[:-1]} ({one.title})."
            for one in self.biomass_changes()[:1]
        ]
        return sentences

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {}
        if self.biomes:
            change = self.biomes.result()
            pairs = _pairs(change.years)
            steps = {
                pair: {
                    "changed": change.share(change.changed(*pair)),
                    "lasted": change.share(change.lasted(*pair)) if change.can_last else None,
                    "moved": change.share(change.moved(*pair)),
                }
                for pair in pairs
            }
            transitions = pd.concat({pair: change.transitions(*pair) for pair in pairs})
            tables = {
                "change_areas": change.areas,
                "change_steps": _with_years(pd.DataFrame(steps).T),
                "change_transitions": _with_years(transitions.droplevel(-1)),
            }
        if rows := [
            {"scene": one.name, "map": one.title, "from_year": since, "to_year": year}
            | one.summary(since, year).to_dict()
            for one in self.biomass_changes()
            for since, year in _pairs(one.years)
        ]:
            tables["change_biomass"] = pd.DataFrame(rows)
        return tables

    def dropped(self) -> pd.DataFrame:
        return join_dropped([self.biomes.result().dropped] if self.biomes else [])

    def write_maps(self, folder: Path) -> None:
        """None: a map of change is of two years, which the Change page lets one choose."""


def _ends(years: list[int]) -> tuple[int, int]:
    return years[0], years[-1]


def _pairs(years: list[int]) -> list[tuple[int, int]]:
    """Successive years, then the first and the last."""
    return list(dict.fromkeys([*pairwise(years), _ends(years)]))


def _with_years(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis(["from_year", "to_year"]).reset_index()
