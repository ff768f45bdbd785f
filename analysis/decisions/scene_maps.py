"""Scenes' maps, gathered by title and year so that an area may span several scenes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from analysis.biomass.scene_stages import SceneStages
from analysis.biomass.trust_maps import BANDS
from analysis.decisions.map_errors import MapErrors, fit_errors
from analysis.decisions.totals import MapPart, YearMap
from analysis.io.biomass.agb_maps import open_agb_map
from analysis.io.rasters import open_raster
from analysis.metrics import regression_scores
from analysis.spatial.tiles import Grid


def gather_maps(scenes: Iterable[SceneStages]) -> list[YearMap]:
    """The maps with the smallest held-out errors come first, and of each the latest year."""
    parts: dict[tuple[str, int | None], list[MapPart]] = defaultdict(list)
    tests: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for scene in scenes:
        for title in [*scene.maps, *scene.settings.maps]:
            whole, read_outside = scene.full_map(title), _outside_reader(scene, title)
            parts[title, _year(scene, title)] += [
                MapPart(replace(whole, mosaics=[mosaic]), read_outside) for mosaic in whole.mosaics
            ]
            if not (title in scene.maps and tests[title]):  # a model's are the same in every scene
                tests[title].append(scene.held_out(title))

    errors: dict[str, Callable[[], MapErrors | None]] = {}
    rmse = {}
    for title, frames in tests.items():
        pairs = pd.concat(frames).drop_duplicates()
        errors[title] = cache(partial(fit_errors, pairs))
        scores = regression_scores(pairs["observed"], pairs["predicted"])
        rmse[title] = np.nan_to_num(scores["rmse"], nan=np.inf)
    maps = [YearMap(title, year, own, errors[title]) for (title, year), own in parts.items()]
    return sorted(maps, key=lambda one: (rmse[one.title], -(one.year or 0)))


def _year(scene: SceneStages, title: str) -> int | None:
    settings = scene.settings
    if source := settings.maps.get(title):
        return source.year or settings.year or next(iter(open_agb_map(source)))
    return settings.year or next((one.year for one in settings.layers.values() if one.year), None)


def _outside_reader(scene: SceneStages, title: str) -> Callable[[Grid], np.ndarray] | None:
    if title not in scene.trust_maps:
        return None
    raster = cache(lambda: open_raster(scene.trust_maps[title].result()))
    return lambda grid: raster().read_onto(grid, [BANDS.index("outside")])[..., 0]
