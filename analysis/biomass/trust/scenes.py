"""How far each map of a scene can be trusted, on the scene's grid and at its footprints."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomass.blocks import Blocks
from analysis.biomass.map_inputs import open_inputs
from analysis.biomass.model import Model
from analysis.biomass.results import Scene
from analysis.biomass.scenes import held_out_pairs
from analysis.biomass.trust.assessment import Trust, calibrate_by_block
from analysis.biomass.trust.intervals import Calibration
from analysis.biomass.trust.maps import BANDS, dissimilarity_of, is_outside
from analysis.io.raster_points import windows_around
from analysis.io.rasters import open_raster
from analysis.io.source import Source

MADE_ELSEWHERE = "This map was made elsewhere, so its inputs and its training data are unknown."
TOO_FEW = "Too few footprints are held out, or in too few blocks, to calibrate intervals."


@dataclass(frozen=True)
class MapTrust:
    """One map's limits. What it lacks is None, and a sentence says why.

    Attributes
    ----------
    dissimilarity : (height, width) on the scene's grid, NaN for nodata.
    at_footprints : the same for each of the scene's footprints, NaN for those not held out.
    threshold : a dissimilarity above it is outside the area of applicability.
    """

    calibration: Calibration | None = None
    dissimilarity: np.ndarray | None = None
    at_footprints: np.ndarray | None = None
    threshold: float = float("nan")
    no_intervals: str = TOO_FEW
    no_applicability: str = ""

    @property
    def outside(self) -> np.ndarray | None:
        """See `is_outside`."""
        index = self.dissimilarity
        return None if index is None else is_outside(index, self.threshold)

    @property
    def share_outside(self) -> float:
        """Of the cells with data; NaN without applicability."""
        outside = self.outside
        return np.nan if outside is None else float(np.nanmean(outside, dtype=np.float64))

    def interval_text(self, predicted: float) -> str:
        """The interval around one value, such as "40–180"; "" if there is none."""
        if not self.calibration or np.isnan(predicted):
            return ""
        return "{:.0f}–{:.0f}".format(*self.calibration.intervals.around(np.asarray(predicted)))

    def applicability_text(self, dissimilarity: float) -> str:
        """The word "inside" or "outside"; "" for nodata."""
        outside = is_outside(np.asarray(dissimilarity), self.threshold)
        return "" if np.isnan(outside) else "outside" if outside else "inside"


def assess_scene(
    scene: Scene, own: dict[str, dict[str, Any] | str], blocks: Blocks | None, device: str
) -> dict[str, MapTrust]:
    """By title. `own` holds, for a model's map, the arguments of `_own` or why there are none."""
    assessed = {}
    for one in progress.track(scene.maps):
        match own.get(one.title):
            case dict() as arguments:
                assessed[one.title] = _own(scene, device=device, **arguments)
            case str() as reason:
                assessed[one.title] = MapTrust(no_intervals=reason, no_applicability=reason)
            case None if blocks:
                calibration = calibrate_by_block(held_out_pairs(scene, one.title), blocks.degrees)
                assessed[one.title] = MapTrust(calibration, no_applicability=MADE_ELSEWHERE)
            case None:
                assessed[one.title] = MapTrust(
                    no_intervals="The study has no footprints to calibrate intervals on.",
                    no_applicability=MADE_ELSEWHERE,
                )
    return assessed


def _own(
    scene: Scene,
    model: Model,
    layers: Mapping[str, Source],
    trust: Trust,
    rasters: list[Path],
    device: str,
) -> MapTrust:
    on_grid = open_raster(rasters).read_onto(scene.grid, [BANDS.index("dissimilarity")])[..., 0]
    # The rasters may be thinned, so footprints are read from the inputs.
    footprints = scene.footprints
    at_footprints = np.full(len(footprints), np.nan, np.float32)
    for inputs in open_inputs(model.description, layers) if footprints["held_out"].any() else ():
        waiting = np.flatnonzero(footprints["held_out"] & np.isnan(at_footprints))
        lon, lat = footprints[["lon", "lat"]].to_numpy()[waiting].T
        for points, block, pixels in windows_around(inputs.main, lon, lat):
            channels = inputs.channels(block)[*pixels.T]
            at_footprints[waiting[points]] = dissimilarity_of(channels, inputs, trust, device)
    return MapTrust(trust.calibration, on_grid, at_footprints, trust.applicability.threshold)


def trust_summary(scene: Scene, trusts: Mapping[str, MapTrust]) -> pd.DataFrame:
    """`map, threshold, share_outside, mean_width` of its intervals, and their `coverage`."""
    rows = []
    for one in scene.maps:
        trust, width, coverage = trusts[one.title], np.nan, np.nan
        if trust.calibration:
            low, high = trust.calibration.intervals.around(one.agb)
            width, coverage = np.nanmean(high - low), trust.calibration.overall["covered"]
        rows.append((one.title, trust.threshold, trust.share_outside, width, coverage))
    return pd.DataFrame(
        rows, columns=["map", "threshold", "share_outside", "mean_width", "coverage"]
    )
