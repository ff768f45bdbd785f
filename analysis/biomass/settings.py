"""The `[biomass]` section of a study."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from analysis.io.footprints import SamplesSource
from analysis.io.predictions import PredictionsSource
from analysis.io.source import Settings, Source

Head = Literal["lp", "mlp", "fcn_film"]
Protocol = Literal["blocks", "regions", "years", "lite", "given_split"]


class LayerSource(Source):
    """Rasters, or patch files for AGBD samples. With `year`, they serve only that year."""

    year: int | None = None


def _as_entries(value: Any) -> Any:
    """A list of tables is one entry per year; anything else is a single entry."""
    several = isinstance(value, list | tuple) and not any(isinstance(one, str) for one in value)
    return value if several else [value]


Layer = Annotated[tuple[LayerSource, ...], BeforeValidator(_as_entries), Field(min_length=1)]


class ExclusionSource(Source):
    """`[biomass] exclude`: points or polygons; samples within `radius_m` are never tested on."""

    radius_m: float = Field(640, ge=0)


class SceneSettings(Settings):
    """`[[biomass.scenes]]`: an area to map.

    Attributes
    ----------
    layers : rasters by layer name. Each input whose layers are all here is mapped.
    year : compare the maps with that year's footprints only.
    imagery : a red, green and blue raster to show beside the maps.
    maps, credit : biomass maps made elsewhere, by title, and who made them.
    """

    name: str = Field(min_length=1)
    layers: dict[str, Source] = Field(default_factory=dict)
    year: int | None = None
    imagery: Source | None = None
    maps: dict[str, Source] = Field(default_factory=dict)
    credit: str = ""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not (self.layers or self.maps):
            raise ValueError("a scene needs layers to map, or ready-made maps")
        return self


class SplitSettings(Settings):
    """`[biomass.splits]`: which samples are held out.

    Attributes
    ----------
    block_degrees : the side of a spatial block; by default chosen from the samples' spread.
    folds, test_folds : blocks are dealt into `folds`, of which the first `test_folds` (by default
        all) are held out in turn.
    validation_fraction : the share of the training blocks that decides when to stop.
    regions : the target regions; by default all with `min_region_samples`.
    """

    block_degrees: float | None = Field(None, ge=1e-4, le=90)
    folds: int = Field(5, ge=2, le=20)
    test_folds: PositiveInt | None = None
    validation_fraction: float = Field(0.15, gt=0, le=0.5)
    regions: tuple[str, ...] = ()
    min_region_samples: PositiveInt = 100
    lite_fraction: float = Field(0.05, gt=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)


class NetworkSettings(Settings):
    """How a network is trained. It stops after `patience` epochs that bring no improvement."""

    epochs: PositiveInt = 50
    patience: PositiveInt = 10
    batch_size: int = Field(64, ge=2)
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = Field(1e-5, ge=0)
    mixed_precision: bool = True
    seed: int = Field(0, ge=0, lt=2**32)


class MlpSettings(NetworkSettings):
    """`[biomass.mlp]`: `members` networks are trained side by side and averaged."""

    members: int = Field(3, ge=1, le=32)
    dropout: float = Field(0.2, ge=0, lt=1)


class FcnSettings(NetworkSettings):
    """`[biomass.fcn_film]`: the network has `blocks` residual blocks of `width` channels."""

    epochs: PositiveInt = 14
    width: int = Field(256, ge=2, le=2048)
    blocks: int = Field(8, ge=1, le=32)
    members: int = Field(3, ge=1, le=32)


class BiomassSettings(Settings):
    """The inputs and choices of the biomass method.

    Attributes
    ----------
    layers : the rasters that footprints are cut from, by name. `aef`, `tessera`, `sentinel2`,
        `palsar`, `dem` and `land_cover` have their usual meaning; any other is taken as it is.
    inputs : the stacks to compare: `aef`, `tessera`, `aef+`, `agbd`, or the name of a layer or of
        the table's vectors. By default, every embedding.
    heads : by default `lp` and `mlp`, and `fcn_film` too where samples have patches.
    transfer_heads : those that also run `regions`, `years` and `lite`; by default all.
    patch_pixels : the side of the patch around a footprint.
    """

    samples: SamplesSource | None = None
    layers: dict[str, Layer] = Field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    heads: tuple[Head, ...] = ()
    protocols: tuple[Protocol, ...] = ("blocks",)
    transfer_heads: tuple[Head, ...] = ()
    patch_pixels: int = Field(25, ge=1, le=129)
    exclude: ExclusionSource | None = None
    splits: SplitSettings = SplitSettings()
    mlp: MlpSettings = MlpSettings()
    fcn_film: FcnSettings = FcnSettings()
    scenes: tuple[SceneSettings, ...] = ()
    predictions: tuple[PredictionsSource, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.samples:
            if self.layers or any(scene.layers for scene in self.scenes):
                raise ValueError("samples is missing, so there is no model to map layers with")
            if not (self.predictions or self.scenes):
                raise ValueError("give samples, or ready-made predictions or scenes")
        if self.patch_pixels % 2 == 0:
            raise ValueError("patch_pixels must be odd, so that a patch has a centre")
        if len({scene.name for scene in self.scenes}) < len(self.scenes):
            raise ValueError("each scene needs a name of its own")
        return self
