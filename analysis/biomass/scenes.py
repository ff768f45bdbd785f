"""A scene's maps, imagery and footprints, brought onto one grid for comparison."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import Transformer

from analysis import progress
from analysis.biomass.blocks import TEST_FOLD, Blocks
from analysis.biomass.results import Scene, SceneMap
from analysis.biomass.rows import draw_at_most, select
from analysis.biomass.settings import SceneSettings
from analysis.colours import true_colours
from analysis.errors import InputError
from analysis.io.biomass.agb_maps import AgbMap, AgbMapSource, open_agb_map
from analysis.io.biomass.footprints import Footprints
from analysis.io.raster_points import locate_within, windows_around
from analysis.io.rasters import Raster, open_raster
from analysis.spatial.grids import thinned_grid, window_grid
from analysis.spatial.tiles import Grid

MOST_SIDE_CELLS, MOST_FOOTPRINTS = 2048, 200_000


def compose_scene(
    settings: SceneSettings,
    predicted: dict[str, list[Path]],
    footprints: Footprints | None,
    blocks: Blocks | None,
    folder: Path,
) -> Scene:
    """Gather the study's `predicted` maps, by title, and the scene's ready-made ones."""
    opened = {title: AgbMap([open_raster(paths)]) for title, paths in predicted.items()}
    if taken := opened.keys() & settings.maps.keys():
        raise InputError(f"Scene {settings.name}: {taken.pop()!r} is the title of a predicted map.")
    years: dict[str, int | None] = dict.fromkeys(opened, settings.year)
    for title, source in settings.maps.items():
        years[title], opened[title] = open_ready_made(source, settings)
    rasters = {title: as_one_raster(agb_map) for title, agb_map in opened.items()}
    first = next(iter(rasters.values()))
    grid = thinned_grid(first.grid, thinning_step(first.grid))
    maps = []
    for title, raster in progress.track(rasters.items()):
        is_own = title in predicted
        agb = opened[title].read_onto(grid)
        spread = raster.read_onto(grid, [1])[..., 0] if is_own and raster.bands[1:] else None
        if np.isnan(agb).all():
            raise InputError(f"{raster.name} has no values within scene {settings.name}.")
        credit = "" if is_own else settings.credit or "made elsewhere"
        maps.append(SceneMap(title, agb, spread, credit, years[title]))
    imagery = _colours(settings.imagery.open(), grid) if settings.imagery else None

    types = dict.fromkeys(["lon", "lat", "observed"], "float64")
    types |= {"year": "Int16", "region": "str", "land_cover": "str", "held_out": "bool"}
    inside = pd.DataFrame(columns=list(types))
    if footprints and blocks:
        inside = _footprints_in(first, settings.year, footprints, blocks, folder)
    inside = inside[list(types)].astype(types)
    lon, lat = inside["lon"].to_numpy(), inside["lat"].to_numpy()
    x, y = Transformer.from_crs(4326, grid.crs, always_xy=True).transform(lon, lat)
    values = {title: _values_at(opened[title], rasters[title], lon, lat) for title in opened}
    return Scene(settings.name, grid, maps, imagery, inside.assign(x=x, y=y), pd.DataFrame(values))


def training_places(footprints: Footprints, blocks: Blocks | None, folder: Path) -> pd.DataFrame:
    """`lon, lat` of the samples that the mapping models were fitted to; without blocks, of all."""
    if blocks:
        rows = select(blocks.rows, partial(blocks.clear_of, blocks.fold == TEST_FOLD), folder)
    else:
        rows = np.flatnonzero(footprints.agb >= 0)
    return pd.DataFrame({"lon": footprints.lon[rows], "lat": footprints.lat[rows]})


def as_one_raster(agb_map: AgbMap) -> Raster:
    """All of a map's files, on the pixels of the first."""
    return Raster([file for mosaic in agb_map.mosaics for file in mosaic.files])


def held_out_pairs(scene: Scene, title: str) -> pd.DataFrame:
    """`lon, lat, observed, predicted` of the held-out footprints that one map covers."""
    pairs = scene.footprints[["lon", "lat", "observed"]].assign(
        predicted=scene.at_footprints[title].to_numpy()
    )
    return pairs[scene.footprints["held_out"]].dropna()


def open_ready_made(source: AgbMapSource, scene: SceneSettings) -> tuple[int | None, AgbMap]:
    """A map made elsewhere, and its year: the one that it states, else the scene's."""
    stated = source.year or scene.year
    years = open_agb_map(source.model_copy(update={"year": stated}))
    if len(years) > 1:
        raise InputError(
            f"{source.name} holds the years {', '.join(map(str, years))}: "
            f"set the `year` of scene {scene.name}."
        )
    ((year, agb_map),) = years.items()
    return stated or year, agb_map


def thinning_step(grid: Grid) -> int:
    """A page shows one pixel in so many, along both axes."""
    return -(-max(grid.height, grid.width) // MOST_SIDE_CELLS)


def _colours(raster: Raster, grid: Grid) -> np.ndarray:
    if len(raster.bands) not in (3, 4):
        raise InputError(
            f"{raster.name}: imagery must have red, green and blue bands, "
            f"but it has {len(raster.bands)}."
        )
    values = raster.read_onto(grid, [0, 1, 2])
    if np.isnan(values).all():
        raise InputError(f"{raster.name}: the imagery does not cover its scene.")
    return true_colours(values)


def _footprints_in(
    raster: Raster, year: int | None, footprints: Footprints, blocks: Blocks, folder: Path
) -> pd.DataFrame:
    def is_inside(rows: np.ndarray) -> np.ndarray:
        inside = locate_within(raster, footprints.lon[rows], footprints.lat[rows])[1]
        return inside & np.isin(footprints.year[rows], [0, year]) if year else inside

    rows = np.array(
        draw_at_most(select(blocks.rows, is_inside, folder), MOST_FOOTPRINTS, 0, folder)
    )
    return footprints.describe(rows).assign(held_out=blocks.is_tested([TEST_FOLD], rows))


def _values_at(agb_map: AgbMap, raster: Raster, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    values = np.full(len(lon), np.nan, np.float32)
    for points, block, pixels in windows_around(raster, lon, lat):
        values[points] = agb_map.read_onto(window_grid(raster.grid, block))[*pixels.T]
    return values
