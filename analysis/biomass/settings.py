"""The `[biomass]` section of a study."""

from analysis.io.source import Settings


class BiomassSettings(Settings):
    """The inputs and choices."""
