"""The `[validation]` section of a study."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, PositiveFloat, PositiveInt, Tag, model_validator

from analysis.io.biomass.agb_maps import AgbMapSource
from analysis.io.biomass.reference import ReferenceSource
from analysis.io.source import Settings, Source
from analysis.io.tables import TableSource


class RasterMap(AgbMapSource):
    """A map in Mg/ha: one raster, a mosaic, or either for several years.

    Attributes
    ----------
    trained_as : the head, if a model of this study's samples made it. Their cells are left out.
    """

    label: str | None = None
    trained_as: str | None = None


class FoldModelMap(RasterMap):
    """A raster that the dashboard made with the study's model of fold 1, which can test it."""


class ColumnMap(Settings):
    """A map whose mean per cell is already a column of the reference table."""

    column: str
    label: str | None = None


class ModelMap(Settings):
    """The map that the study's own `[biomass]` model of this head predicts."""

    head: str
    label: str | None = None


def _kind_of_map(value: Any) -> str:
    keys = dict(value) if isinstance(value, dict | Settings) else {}
    return next((key for key in ("column", "head") if key in keys), "raster")


MapSettings = Annotated[
    Annotated[RasterMap, Tag("raster")]
    | Annotated[ColumnMap, Tag("column")]
    | Annotated[ModelMap, Tag("head")],
    Discriminator(_kind_of_map),
]


class FilterSettings(Settings):
    """`[validation.filters]`: which reference cells count. By default all that maps cover.

    Attributes
    ----------
    exclude : true/false columns of the reference, each with the reason for leaving its cells out.
    min_coverage : the share of a cell in which a raster must have values.
    """

    min_year: int | None = None
    max_year: int | None = None
    min_plots: PositiveInt | None = None
    exclude: dict[str, str] = Field(default_factory=dict)
    max_agb: PositiveFloat | None = None
    min_coverage: float = Field(default=0.9, gt=0, le=1)


class SubsetSettings(Settings):
    """`[validation.subsets.NAME]`: the cells near a training region, scored on their own.

    Attributes
    ----------
    distance : `true` on the ellipsoid, or `cea` in the equal-area plane as the biomass paper does.
    """

    within_km: PositiveFloat
    distance: Literal["true", "cea"] = "true"
    label: str | None = None


class ValidationSettings(Settings):
    """The inputs and choices.

    Attributes
    ----------
    imagery : RGB rasters to show beside a cell's maps.
    training_regions : polygons or points of the places where the maps' model was trained.
    """

    reference: ReferenceSource
    maps: dict[str, MapSettings] = Field(min_length=1)
    imagery: Source | None = None
    training_regions: TableSource | None = None
    filters: FilterSettings = FilterSettings()
    subsets: dict[str, SubsetSettings] = Field(default_factory=dict)
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _check_subsets(self) -> "ValidationSettings":
        if self.subsets and not self.training_regions:
            raise ValueError("subsets need training_regions")
        for named in (self.maps, self.subsets):
            if len({one.label or name for name, one in named.items()}) < len(named):
                raise ValueError("each map and each subset needs a label of its own")
        if "all" in self.subsets:
            raise ValueError("the subset name 'all' is taken")
        return self
