"""Scenes' maps, gathered by title and year so that an area may span several scenes."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from analysis.biomass.scene_stages import SceneStages, rank_maps
from analysis.biomass.trust.maps import BANDS
from analysis.decisions.map_errors import fit_errors
from analysis.decisions.totals import MapPart, YearMap
from analysis.io.rasters import open_raster
from analysis.spatial.tiles import Grid


def gather_maps(scenes: Collection[SceneStages]) -> list[YearMap]:
    """The best maps come first (see `rank_maps`), and of each the latest year."""
    parts: dict[tuple[str, int | None], list[MapPart]] = defaultdict(list)
    tests: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for scene in scenes:
        for title, year in ((one.title, one.year) for one in scene.scene.result().maps):
            whole, read_outside = scene.full_map(title), _outside_reader(scene, title)
            parts[title, year] += [
                MapPart(replace(whole, mosaics=[mosaic]), read_outside) for mosaic in whole.mosaics
            ]
            if not (title in scene.maps and tests[title]):  # a model's are the same in every scene
                tests[title].append(scene.held_out(title))

    errors = {
        title: cache(partial(fit_errors, pd.concat(frames).drop_duplicates()))
        for title, frames in tests.items()
    }
    best_first = rank_maps(scenes)
    maps = [YearMap(title, year, own, errors[title]) for (title, year), own in parts.items()]
    return sorted(maps, key=lambda one: (best_first.index(one.title), -(one.year or 0)))


def _outside_reader(scene: SceneStages, title: str) -> Callable[[Grid], np.ndarray] | None:
    if title not in scene.trust_maps:
        return None
    raster = cache(lambda: open_raster(scene.trust_maps[title].result()))
    return lambda grid: raster().read_onto(grid, [BANDS.index("outside")])[..., 0]
