"""The cached stages of one scene: its maps, their limits, and what they are read from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.biomass.activations import activation_colours
from analysis.biomass.blocks import Blocks
from analysis.biomass.inference import plan_map
from analysis.biomass.model import Model
from analysis.biomass.results import Benchmark, Scene
from analysis.biomass.scenes import compose_scene, held_out_pairs, open_ready_made
from analysis.biomass.settings import SceneSettings
from analysis.biomass.trust.assessment import Trust
from analysis.biomass.trust.maps import plan_trust_map
from analysis.biomass.trust.scenes import MapTrust, assess_scene
from analysis.cache import Cache, Stage
from analysis.io.biomass.agb_maps import AgbMap
from analysis.io.biomass.footprints import Footprints
from analysis.io.rasters import open_raster
from analysis.io.source import Source
from analysis.spatial.tiles import Grid


@dataclass(frozen=True)
class Mapper:
    """A model, with what is known of it.

    Attributes
    ----------
    trust : or the sentence that says why there is none.
    benchmark : its head's held-out predictions; None for a model file.
    """

    model: Stage[Model]
    trust: Stage[Trust] | str
    benchmark: Stage[Benchmark] | None = None


class SceneStages:
    """`models` holds, by title, each model and the layers that it is to map.

    Attributes
    ----------
    maps, trust_maps : those models' GeoTIFFs, by title; see `predict_map` and `map_trust`.
    scene, trust : every map, and its limits by title, on the grid that pages show.
    """

    def __init__(
        self,
        cache: Cache,
        settings: SceneSettings,
        models: dict[str, tuple[Mapper, dict[str, Source]]],
        footprints: Stage[Footprints] | None = None,
        blocks: Stage[Blocks] | None = None,
        device: str = "auto",
    ) -> None:
        self.settings, self._models = settings, models
        self.maps: dict[str, Stage[list[Path]]] = {}
        self.trust_maps: dict[str, Stage[list[Path]]] = {}
        own: dict[str, dict[str, Any] | str] = {}
        for title, (mapper, layers) in models.items():
            self.maps[title] = maps = plan_map(cache, mapper.model, layers, device)
            if isinstance(trust := mapper.trust, str):
                own[title] = trust
                continue
            self.trust_maps[title] = rasters = plan_trust_map(maps, trust, thinned=True)
            own[title] = {
                "model": mapper.model,
                "layers": layers,
                "trust": trust,
                "rasters": rasters,
            }
        self.scene: Stage[Scene] = cache.stage(
            f"Composing {settings.name}",
            compose_scene,
            settings=settings,
            predicted=self.maps,
            footprints=footprints,
            blocks=blocks,
        )
        self.trust: Stage[dict[str, MapTrust]] = cache.stage(
            f"Assessing the maps of {settings.name}",
            assess_scene,
            scene=self.scene,
            own=own,
            blocks=blocks,
            device=device,
        )

    def stages(self) -> list[Stage]:
        """All but the activations, which are computed on request."""
        return [*self.maps.values(), self.scene, *self.trust_maps.values(), self.trust]

    def ranking(self) -> list[str]:
        """The maps' titles, best first: on the scene's footprints, else on the study's."""
        scores = self.scene.result().scores().set_index("map")
        scores["overall"] = pd.Series(
            {
                title: mapper.benchmark.result().overall["rmse"]
                for title, (mapper, _) in self._models.items()
                if mapper.benchmark
            },
            dtype=float,
        )
        return scores.sort_values(["rmse", "overall"]).index.tolist()

    def activations(self, title: str) -> Stage[tuple[Grid, np.ndarray]]:
        """The `activation_colours` behind one of `maps`."""
        stage = self.maps[title]
        arguments = {key: stage.arguments[key] for key in ("model", "layers", "device")}
        return stage.cache.stage("Colouring activations", activation_colours, **arguments)

    def full_map(self, title: str) -> AgbMap:
        """Any of the scene's maps at full resolution."""
        if title in self.maps:
            return AgbMap([open_raster(path) for path in self.maps[title].result()])
        return open_ready_made(self.settings.maps[title], self.settings)[1]

    def held_out(self, title: str) -> pd.DataFrame:
        """`lon, lat, observed, predicted`: all of a study's for its own model, else the scene's."""
        if title in self._models and (benchmark := self._models[title][0].benchmark):
            return benchmark.result().predictions[["lon", "lat", "observed", "predicted"]]
        return held_out_pairs(self.scene.result(), title)


def rank_maps(scenes: Iterable[SceneStages]) -> list[str]:
    """The titles of all the scenes' maps, each as the first scene that holds it ranks it."""
    return list(dict.fromkeys(title for scene in scenes for title in scene.ranking()))
