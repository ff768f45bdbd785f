"""Running a model on a raster that the study does not name, and keeping the map."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.biomass.activations import activation_colours
from analysis.biomass.inference import plan_map, save_maps
from analysis.biomass.map_inputs import open_inputs
from analysis.biomass.model import Model
from analysis.biomass.results import Scene, model_title
from analysis.biomass.scenes import compose_scene
from analysis.biomass.settings import SceneSettings
from analysis.biomass.stages import BiomassStages
from analysis.cache import Stage
from analysis.home import home_folder
from analysis.io.source import Source
from analysis.spatial.tiles import Grid


@dataclass(frozen=True)
class Run:
    """A finished map: as a scene, and as files that clearing the cache leaves alone.

    Attributes
    ----------
    activations : the `activation_colours` behind the map, computed on request.
    study_head : the head, if the model is one of the study's.
    """

    scene: Scene
    paths: list[Path]
    activations: Stage[tuple[Grid, np.ndarray]]
    study_head: str | None


def run_model(
    model: Stage[Model], layers: dict[str, Source], year: int | None, study: BiomassStages | None
) -> Run:
    """Map `layers`. If the model is that `study`'s, its held-out footprints test the map."""
    cache, description = model.cache, model.result().description
    first = open_inputs(description, layers)[0].main.files[0].path  # refuses before any checksum
    title = model_title(description.stack.name, description.head)
    maps = plan_map(cache, model, layers)
    # The key in the name means that a different map never replaces an earlier one.
    name = f"{first.stem[:80]}-{description.head}-{maps.key[:8]}"
    paths = save_maps(maps.result(), home_folder() / "maps" / f"{name}.tif")
    settings = SceneSettings.model_construct(name=first.name, year=year)
    if study:
        scene = study.scene_of(first.name, {title: maps}, settings)
    else:  # nothing tells which footprints this model was trained on
        arguments = {"predicted": {title: maps}, "footprints": None, "blocks": None}
        scene = cache.stage(
            f"Composing {first.name}", compose_scene, settings=settings, **arguments
        )
    activations = cache.stage(
        "Colouring activations", activation_colours, model=model, layers=layers
    )
    return Run(scene.result(), paths, activations, description.head if study else None)
