"""The cached stages of `[biomass]`."""

from pathlib import Path

from analysis.biomass.settings import BiomassSettings
from analysis.cache import Cache, Stage


class BiomassStages:
    """See `analysis.section.Section`."""

    def __init__(self, settings: BiomassSettings, cache: Cache, device: str) -> None:
        raise NotImplementedError

    def predicted_rasters(self, head: str) -> Stage[list[Path]]:
        """One GeoTIFF per scene, band 1 in Mg/ha, predicted by the study's model of that head."""
        raise NotImplementedError
