"""From a study to its results, one cached stage at a time."""

from pathlib import Path

import pandas as pd

from analysis.biomass.stages import BiomassStages
from analysis.biomes.stages import BiomeStages
from analysis.cache import Cache, Stage
from analysis.change.stages import ChangeStages, has_years
from analysis.decisions.stages import DecisionStages
from analysis.examples.catalogue import load_study
from analysis.io.dropped import join_dropped
from analysis.section import Section
from analysis.study import Study
from analysis.validation.stages import ValidationStages


class Pipeline:
    """A study's stages by section; a section that the study lacks is None.

    Nothing is read or computed until a stage's `result()` is asked for.
    """

    def __init__(self, study: Study, cache: Cache | None = None, device: str = "auto") -> None:
        self.study = study
        self.cache = cache or Cache()
        self.biomes = BiomeStages(study.biomes, self.cache, device) if study.biomes else None
        self.biomass = BiomassStages(study.biomass, self.cache, device) if study.biomass else None
        self.validation = (
            ValidationStages(study.validation, self.cache, self.biomass)
            if study.validation
            else None
        )
        self.change = (
            ChangeStages(study, self.biomes, self.biomass, self.cache, device)
            if has_years(study)
            else None
        )
        self.decisions = DecisionStages(study.biomes, self.cache, self.biomes, self.biomass)

    @property
    def sections(self) -> list[Section]:
        sections = (self.biomes, self.biomass, self.validation, self.change, self.decisions)
        return [section for section in sections if section]

    def stages(self) -> list[Stage]:
        """Every stage, in the order in which they run."""
        return [stage for section in self.sections for stage in section.stages()]

    def dropped(self) -> pd.DataFrame:
        """All the input that was left out; see `analysis.io.dropped`."""
        return join_dropped(section.dropped() for section in self.sections)

    def is_stale(self) -> bool:
        """Whether an input file has changed, so that the study must be opened again."""
        return any(stage.is_stale() for stage in self.stages())


def open_study(study: str | Path, *, cache: Cache | None = None, device: str = "auto") -> Pipeline:
    """Plan the study in a TOML file, or the example of that name."""
    cache = cache or Cache()
    return Pipeline(load_study(study, cache), cache, device)
