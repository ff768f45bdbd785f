"""The cached stages of `[validation]`."""

from analysis.biomass.stages import BiomassStages
from analysis.cache import Cache
from analysis.validation.settings import ValidationSettings


class ValidationStages:
    """See `analysis.section.Section`."""

    def __init__(
        self, settings: ValidationSettings, cache: Cache, biomass: BiomassStages | None
    ) -> None:
        raise NotImplementedError
