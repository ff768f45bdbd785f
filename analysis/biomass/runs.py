"""Running a model on a raster that the study does not name, and keeping the map."""

from dataclasses import dataclass
from pathlib import Path

from analysis.biomass.inference import plan_model, save_maps
from analysis.biomass.map_inputs import open_inputs
from analysis.biomass.results import model_title
from analysis.biomass.scene_stages import Mapper, SceneStages
from analysis.biomass.settings import SceneSettings
from analysis.biomass.stages import BiomassStages
from analysis.biomass.trust.file import plan_trust
from analysis.cache import Cache, compute
from analysis.errors import InputError
from analysis.home import home_folder
from analysis.io.source import Source


@dataclass(frozen=True)
class Run:
    """A finished map: as a scene, and as files that clearing the cache leaves alone.

    Attributes
    ----------
    study_head : the head, if the model is one of the study's.
    """

    stages: SceneStages
    paths: list[Path]
    study_head: str | None


def file_mapper(cache: Cache, path: Path) -> Mapper:
    """A model file, with its trust file if that can be used."""
    try:
        return Mapper(plan_model(cache, path), plan_trust(cache, path))
    except InputError as error:
        return Mapper(plan_model(cache, path), str(error))


def run_model(
    mapper: Mapper, layers: dict[str, Source], year: int | None, study: BiomassStages | None
) -> Run:
    """Map `layers`. If the model is that `study`'s, its held-out footprints test the map."""
    description = mapper.model.result().description
    first = open_inputs(description, layers)[0].main.files[0].path  # refuses before any checksum
    title = model_title(description.stack.name, description.head)
    stages = SceneStages(
        mapper.model.cache,
        SceneSettings.model_construct(name=first.name, year=year),
        {title: (mapper, layers)},
        study.footprints if study else None,  # nothing tells what a model file was trained on
        study.blocks if study else None,
    )
    maps = stages.maps[title]
    # The key in the name means that a different map never replaces an earlier one. As ten digits,
    # no part of it passes for the map's year.
    name = f"{first.stem[:80]}-{description.head}-{int(maps.key[:8], 16):010}"
    paths = save_maps(maps.result(), home_folder() / "maps" / f"{name}.tif")
    compute(stages.stages())
    return Run(stages, paths, description.head if study else None)
