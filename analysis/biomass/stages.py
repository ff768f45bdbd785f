"""The cached stages of `[biomass]`."""

from pathlib import Path
from typing import Any

import pandas as pd

from analysis.biomass import experiments, findings, outputs
from analysis.biomass.blocks import TEST_FOLD, Blocks, assign_blocks
from analysis.biomass.encoders.gallery import Gallery, encoder_gallery
from analysis.biomass.encoders.stored import encode_samples
from analysis.biomass.features import STACK_LAYERS
from analysis.biomass.heads.table import UperNetSettings
from analysis.biomass.model import Model
from analysis.biomass.results import Benchmark, Scene, Transfer, model_title
from analysis.biomass.samples import InputFiles, extract_inputs
from analysis.biomass.scene_stages import Mapper, SceneStages
from analysis.biomass.scenes import training_places
from analysis.biomass.scores import score_ready_made
from analysis.biomass.settings import (
    ENCODED_LAYER,
    RANDOM_MARK,
    BiomassSettings,
    EncoderSettings,
    SceneSettings,
)
from analysis.biomass.training import Fit
from analysis.biomass.trust.assessment import Trust, assess_model
from analysis.cache import Cache, Stage
from analysis.errors import InputError
from analysis.io.biomass.exclusions import read_exclusions
from analysis.io.biomass.footprints import Footprints, read_footprints
from analysis.io.biomass.predictions import PredictionsSource, read_predictions
from analysis.io.dropped import join_dropped
from analysis.io.source import Source


class BiomassStages:
    """See `analysis.section.Section`.

    Attributes
    ----------
    footprints, blocks : None in a study without samples.
    benchmarks : each head on each input, then the ready-made predictions.
    galleries : what each frozen encoder sees.
    transfers : the regional, temporal and Lite comparisons.
    mappers : by input and head, the model that maps the scenes: that of fold 1.
    trusts : those models' applicability and intervals, by title.
    mapped, scenes : by name, each scene's stages, and the `scene` among them.
    """

    def __init__(self, settings: BiomassSettings, cache: Cache, device: str) -> None:
        self.settings, self._cache, self._device = settings, cache, device
        self.footprints: Stage[Footprints] | None = None
        self.blocks: Stage[Blocks] | None = None
        self.benchmarks: list[Stage[Benchmark]] = []
        self.transfers: list[Stage[Transfer]] = []
        self.mappers: dict[tuple[str, str], Mapper] = {}
        self.trusts: dict[str, Stage[Trust]] = {}
        self._stages: list[Stage] = []
        self._readers: list[Stage] = []
        self._inputs: dict[str, dict[str, Any]] = {}
        self._plan_samples()
        # Quick results come first, so that a page can show them while the rest are computed.
        ready_made = [self._plan_ready_made(source) for source in settings.predictions]
        self.galleries = [self._plan_encoder(encoder) for encoder in settings.encoders]
        fits = {model: self._plan_benchmark(*model) for model in settings.models}
        self.benchmarks += ready_made
        self._stages += self.trusts.values()
        self.mapped = {scene.name: self.plan_scene(scene) for scene in settings.scenes}
        self.scenes: dict[str, Stage[Scene]] = {
            name: one.scene for name, one in self.mapped.items()
        }
        self._stages += [stage for scene in self.mapped.values() for stage in scene.stages()]
        for (features, head), folds in fits.items():
            if head in (settings.transfer_heads or [head]):
                self._plan_transfers(features, head, folds)

    def stages(self) -> list[Stage]:
        return self._stages

    def model(self, head: str, features: str | None = None) -> Stage[Model]:
        """The model that maps the scenes: that of fold 1, on the first input by default."""
        return self.mappers[self._known(features, head)].model

    def fit_to_all(self, head: str) -> tuple[Stage[Fit], Stage[Trust]]:
        """A fit that holds nothing out, and its limits, which take the folds' fits too."""
        model = self._known(None, head)
        fit, benchmark = self._fit(*model, None), self.mappers[model].benchmark
        assert benchmark
        return fit, self._trust(*model, fit, benchmark)

    def predicted_rasters(
        self, head: str, features: str | None = None
    ) -> Stage[dict[int | None, list[Path]]]:
        """The scenes' GeoTIFFs by year, band 1 in Mg/ha, from the study's model of that head."""
        title = model_title(*self._known(features, head))
        scenes = [scene for scene in self.mapped.values() if title in scene.maps]
        if not scenes:
            raise InputError(f"No scene in [biomass] has the layers for {title}.")
        return self._cache.stage(
            "Gathering the predicted maps",
            outputs.gather_maps,
            maps=[scene.maps[title] for scene in scenes],
            years=[scene.settings.year for scene in scenes],
        )

    def caveat(self, head: str) -> str:
        """What any title of `model(head)` must end with: whether its encoder is untrained."""
        return RANDOM_MARK * self._known(None, head)[0].endswith(RANDOM_MARK)

    def training_places(self, head: str, of_fold_model: bool) -> Stage[pd.DataFrame]:
        """`lon, lat` of the samples that `model(head)` saw, or that any model may have seen."""
        self._known(None, head)
        shared = {"footprints": self.footprints, "blocks": self.blocks if of_fold_model else None}
        return self._cache.stage("Listing the training places", training_places, **shared)

    def plan_scene(self, scene: SceneSettings) -> SceneStages:
        """A scene as each model maps it."""
        models = {}
        for (features, head), mapper in self.mappers.items():
            if features in self.settings.mapped_inputs(scene):
                names = self.settings.layer_names(features)
                layers: dict[str, Source] = {name: scene.layers[name] for name in names}
                models[model_title(features, head)] = mapper, layers
        dated = scene.model_copy(update={"year": self.settings.scene_year(scene)})
        return SceneStages(self._cache, dated, models, self.footprints, self.blocks, self._device)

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
        metrics, benchmarks = self.metrics(), [stage.result() for stage in self.benchmarks]
        best = findings.ranked(benchmarks)[0]
        sentences: list[str | None] = [
            findings.models_finding(benchmarks),
            findings.saturation_finding(best),
        ]
        if trust := self.trusts.get(best.title):
            sentences += [
                findings.coverage_finding(best.title, trust.result().calibration),
                findings.outside_finding(
                    best.title, {name: one.trust.result() for name, one in self.mapped.items()}
                ),
            ]
        sentences += [
            findings.region_finding(metrics),
            findings.year_finding(metrics),
            findings.lite_finding(metrics),
        ]
        return [*filter(None, sentences), *self.notes()]

    def tables(self) -> dict[str, pd.DataFrame]:
        scenes = self.mapped.values() if self.footprints else []
        return outputs.tidy_tables(
            self.metrics(),
            [stage.result() for stage in self.benchmarks],
            {title: stage.result() for title, stage in self.trusts.items()},
            [(one.scene.result(), one.trust.result()) for one in scenes],
        )

    def dropped(self) -> pd.DataFrame:
        return join_dropped(stage.result().dropped for stage in self._readers)

    def write_maps(self, folder: Path) -> None:
        maps: dict[tuple[str, ...], list[Path]] = {
            (kind, name, *model): stages[model_title(*model)].result()
            for name, scene in self.mapped.items()
            for kind, stages in (("agb", scene.maps), ("trust", scene.trust_maps))
            for model in self.mappers
            if model_title(*model) in stages
        }
        outputs.copy_maps(maps, folder)

    @property
    def _folds(self) -> list[int]:
        splits = self.settings.splits
        if "given_split" in self.settings.protocols:
            return [TEST_FOLD]
        return list(range(1, splits.folds + 1))[: splits.test_folds]

    def _known(self, features: str | None, head: str) -> tuple[str, str]:
        if not self.settings.samples:
            raise InputError("The study has no [biomass] samples to train a model on.")
        own = (features for features, other in self.mappers if other == head)
        features = features or next(own, self.settings.input_names[0])
        if (features, head) not in self.mappers:
            models = ", ".join(f"{head} on {features}" for features, head in self.mappers)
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
        encoded = [ENCODED_LAYER] * bool(settings.encoders)
        for name in dict.fromkeys([*settings.input_names, *encoded]):
            needed = settings.layer_names(name)
            in_patches = settings.patch_head or name in encoded
            files = InputFiles(
                name=name,
                samples=settings.samples,
                layer_names=needed,
                layers={
                    layer: settings.layers[layer] for layer in needed if layer in settings.layers
                },
                patch_pixels=settings.patch_pixels if in_patches else 1,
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

    def _plan_encoder(self, encoder: EncoderSettings) -> Stage[Gallery]:
        decoder, sentinel2 = self.settings.of_head("upernet"), self._inputs[ENCODED_LAYER]
        assert isinstance(decoder, UperNetSettings)
        encoded = self._add(
            f"Encoding the samples with {encoder.label}",
            encode_samples,
            footprints=self.footprints,
            encoder=encoder,
            disk_gb=decoder.disk_gb,
            offset=decoder.sentinel2_offset,
            device=self._device,
            **sentinel2,
        )
        self._inputs[encoder.label] = sentinel2 | {"encoded": encoded}
        title = f"Colouring the features of {encoder.label}"
        return self._add(title, encoder_gallery, **self._experiment(encoder.label, "upernet"))

    def _plan_ready_made(self, source: PredictionsSource) -> Stage[Benchmark]:
        pairs = self._add(f"Reading {source.name}", read_predictions, source=source)
        self._readers.append(pairs)
        labels = source.model_dump(include={"features", "head", "credit"})
        return self._add(f"Scoring {source.name}", score_ready_made, pairs=pairs, **labels)

    def _experiment(self, features: str, head: str) -> dict[str, Any]:
        shared = {
            "footprints": self.footprints,
            "blocks": self.blocks,
            "splits": self.settings.splits,
        }
        choices = {"head": head, "settings": self.settings.of_head(head)}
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
        model = self._add(f"Saving {title}", experiments.model_of, fit=fits[0])
        self.trusts[title] = self._trust(features, head, fits[0], benchmark)
        self.mappers[features, head] = Mapper(model, self.trusts[title], benchmark)
        return fits

    def _trust(
        self, features: str, head: str, fit: Stage[Fit], benchmark: Stage[Benchmark]
    ) -> Stage[Trust]:
        return self._cache.stage(
            f"Finding the limits of {model_title(features, head)}",
            assess_model,
            fit=fit,
            without_folds=fit.arguments["folds"],
            benchmark=benchmark,
            most_samples=self.settings.reference_samples,
            **self._experiment(features, head),
        )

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
