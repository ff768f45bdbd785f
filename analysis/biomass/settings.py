"""The `[biomass]` section of a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, create_model, model_validator

from analysis.biomass.encoders.record import EncoderName, InputPixels
from analysis.biomass.encoders.table import ENCODERS, known_name, weights_file_name
from analysis.biomass.features import OPTIONAL_AGBD_LAYERS, STACK_LAYERS, layers_of
from analysis.biomass.heads.table import HEADS, Head, HeadSettings
from analysis.errors import InputError
from analysis.io.biomass.agb_maps import AgbMapSource
from analysis.io.biomass.exclusions import ExclusionSource
from analysis.io.biomass.predictions import PredictionsSource
from analysis.io.biomass.sample_tables import Columns, SamplesSource
from analysis.io.formats.catalogue import is_hdf5
from analysis.io.rasters import RasterSource
from analysis.io.source import Settings, Source

Protocol = Literal["blocks", "regions", "years", "lite", "given_split"]
ENCODED_LAYER, RANDOM_MARK = "sentinel2", " (random weights)"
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


class WeightsSource(Source):
    """An encoder's weights: their file, or a folder that holds it under its published name."""

    file_in_folder: str

    def files(self) -> list[Path]:
        found, *others = super().files()
        path = found / self.file_in_folder if found.is_dir() else found
        if others or not path.is_file():
            raise InputError(
                f"{self.name} must be one file, or a folder with {self.file_in_folder}."
            )
        return [path]


class EncoderSettings(Settings):
    """One of `encoders`, or just its name.

    Attributes
    ----------
    weights : by default the publisher's, from Hugging Face.
    input_pixels : for a timm backbone, the side that a patch is enlarged to.
    """

    name: EncoderName
    weights: Literal["random"] | WeightsSource | None = None
    input_pixels: InputPixels | None = None
    title: str = ""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_names(cls, value: Any) -> Any:
        options = dict(value) if isinstance(value, dict) else {"name": value}
        name, path = known_name(str(options.get("name"))), options.get("weights", "random")
        if isinstance(path, str | Path | dict) and path != "random":
            table = path if isinstance(path, dict) else {"path": path}
            options["weights"] = table | {"file_in_folder": weights_file_name(name)}
        if name in ENCODERS and options.get("input_pixels"):
            raise ValueError(f"{name} has a fixed input size, so leave out input_pixels")
        return options

    @property
    def label(self) -> str:
        """Its name in every table and figure, which always tells of random weights."""
        title = self.title or self.name.rpartition("/")[2]
        return title + RANDOM_MARK * (self.weights == "random")

    def origin(self) -> Path | Literal["hub", "random"]:
        """Where the weights come from."""
        return (
            self.weights.files()[0] if isinstance(self.weights, Source) else self.weights or "hub"
        )


if TYPE_CHECKING:
    HeadTables = Settings
else:  # `[biomass.mlp]` and the like: a table for each head that has something to set
    HeadTables = create_model(
        "HeadTables",
        __base__=Settings,
        **{name: (kind, kind()) for name, kind in HEADS.items() if kind.model_fields},
    )


class BiomassSettings(HeadTables):
    """The inputs and choices of the biomass method.

    Attributes
    ----------
    layers : the rasters that footprints are cut from, by name. `aef`, `tessera`, `sentinel2`,
        `palsar`, `dem` and `land_cover` have their usual meaning; any other is taken as it is.
        An entry with a `year` serves only that year's footprints.
    inputs : the stacks to compare: `aef`, `tessera`, `aef+`, `agbd`, or the name of a layer or of
        the table's vectors. By default, every embedding.
    agbd_extras : the optional layers of the input `agbd` to take from AGBD files.
    encoders : frozen encoders of the layer `sentinel2`. Each is scored under the head `upernet`.
    protocols : held-out `blocks` are always scored, unless `given_split` replaces them.
    transfer_heads : those that also run `regions`, `years` and `lite`; by default all.
    patch_pixels : the side of the patch around a footprint.
    reference_samples : the most training samples that applicability compares each pixel with.
    """

    samples: SamplesSource | None = None
    layers: dict[str, YearlyLayer] = Field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    agbd_extras: tuple[Literal["canopy_height", "day_of_year"], ...] = ()
    heads: tuple[Head, ...] = Field(default=("lp", "mlp"), min_length=1)
    encoders: tuple[EncoderSettings, ...] = ()
    protocols: tuple[Protocol, ...] = ("blocks",)
    transfer_heads: tuple[Head, ...] = ()
    patch_pixels: int = Field(default=25, ge=1, le=129)
    reference_samples: int = Field(default=5000, ge=100, le=100_000)
    exclude: ExclusionSource | None = None
    splits: SplitSettings = SplitSettings()
    scenes: tuple[SceneSettings, ...] = ()
    predictions: tuple[PredictionsSource, ...] = ()

    def of_head(self, head: str) -> HeadSettings:
        """The table `[biomass.<head>]`."""
        return getattr(self, head, None) or HEADS[head]()

    @property
    def patch_head(self) -> str | None:
        """The first of `heads` that needs patches."""
        return next((head for head in self.heads if HEADS[head].needs_patches), None)

    @property
    def input_names(self) -> list[str]:
        """`inputs`, or what the samples and layers offer."""
        if not self.samples:
            return []
        if set(self.heads) == {"upernet"}:
            return [ENCODED_LAYER]
        named = self.samples.features if isinstance(self.samples.features, dict) else {}
        embeddings = [*named, *(name for name in self.layers if name not in ANCILLARY_LAYERS)]
        if self.encoders and not (self._in_hdf5 or set(STACK_LAYERS["agbd"]) <= set(self.layers)):
            otherwise = [ENCODED_LAYER]
        elif self.layers or self._in_hdf5:
            otherwise = ["agbd"]
        else:  # a table's one set of vectors takes the name of the layer that the scenes give
            mapped = [
                name for scene in self.scenes for name in scene.layers if len(scene.layers) == 1
            ]
            otherwise = mapped[:1] or ["embedding"]
        return list(dict.fromkeys(self.inputs or embeddings or otherwise))

    @property
    def models(self) -> list[tuple[str, str]]:
        """Each input, or encoder's label, with each head that is trained on it."""
        heads = [head for head in dict.fromkeys(self.heads) if head != "upernet"]
        own = [(features, head) for head in heads for features in self.input_names]
        return own + [(encoder.label, "upernet") for encoder in self.encoders]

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
        if input_name in (encoder.label for encoder in self.encoders):
            return (ENCODED_LAYER,)
        return layers_of(input_name, [*self.layers, *self.agbd_extras])

    def mapped_inputs(self, scene: SceneSettings) -> list[str]:
        """The inputs and encoders' labels whose layers the scene gives."""
        given, names = set(scene.layers), dict.fromkeys(features for features, _ in self.models)
        return [name for name in names if given.issuperset(self.layer_names(name))]

    def scene_year(self, scene: SceneSettings) -> int | None:
        """The scene's own year, else that of the first layer of an input that it maps."""
        layers = (scene.layers[self.layer_names(name)[0]] for name in self.mapped_inputs(scene))
        return scene.year or next((layer.year for layer in layers if layer.year), None)

    @property
    def _in_hdf5(self) -> bool:
        return self.samples is not None and is_hdf5(Path(self.samples.path[0]))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.samples:
            if self.layers or self.encoders or any(scene.layers for scene in self.scenes):
                raise ValueError("samples is missing, so there is no model to map layers with")
            if not (self.predictions or self.scenes):
                raise ValueError("give samples, or ready-made predictions or scenes")
        for name, entries in self.layers.items():
            if len({entry.year for entry in entries}) < len(entries):
                raise ValueError(f"give each entry of the layer {name!r} a year of its own")
        if {"blocks", "given_split"} <= set(self.protocols):
            raise ValueError("protocols may hold blocks or given_split, but not both")
        if not set(self.transfer_heads) <= {*self.heads, *(head for _, head in self.models)}:
            raise ValueError("each of transfer_heads must also be in heads")
        if self.patch_head and self.table_vectors:
            raise ValueError(
                f"{self.patch_head} needs patches, so every input must come from layers"
            )
        self._check_encoders()
        known = {*self.layers, *STACK_LAYERS, *self.table_vectors}
        known |= {ENCODED_LAYER} if self._in_hdf5 else set()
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

    def _check_encoders(self) -> None:
        if "upernet" in self.heads and not self.encoders:
            raise ValueError("the head upernet needs encoders")
        if self.encoders and not (self._in_hdf5 or ENCODED_LAYER in self.layers):
            raise ValueError(f"encoders need {ENCODED_LAYER} under [biomass.layers]")
        taken = {name.casefold() for name in (*self.input_names, *STACK_LAYERS, ENCODED_LAYER)}
        for label in (encoder.label for encoder in self.encoders):
            if label.casefold() in taken:
                raise ValueError(f"{label} is named twice: give that encoder a title of its own")
            taken.add(label.casefold())
