"""What the drawer shows of one biomass footprint."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.biomass.results import Benchmark
from analysis.biomass.trust.intervals import PERCENT
from analysis.spatial.mercator import bounds_around, project
from app.plots.biomass_maps import cell_at
from app.plots.biomass_pictures import ScenePictures
from app.plots.maps import map_figure
from app.plots.markup import ramp_html
from app.plots.places import place_text
from app.plots.theme import BIOMASS, GREY, INK
from app.plots.validation_cell import biomass_picture, imagery_picture
from app.views.charts import chart
from app.views.parts import column, heading, html, note, stats, table
from app.views.validation.cell import chip_grid
from app.visitor import Visitor

CHIP_RADIUS = 12
MOST_LOCATOR_DOTS = 5000


def open_test_sample(
    visitor: Visitor, benchmark: Benchmark, position: int, others: Sequence[Benchmark]
) -> None:
    """A row of a benchmark's predictions, with what the `others` predict for the same sample."""
    samples = benchmark.predictions
    sample = samples.iloc[position]
    if "lon" not in samples or pd.isna(sample["lon"]):
        unplaced = note("These predictions come without coordinates.")
        _open(visitor, sample, {benchmark.title: sample["predicted"]}, unplaced)
        return
    identity = ["lon", "lat", "observed"]
    predicted = {}
    for other in others:
        same = (other.predictions.reindex(columns=identity) == sample[identity]).all(axis=1)
        if same.any():
            predicted[other.title] = other.predictions.loc[same, "predicted"].iloc[0]
    bounds = bounds_around(samples["lon"], samples["lat"])
    locator = map_figure("footprint-place", bounds, height=280)
    some = samples.iloc[:: 1 + len(samples) // MOST_LOCATOR_DOTS]
    locator.scatter(*project(some["lon"], some["lat"], bounds), size=2, color=GREY)
    place = project([sample["lon"]], [sample["lat"]], bounds)
    locator.scatter(*place, size=12, color=INK, line_color="white", line_width=2)
    pane = chart(locator)
    _open(visitor, sample, predicted, heading("Among the test samples"), pane)


def open_mapped_footprint(visitor: Visitor, pictures: ScenePictures, position: int) -> None:
    """A row of a scene's footprints, with the pixels around it in every map."""
    scene, top = pictures.scene, pictures.highest_agb
    footprint = scene.footprints.iloc[position]
    row, column_ = cell_at(scene.grid, *map(float, project(*footprint[["lon", "lat"]]))) or (0, 0)

    def around(values: np.ndarray) -> np.ndarray:
        first = np.array([row, column_]) - CHIP_RADIUS
        part = values[
            max(first[0], 0) : row + CHIP_RADIUS + 1, max(first[1], 0) : column_ + CHIP_RADIUS + 1
        ]
        before = np.maximum(-first, 0)
        after = 2 * CHIP_RADIUS + 1 - before - part.shape[:2]
        padding = [*zip(before, after, strict=True), (0, 0)][: part.ndim]
        return np.pad(part.astype(float), padding, constant_values=np.nan)

    chips = [] if scene.imagery is None else [("Imagery", imagery_picture(around(scene.imagery)))]
    chips += [(one.title, biomass_picture(around(one.agb), top)) for one in scene.maps]
    _open(
        visitor,
        footprint,
        scene.at_footprints.iloc[position].to_dict(),
        note("Held out: none of the study's own maps was trained on it."),
        heading(f"{2 * CHIP_RADIUS + 1} × {2 * CHIP_RADIUS + 1} cells, centred on the footprint"),
        chip_grid(chips),
        html(ramp_html("Mg/ha", BIOMASS, "0", f"{top:g}")),
        limits=pd.DataFrame(_limits(pictures, title, position) for title in scene.at_footprints),
    )


def _limits(pictures: ScenePictures, title: str, position: int) -> dict[str, str | None]:
    trust, predicted = pictures.trusts[title], pictures.scene.at_footprints[title].iloc[position]
    index = np.nan if trust.at_footprints is None else trust.at_footprints[position]
    return {
        f"{PERCENT}% interval": trust.interval_text(predicted) or None,
        "Applicability": trust.applicability_text(index) or None,
    }


def _open(
    visitor: Visitor,
    sample: pd.Series,
    predicted: Mapping[str, float],
    *more: Any,
    limits: pd.DataFrame | None = None,
) -> None:
    known = sample.dropna()
    figures = {"observed, Mg/ha": f"{known['observed']:.0f}"}
    figures |= {key: f"{known[key]:.0f}" for key in ("year", "fold") if known.get(key)}
    facts = " · ".join(str(known[key]) for key in ("region", "land_cover") if key in known)
    values = pd.DataFrame({"Model": list(predicted), "Mg/ha": list(map(float, predicted.values()))})
    values["Error"] = values["Mg/ha"] - known["observed"]
    if limits is not None:
        values = values.join(limits.dropna(axis=1, how="all"))
    content = [
        *[note(facts)] * bool(facts),
        stats(figures),
        table(values, {"Mg/ha": ".1f", "Error": "+.1f"}),
    ]
    place = f" at {place_text(known['lon'], known['lat'])}" if "lon" in known else ""
    visitor.open_drawer(f"Footprint{place}", column(*content, *more, gap="10px"))
