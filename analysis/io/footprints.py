"""Biomass samples: a table of footprints or vectors, GEDI L4A granules, or AGBD files."""

from pydantic import Field, PositiveFloat

from analysis.io.source import Source


class SamplesSource(Source):
    """`[biomass] samples`. Each column is found by its usual names unless it is given.

    Attributes
    ----------
    vectors : input name -> its column, or the prefix of its numbered columns.
    min_sensitivity, power_beams_only, max_relative_error : further filters on GEDI granules.
    """

    agb: str | None = None
    lon: str | None = None
    lat: str | None = None
    year: str | None = None
    region: str | None = None
    land_cover: str | None = None
    split: str | None = None
    vectors: dict[str, str] = Field(default_factory=dict)
    min_sensitivity: float = Field(0.95, ge=0, le=1)
    power_beams_only: bool = False
    max_relative_error: PositiveFloat | None = None
