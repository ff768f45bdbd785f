"""The `[biomass]` section of a study."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from analysis.biomass.features import OPTIONAL_AGBD_LAYERS, STACK_LAYERS, layers_of
from analysis.io.agb_maps import AgbMapSource
from analysis.io.exclusions import ExclusionSource
from analysis.io.hdf5 import HDF5_SUFFIXES
from analysis.io.predictions import PredictionsSource
from analysis.io.rasters import RasterSource
from analysis.io.sample_tables import Columns, SamplesSource
from analysis.io.source import Settings

Head = Literal["lp", "mlp", "fcn_film"]
Protocol = Literal["blocks", "regions", "years", "lite", "given_split"]
ANCILLARY_LAYERS = {*STACK_LAYERS["agbd"], *OPTIONAL_AGBD_LAYERS}


def _as_entries(value: Any) -> Any:
    """A list of tables is one entry per year; anything else is a single entry."""
    several = isinstance(value, list | tuple) and not any(isinstance(one, str) for one in value)
    return value if several else [value]


YearlyLayer = Annotated[tuple[RasterSource, ...], BeforeValidator(_as_entries), Field(min_length=1)]


class SceneSettings(Settings):
    """`[[biomass.scenes]]`: an area to map.

    Attributes
    ----------
    layers : rasters by layer name. Each input whose layers are all here is mapped.
    year : that of the maps, which are compared with that year's footprints only.
    imagery : a red, green and blue raster to show beside the maps.
    maps, credit : biomass maps made elsewhere, by title, and who made them.
    """

    name: str = Field(min_length=1)
    layers: dict[str, RasterSource] = Field(default_factory=dict)
    year: int | None = None
    imagery: RasterSource | None = None
    maps: dict[str, AgbMapSource] = Field(default_factory=dict)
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

    block_degrees: float | None = Field(default=None, ge=1e-4, le=90)
    folds: int = Field(default=5, ge=2, le=20)
    test_folds: PositiveInt | None = None
    validation_fraction: float = Field(default=0.15, gt=0, le=0.5)
    regions: tuple[str, ...] = ()
    min_region_samples: PositiveInt = 100
    lite_fraction: float = Field(default=0.05, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)


class NetworkSettings(Settings):
    """How a network is trained. It stops after `patience` epochs that bring no improvement.

    With `refit`, it is then trained anew, on the validation samples too, up to the best epoch.
    """

    epochs: PositiveInt = 50
    patience: PositiveInt = 10
    refit: bool = False
    batch_size: int = Field(default=64, ge=2)
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = Field(default=1e-5, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**32)


class MlpSettings(NetworkSettings):
    """`[biomass.mlp]`: `members` networks are trained side by side and averaged."""

    name: ClassVar[Head] = "mlp"
    refit: bool = True
    members: int = Field(default=3, ge=1, le=32)
    dropout: float = Field(default=0.2, ge=0, lt=1)


class FcnSettings(NetworkSettings):
    """`[biomass.fcn_film]`: the network has `blocks` residual blocks of `width` channels."""

    name: ClassVar[Head] = "fcn_film"
    epochs: PositiveInt = 14
    mixed_precision: bool = True
    width: int = Field(default=256, ge=2, le=2048)
    blocks: int = Field(default=8, ge=1, le=32)
    members: int = Field(default=3, ge=1, le=32)


class BiomassSettings(Settings):
    """The inputs and choices of the biomass method.

    Attributes
    ----------
    layers : the rasters that footprints are cut from, by name. `aef`, `tessera`, `sentinel2`,
        `palsar`, `dem` and `land_cover` have their usual meaning; any other is taken as it is.
        An entry with a `year` serves only that year's footprints.
    inputs : the stacks to compare: `aef`, `tessera`, `aef+`, `agbd`, or the name of a layer or of
        the table's vectors. By default, every embedding.
    agbd_extras : the optional layers of the input `agbd` to take from AGBD files.
    protocols : held-out `blocks` are always scored, unless `given_split` replaces them.
    transfer_heads : those that also run `regions`, `years` and `lite`; by default all.
    patch_pixels : the side of the patch around a footprint.
    """

    samples: SamplesSource | None = None
    layers: dict[str, YearlyLayer] = Field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    agbd_extras: tuple[Literal["canopy_height", "day_of_year"], ...] = ()
    heads: tuple[Head, ...] = Field(default=("lp", "mlp"), min_length=1)
    protocols: tuple[Protocol, ...] = ("blocks",)
    transfer_heads: tuple[Head, ...] = ()
    patch_pixels: int = Field(default=25, ge=1, le=129)
    exclude: ExclusionSource | None = None
    splits: SplitSettings = SplitSettings()
    mlp: MlpSettings = MlpSettings()
    fcn_film: FcnSettings = FcnSettings()
    scenes: tuple[SceneSettings, ...] = ()
    predictions: tuple[PredictionsSource, ...] = ()

    @property
    def input_names(self) -> list[str]:
        """`inputs`, or what the samples and layers offer."""
        if not self.samples:
            return []
        named = self.samples.features if isinstance(self.samples.features, dict) else {}
        embeddings = [*named, *(name for name in self.layers if name not in ANCILLARY_LAYERS)]
        if self.layers or self._in_hdf5:
            otherwise = ["agbd"]
        else:  # a table's one set of vectors takes the name of the layer that the scenes give
            mapped = [
                name for scene in self.scenes for name in scene.layers if len(scene.layers) == 1
            ]
            otherwise = mapped[:1] or ["embedding"]
        return list(dict.fromkeys(self.inputs or embeddings or otherwise))

    @property
    def table_vectors(self) -> dict[str, Columns]:
        """The inputs that are columns of the samples' table, with their `features` setting."""
        if not self.samples or self._in_hdf5:
            return {}
        names = [name for name in self.input_names if name not in {*self.layers, *STACK_LAYERS}]
        features = self.samples.features
        if not isinstance(features, dict):
            return dict.fromkeys(names[:1], features)
        return {name: features[name] for name in names if name in features}

    def layer_names(self, input_name: str) -> tuple[str, ...]:
        """The layers that this study's models of an input read, in training and for a map."""
        return layers_of(input_name, [*self.layers, *self.agbd_extras])

    def mapped_inputs(self, scene: SceneSettings) -> list[str]:
        """The inputs whose layers the scene gives."""
        given = set(scene.layers)
        return [name for name in self.input_names if given.issuperset(self.layer_names(name))]

    @property
    def _in_hdf5(self) -> bool:
        return self.samples is not None and self.samples.path[0].lower().endswith(HDF5_SUFFIXES)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.samples:
            if self.layers or any(scene.layers for scene in self.scenes):
                raise ValueError("samples is missing, so there is no model to map layers with")
            if not (self.predictions or self.scenes):
                raise ValueError("give samples, or ready-made predictions or scenes")
        for name, entries in self.layers.items():
            if len({entry.year for entry in entries}) < len(entries):
                raise ValueError(f"give each entry of the layer {name!r} a year of its own")
        if {"blocks", "given_split"} <= set(self.protocols):
            raise ValueError("protocols may hold blocks or given_split, but not both")
        if not set(self.transfer_heads) <= set(self.heads):
            raise ValueError("each of transfer_heads must also be in heads")
        if "fcn_film" in self.heads and self.table_vectors:
            raise ValueError("fcn_film needs patches, so every input must come from layers")
        known = {*self.layers, *STACK_LAYERS, *self.table_vectors}
        if unknown := [name for name in self.input_names if name not in known]:
            raise ValueError(
                f"the input {unknown[0]!r} is neither among the layers nor the features"
            )
        for scene in self.scenes:
            if scene.layers and not self.mapped_inputs(scene):
                inputs = ", ".join(self.input_names)
                raise ValueError(f"the layers of scene {scene.name!r} make up no input ({inputs})")
        if self.patch_pixels % 2 == 0:
            raise ValueError("patch_pixels must be odd, so that a patch has a centre")
        if len({scene.name for scene in self.scenes}) < len(self.scenes):
            raise ValueError("each scene needs a name of its own")
        return self
