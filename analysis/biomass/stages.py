"""The cached stages of `[biomass]`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.biomass import experiments, findings, outputs
from analysis.biomass.activations import activation_colours
from analysis.biomass.blocks import TEST_FOLD, Blocks, assign_blocks
from analysis.biomass.features import STACK_LAYERS
from analysis.biomass.inference import plan_map
from analysis.biomass.model import Model
from analysis.biomass.results import Benchmark, Scene, Transfer, model_title
from analysis.biomass.samples import InputFiles, extract_inputs
from analysis.biomass.scenes import compose_scene, training_places
from analysis.biomass.scores import score_ready_made
from analysis.biomass.settings import BiomassSettings, SceneSettings
from analysis.biomass.training import Fit
from analysis.cache import Cache, Stage
from analysis.errors import InputError
from analysis.io.columns import listed
from analysis.io.dropped import join_dropped
from analysis.io.exclusions import read_exclusions
from analysis.io.footprints import Footprints, read_footprints
from analysis.io.predictions import PredictionsSource, read_predictions
from analysis.io.source import Source
from analysis.spatial.tiles import Grid


class BiomassStages:
    """See `analysis.section.Section`.

    Attributes
    ----------
    footprints, blocks : None in a study without samples.
    benchmarks : each head on each input, then the ready-made predictions.
    transfers : the regional, temporal and Lite comparisons.
    scenes : by name.
    """

    def __init__(self, settings: BiomassSettings, cache: Cache, device: str) -> None:
        self.settings, self._cache, self._device = settings, cache, device
        self.footprints: Stage[Footprints] | None = None
        self.blocks: Stage[Blocks] | None = None
        self.benchmarks: list[Stage[Benchmark]] = []
        self.transfers: list[Stage[Transfer]] = []
        self._stages: list[Stage] = []
        self._readers: list[Stage] = []
        self._inputs: dict[str, dict[str, Any]] = {}
        self._models: dict[tuple[str, str], Stage[Model]] = {}
        self._maps: dict[tuple[str, str, str], Stage[list[Path]]] = {}
        self._plan_samples()
        # Quick results come first, so that a page can show them while the rest are computed.
        ready_made = [self._plan_ready_made(source) for source in settings.predictions]
        fits = {
            (features, head): self._plan_benchmark(features, head)
            for head in dict.fromkeys(settings.heads)
            for features in settings.input_names
        }
        self.benchmarks += ready_made
        self.scenes = {scene.name: self._plan_scene(scene) for scene in settings.scenes}
        for (features, head), folds in fits.items():
            if head in (settings.transfer_heads or settings.heads):
                self._plan_transfers(features, head, folds)

    def stages(self) -> list[Stage]:
        return self._stages

    def model(self, head: str, features: str | None = None) -> Stage[Model]:
        """The model that maps the scenes: that of fold 1, on the first input by default."""
        return self._models[self._known(features, head)]

    def predicted_rasters(
        self, head: str, features: str | None = None
    ) -> Stage[dict[int | None, list[Path]]]:
        """The scenes' GeoTIFFs by year, band 1 in Mg/ha, from the study's model of that head."""
        model = self._known(features, head)
        first_layer = self.settings.layer_names(model[0])[0]
        scenes = [scene for scene in self.settings.scenes if (scene.name, *model) in self._maps]
        if not scenes:
            raise InputError(f"No scene in [biomass] has the layers for {model_title(*model)}.")
        return self._cache.stage(
            "Gathering the predicted maps",
            outputs.gather_maps,
            maps=[self._maps[scene.name, *model] for scene in scenes],
            years=[scene.year or scene.layers[first_layer].year for scene in scenes],
        )

    def training_places(self, head: str, of_fold_model: bool) -> Stage[pd.DataFrame]:
        """`lon, lat` of the samples that `model(head)` saw, or that any model may have seen."""
        self._known(None, head)
        shared = {"footprints": self.footprints, "blocks": self.blocks if of_fold_model else None}
        return self._cache.stage("Listing the training places", training_places, **shared)

    def activations(self, scene: str, title: str) -> Stage[tuple[Grid, np.ndarray]] | None:
        """The `activation_colours` behind one of a scene's maps; None for one made elsewhere."""
        for (name, *model), stage in self._maps.items():
            if (name, model_title(*model)) == (scene, title):
                arguments = {key: stage.arguments[key] for key in ("model", "layers", "device")}
                return self._cache.stage("Colouring activations", activation_colours, **arguments)
        return None

    def scene_of(
        self,
        name: str,
        predicted: dict[str, Stage[list[Path]]],
        settings: SceneSettings | None = None,
    ) -> Stage[Scene]:
        """A scene of maps, by title, that `model(...)` predicted, with the study's footprints."""
        return self._cache.stage(
            f"Composing {name}",
            compose_scene,
            settings=settings or SceneSettings.model_construct(name=name),
            predicted=predicted,
            footprints=self.footprints,
            blocks=self.blocks,
        )

    def metrics(self) -> pd.DataFrame:
        """Every score; `credit` is empty but for predictions that were made elsewhere."""
        benchmarks = [stage.result().metrics for stage in self.benchmarks]
        return outputs.join_metrics(
            benchmarks + [stage.result().metrics for stage in self.transfers]
        )

    def notes(self) -> list[str]:
        """How samples were held out, and the comparisons that they did not allow."""
        notes = [note for stage in self.transfers for note in stage.result().notes]
        if self.blocks and "given_split" not in self.settings.protocols:
            notes.insert(0, findings.blocks_note(self.blocks.result(), len(self._folds)))
        return list(dict.fromkeys(notes))

    def findings(self) -> list[str]:
        if not self.benchmarks:
            return [findings.scene_finding(stage.result()) for stage in self.scenes.values()]
        metrics = self.metrics()
        sentences = [
            findings.models_finding([stage.result() for stage in self.benchmarks]),
            findings.region_finding(metrics),
            findings.year_finding(metrics),
            findings.lite_finding(metrics),
        ]
        return [*filter(None, sentences), *self.notes()]

    def tables(self) -> dict[str, pd.DataFrame]:
        benchmarks = [stage.result() for stage in self.benchmarks]
        scenes = [stage.result() for stage in self.scenes.values()] if self.footprints else []
        return outputs.tidy_tables(self.metrics(), benchmarks, scenes)

    def dropped(self) -> pd.DataFrame:
        return join_dropped(stage.result().dropped for stage in self._readers)

    def write_maps(self, folder: Path) -> None:
        outputs.copy_maps({names: stage.result() for names, stage in self._maps.items()}, folder)

    @property
    def _folds(self) -> list[int]:
        splits = self.settings.splits
        if "given_split" in self.settings.protocols:
            return [TEST_FOLD]
        return list(range(1, splits.folds + 1))[: splits.test_folds]

    def _known(self, features: str | None, head: str) -> tuple[str, str]:
        if not self.settings.samples:
            raise InputError("The study has no [biomass] samples to train a model on.")
        features = features or self.settings.input_names[0]
        if (features, head) not in self._models:
            models = ", ".join(f"{head} on {features}" for features, head in self._models)
            raise InputError(f"The study has no model {head} on {features}, only {models}.")
        return features, head

    def _add(self, title: str, function: Any, **arguments: Any) -> Stage:
        self._stages.append(self._cache.stage(title, function, **arguments))
        return self._stages[-1]

    def _plan_samples(self) -> None:
        settings = self.settings
        if not settings.samples:
            return
        self.footprints = self._add(
            "Reading the biomass samples",
            read_footprints,
            source=settings.samples,
            vectors=settings.table_vectors,
        )
        exclude = settings.exclude
        excluded = exclude and self._add("Reading the exclusions", read_exclusions, source=exclude)
        for name in settings.input_names:
            needed = settings.layer_names(name)
            files = InputFiles(
                name=name,
                samples=settings.samples,
                layer_names=needed,
                layers={
                    layer: settings.layers[layer] for layer in needed if layer in settings.layers
                },
                patch_pixels=settings.patch_pixels if "fcn_film" in settings.heads else 1,
            )
            title = f"Reading {name} at the footprints"
            inputs = self._add(title, extract_inputs, footprints=self.footprints, files=files)
            self._inputs[name] = {"inputs": inputs, "files": files}
        self.blocks = self._add(
            "Dividing the samples into blocks",
            assign_blocks,
            footprints=self.footprints,
            inputs=[entry["inputs"] for entry in self._inputs.values()],
            settings=settings.splits,
            use_given_split="given_split" in settings.protocols,
            excluded=excluded,
            exclusion_m=exclude.radius_m if exclude else 0,
        )
        self._readers += [self.footprints, self.blocks]

    def _plan_ready_made(self, source: PredictionsSource) -> Stage[Benchmark]:
        pairs = self._add(f"Reading {source.name}", read_predictions, source=source)
        self._readers.append(pairs)
        labels = source.model_dump(include={"features", "head", "credit"})
        return self._add(f"Scoring {source.name}", score_ready_made, pairs=pairs, **labels)

    def _experiment(self, features: str, head: str) -> dict[str, Any]:
        shared = {"footprints": self.footprints, "blocks": self.blocks}
        choices = {"head": getattr(self.settings, head, None), "splits": self.settings.splits}
        return {"setup": shared | self._inputs[features] | choices, "device": self._device}

    def _fit(
        self, features: str, head: str, fold: int | None, coordinates: bool = True
    ) -> Stage[Fit]:
        title = f"Training {model_title(features, head)}" + " without coordinates" * (
            not coordinates
        )
        return self._cache.stage(
            title + (f", fold {fold} of {len(self._folds)}" if fold and self._folds[1:] else ""),
            experiments.fit_without,
            folds=[fold] if fold else [],
            coordinates=coordinates,
            **self._experiment(features, head),
        )

    def _plan_benchmark(self, features: str, head: str) -> list[Stage[Fit]]:
        title = model_title(features, head)
        fits = [self._fit(features, head, fold) for fold in self._folds]
        self._stages += fits
        benchmark = self._add(
            f"Scoring {title}",
            experiments.score_held_out,
            fits=fits,
            protocol="given_split" if "given_split" in self.settings.protocols else "blocks",
            **self._experiment(features, head),
        )
        self.benchmarks.append(benchmark)
        self._models[features, head] = self._add(
            f"Saving {title}", experiments.model_of, fit=fits[0]
        )
        return fits

    def _plan_transfers(self, features: str, head: str, fits: list[Stage[Fit]]) -> None:
        def plan(subject: str, function: Any, **arguments: Any) -> None:
            title = f"Comparing {subject}: {model_title(features, head)}"
            arguments |= self._experiment(features, head)
            self.transfers.append(self._add(title, function, **arguments))

        if "regions" in self.settings.protocols:
            general = fits
            if features in STACK_LAYERS:  # only these have coordinates to withhold
                general = [self._fit(features, head, fold, False) for fold in self._folds]
                self._stages += general
            plan("regions", experiments.compare_regions, general=general)
        if "years" in self.settings.protocols:
            plan("years", experiments.compare_years, fits=fits)
        if "lite" in self.settings.protocols:
            plan("the Lite subsample", experiments.score_lite, folds=self._folds)

    def _plan_scene(self, scene: SceneSettings) -> Stage[Scene]:
        predicted = {}
        for (features, head), model in self._models.items():
            if features in self.settings.mapped_inputs(scene):
                names = self.settings.layer_names(features)
                layers: dict[str, Source] = {name: scene.layers[name] for name in names}
                stage = plan_map(self._cache, model, layers, self._device)
                predicted[model_title(features, head)] = stage
                self._maps[scene.name, features, head] = stage
                self._stages.append(stage)
        self._stages.append(self.scene_of(scene.name, predicted, scene))
        return self._stages[-1]


def plan_final_model(
    settings: BiomassSettings, head: str, features: str | None, cache: Cache, device: str
) -> Stage[Fit]:
    """A fit to every sample that has this input, with none held out for testing."""
    if features and features not in settings.input_names:
        raise InputError(
            f"The study has no input {features!r}, only {listed(settings.input_names)}."
        )
    inputs = (features,) if features else tuple(settings.input_names[:1])
    alone = settings.model_copy(update={"inputs": inputs, "heads": (head,), "scenes": ()})
    if head == "fcn_film" and alone.table_vectors:
        raise InputError("fcn_film needs patches, but the study's samples are single vectors.")
    stages = BiomassStages(alone, cache, device)
    return stages._fit(*stages._known(features, head), None)
