"""Any layer of a scene as a GeoTIFF, on the full-resolution grid of the scene's first map."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from analysis import progress
from analysis.biomass.inference import BLOCK_PIXELS
from analysis.biomass.scene_stages import SceneStages
from analysis.biomass.scenes import as_one_raster
from analysis.io.cog import write_cog
from analysis.io.map_files import SIMULATED_TAG, write_bands
from analysis.io.rasters import open_raster
from analysis.spatial.grids import window_grid
from analysis.spatial.tiles import Grid

COLOURS = ["red", "green", "blue"]


class SceneLayer(NamedTuple):
    """A `kind` of layer, of the map `title`; a difference is that map minus the `other`."""

    kind: Literal[
        "agb",
        "agb_sd",
        "agb_low",
        "agb_high",
        "difference",
        "applicability",
        "imagery",
        "activations",
    ]
    title: str = ""
    other: str = ""


def write_layer(stages: SceneStages, layer: SceneLayer, stem: Path, simulated: bool) -> Path:
    """Write `stem`.tif. Applicability and activations keep the grids that they were computed on."""
    scene = stages.scene.result()
    if layer.kind == "applicability":
        trust = stages.trust.result()[layer.title]
        assert trust.dissimilarity is not None and trust.outside is not None
        bands = {"outside": trust.outside, "dissimilarity": trust.dissimilarity}
        return write_bands(stem, scene.grid, bands, simulated=simulated)
    if layer.kind == "activations":
        grid, colours = stages.activations(layer.title).result()
        planes = np.where(colours[..., 3:] > 0, colours[..., :3], np.nan).transpose(2, 0, 1)
        return write_bands(stem, grid, dict(zip(COLOURS, planes, strict=True)), simulated=simulated)
    first, read = as_one_raster(stages.full_map(scene.maps[0].title)), _reader(stages, layer)
    blocks = progress.track(first.blocks(BLOCK_PIXELS))
    parts = ((*block[:2], read(window_grid(first.grid, block))) for block in blocks)
    names, unit = (COLOURS, "") if layer.kind == "imagery" else ([layer.kind], "Mg/ha")
    path = stem.with_name(f"{stem.name}.tif")
    write_cog(path, first.grid, parts, names, unit=unit, tags=SIMULATED_TAG if simulated else None)
    return path


def _reader(stages: SceneStages, layer: SceneLayer) -> Callable[[Grid], np.ndarray]:
    if layer.kind == "imagery":
        assert stages.settings.imagery
        imagery = stages.settings.imagery.open()
        return lambda grid: imagery.read_onto(grid, [0, 1, 2])
    if layer.kind == "agb_sd":
        raster = open_raster(stages.maps[layer.title].result())
        return lambda grid: raster.read_onto(grid, [1])
    agb = stages.full_map(layer.title)
    if layer.kind == "difference":
        other = stages.full_map(layer.other)
        return lambda grid: agb.read_onto(grid) - other.read_onto(grid)
    if layer.kind == "agb":
        return agb.read_onto
    calibration = stages.trust.result()[layer.title].calibration
    assert calibration
    return lambda grid: calibration.intervals.around(agb.read_onto(grid))[layer.kind == "agb_high"]
