"""The cached stages that compare years."""

from itertools import pairwise
from pathlib import Path

import pandas as pd

from analysis.biomass.findings import ranked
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
    return bool((study.biomes and study.biomes.embeddings.years) or _scene_years(study))


def _scene_years(study: Study) -> dict[str, int]:
    """By name, the scenes that have a year; none unless their years differ."""
    if not (biomass := study.biomass):
        return {}
    years = {}
    for scene in biomass.scenes:
        first_layers = (biomass.layer_names(name)[0] for name in biomass.mapped_inputs(scene))
        stated = [scene.year, *(scene.layers[name].year for name in first_layers)]
        if year := next(filter(None, stated), None):
            years[scene.name] = year
    return years if len(set(years.values())) > 1 else {}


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
        if biomass and (years := _scene_years(study)):
            scenes = [biomass.scenes[name] for name in years]
            self.biomass = cache.stage(
                "Comparing the scenes", compare_scenes, scenes=scenes, years=list(years.values())
            )
            self._stages.append(self.biomass)

    def stages(self) -> list[Stage]:
        return self._stages

    def needs(self) -> list[Stage]:
        """What `biomes` and `biomass_changes()` rest on."""
        needed: list[Stage] = [self.biomes] if self.biomes else []
        return needed + ([*self._benchmarks, self.biomass] if self.biomass else [])

    def biomass_changes(self) -> list[BiomassChange]:
        """Each ground's maps, those of the model with the least held-out error first."""
        if not self.biomass:
            return []
        scored = ranked([stage.result() for stage in self._benchmarks])
        ranks = {one.title: rank for rank, one in enumerate(scored)}
        return sorted(self.biomass.result(), key=lambda one: ranks.get(one.title, len(ranks)))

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
