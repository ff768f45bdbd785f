"""The `[biomes]` section of a study."""

from typing import Annotated

from PIL import ImageColor
from pydantic import AfterValidator, Field, PositiveFloat

from analysis.io.biomes.class_map import ClassMapSource
from analysis.io.biomes.embeddings import EmbeddingsSource
from analysis.io.biomes.plots import PlotsSource
from analysis.io.source import Settings
from analysis.io.tables import TableSource

Fraction = Annotated[float, Field(gt=0, lt=1)]
Colour = Annotated[str, AfterValidator(lambda text: f"#{bytes(ImageColor.getrgb(text)[:3]).hex()}")]


class ScoringSettings(Settings):
    """`[biomes.scoring]`: how species models are tuned and scored."""

    folds: int = Field(default=10, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**32)
    c_grid: tuple[PositiveFloat, ...] = Field(
        default=(1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100), min_length=1
    )
    tuning_fraction: Fraction = 0.2
    standardise_embedding: bool = True
    blur_km: tuple[PositiveFloat, ...] = Field(default=(25, 50, 100, 200, 400, 800), min_length=1)
    blend_weights: tuple[Fraction, ...] = Field(default=(0.25, 0.5, 0.75), min_length=1)


class ZoneSource(TableSource):
    """`[[biomes.stakes.zones]]`: polygons inside which some classes have other `values`."""

    values: dict[str, float] = Field(min_length=1)


class StakesSettings(Settings):
    """`[biomes.stakes]`: a number that depends on a place's class, such as a legal reserve.

    Attributes
    ----------
    values, others : the number by class, and of every class not named. A class without a number
        is not compared.
    zones : where two overlap, the later wins.
    place_km : the radius of a ranked place; by default a sixtieth of the map's span.
    note : what a visitor must know about these numbers.
    """

    name: str = Field(min_length=1)
    unit: str = ""
    values: dict[str, float] = Field(min_length=1)
    others: float | None = None
    zones: tuple[ZoneSource, ...] = ()
    place_km: PositiveFloat | None = None
    note: str = ""


class BiomeSettings(Settings):
    """The inputs and choices of the continuous biome method."""

    embeddings: EmbeddingsSource
    map: ClassMapSource
    plots: PlotsSource | None = None
    probe_c: PositiveFloat = 1.0
    max_tile_widths: PositiveFloat = 3.0
    scoring: ScoringSettings = ScoringSettings()
    stakes: StakesSettings | None = None
    colours: dict[str, Colour] = Field(default_factory=dict)
