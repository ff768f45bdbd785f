"""A map's prediction intervals and applicability as a GeoTIFF."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import rasterio

from analysis import progress
from analysis.biomass.inference import (
    BLOCK_PIXELS,
    GDAL_CACHE_BYTES,
    Precision,
    checked_layers,
    plan_map,
    plan_model,
    save_maps,
)
from analysis.biomass.map_inputs import MapInputs, open_inputs
from analysis.biomass.model import Model
from analysis.biomass.scenes import thinning_step
from analysis.biomass.trust.assessment import Trust
from analysis.biomass.trust.file import plan_trust
from analysis.biomass.trust.intervals import PERCENT
from analysis.cache import Cache, Stage
from analysis.io.cog import write_cog
from analysis.io.rasters import Raster, open_raster
from analysis.io.source import Source
from analysis.spatial.grids import thinned_grid

BANDS = ("agb_low", "agb_high", "dissimilarity", "outside")


def predict_with_trust(
    model_path: Path,
    rasters: Source,
    out: Path,
    trust_out: Path,
    layers: Mapping[str, Source] | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    cache: Cache | None = None,
) -> list[Path]:
    """As `predict_to_file`, and write the map's `BANDS` to `trust_out`."""
    sources, cache = checked_layers(model_path, rasters, layers, [out, trust_out]), cache or Cache()
    trust = plan_trust(cache, model_path)
    maps = plan_map(cache, plan_model(cache, model_path), sources, device, precision)
    written = save_maps(maps.result(), out)
    return written + save_maps(plan_trust_map(maps, trust, thinned=False).result(), trust_out)


def plan_trust_map(
    maps: Stage[list[Path]], trust: Stage[Trust], thinned: bool
) -> Stage[list[Path]]:
    """`map_trust` for a stage from `plan_map`."""
    shared = {name: maps.arguments[name] for name in ("model", "layers", "device")}
    return maps.cache.stage(
        "Mapping applicability", map_trust, maps=maps, trust=trust, thinned=thinned, **shared
    )


def map_trust(
    model: Model,
    layers: Mapping[str, Source],
    maps: list[Path],
    trust: Trust,
    thinned: bool,
    folder: Path,
    device: str,
) -> list[Path]:
    """One COG of `BANDS` for each of `maps`. If `thinned`, of only the pixels that a page shows."""
    paths = [folder / f"trust-{number + 1}.tif" for number in range(len(maps))]
    tags = {"interval": f"{PERCENT}%, Mg/ha", "threshold": f"{trust.applicability.threshold:.9g}"}
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
        for index, inputs in enumerate(open_inputs(model.description, layers)):
            step = thinning_step(inputs.grid) if thinned else 1
            parts = _parts(inputs, open_raster(maps[index]), trust, step, device)
            with progress.share(index / len(maps), 1 / len(maps)):
                write_cog(paths[index], thinned_grid(inputs.grid, step), parts, BANDS, tags=tags)
    return paths


def dissimilarity_of(
    channels: np.ndarray, inputs: MapInputs, trust: Trust, device: str
) -> np.ndarray:
    """(..., channels) from `inputs` -> (...) the dissimilarity index; NaN where one is missing."""
    valid = ~np.isnan(channels.sum(axis=-1))
    index = np.full(valid.shape, np.nan, np.float32)
    vectors = inputs.description.standardise(channels[valid])
    index[valid] = trust.applicability.dissimilarity(vectors, device)
    return index


def is_outside(dissimilarity: np.ndarray, threshold: float) -> np.ndarray:
    """1 outside the area of applicability, 0 inside it, and NaN for nodata."""
    return np.where(np.isnan(dissimilarity), dissimilarity, dissimilarity > threshold)


def _parts(
    inputs: MapInputs, agb: Raster, trust: Trust, step: int, device: str
) -> Iterator[tuple[int, int, np.ndarray]]:
    middles = (slice(step // 2, None, step),) * 2
    for block in progress.track(inputs.main.blocks(step * max(1, BLOCK_PIXELS // step))):
        predicted = agb.read(block, [0])[..., 0][middles]
        if np.isfinite(predicted).any():
            index = dissimilarity_of(inputs.channels(block)[middles], inputs, trust, device)
            unknown = (predicted * np.nan,) * 2
            ends = trust.calibration.intervals.around(predicted) if trust.calibration else unknown
            bands = [*ends, index, is_outside(index, trust.applicability.threshold)]
            yield block[0] // step, block[1] // step, np.dstack(bands)
