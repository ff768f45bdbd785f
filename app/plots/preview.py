"""Inputs on a map, before anything is computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from bokeh.plotting import figure

from analysis.spatial.mercator import Bounds, bounds_around, project, turns_towards
from analysis.start.readings import Reading
from app.plots.maps import WORLD, map_figure
from app.plots.theme import INK, MUTED, SERIES, class_colours

MOST_MARKS, CROWD = 6000, 300
MARKS: dict[str, dict[str, Any]] = {
    "Embeddings": {"marker": "square", "size": 2, "fill_color": MUTED, "fill_alpha": 0.3},
    "Biomass samples": {"size": 6, "fill_color": SERIES[0], "line_color": "white"},
    "Reference biomass": {
        "marker": "diamond",
        "size": 8,
        "fill_color": SERIES[1],
        "line_color": "white",
    },
    "Species plots": {"size": 6, "fill_color": INK, "line_color": "white"},
}


def preview_map(readings: Sequence[Reading], height: int) -> tuple[figure, dict[str, str]]:
    """A map of readings, and the colour of each thing on it by name."""
    bounds = _bounds(readings)
    colours: dict[str, str] = {}
    plot = map_figure("preview", bounds, height=height)
    for reading in readings:
        if reading.areas is None:
            continue
        labels = reading.areas["label"].tolist()
        own = class_colours(labels) if any(labels) else {"": SERIES[2]}
        fills = [own[label] for label in labels]
        xs, ys = zip(*(_rings(shape, bounds) for shape in reading.areas.geometry), strict=True)
        alpha = 0.5 if any(labels) else 0.1
        plot.multi_polygons(xs, ys, fill_color=fills, line_color=fills, fill_alpha=alpha)
        colours |= {label or reading.title or "Rasters": colour for label, colour in own.items()}
    for title, style in MARKS.items():
        for reading in (one for one in readings if one.title == title):
            if reading.places is None:
                continue
            order = np.random.default_rng(0).permutation(len(reading.places))
            lon, lat = reading.places[order[:MOST_MARKS]].T
            x, y = project(lon, lat, bounds)
            crowded = (
                {"size": 4, "line_width": 0.4} if len(x) > CROWD and "line_color" in style else {}
            )
            plot.scatter(x, y, name=title, **{"line_color": None} | style | crowded)
            colours[title] = style["fill_color"]
    return plot, colours


def _bounds(readings: Sequence[Reading]) -> Bounds:
    """Around the places, if there are any: a map may cover the whole world."""
    places = [one.places for one in readings if one.places is not None] or [
        shapely.get_coordinates(one.areas.geometry) for one in readings if one.areas is not None
    ]
    if not places:
        return WORLD
    west, south, east, north = bounds_around(*np.concatenate(places).T)
    margin_x, margin_y = 0.06 * (east - west), min(0.06 * (north - south), 1)
    return west - margin_x, max(south - margin_y, -85), east + margin_x, min(north + margin_y, 88)


def _rings(shape: shapely.Geometry, bounds: Bounds) -> tuple[list, list]:
    """x and y by polygon and ring, no finer than a preview needs."""
    finest = (bounds[2] - bounds[0]) / 1500
    parts = shapely.get_parts(shapely.simplify(shape, finest, preserve_topology=False))
    xs, ys = [], []
    for part in parts[~shapely.is_empty(parts)]:
        turn = [turns_towards(np.array(part.centroid.x), bounds), 0]
        rings = [
            project(*(np.array(ring.coords)[:, :2] + turn).T) for ring in shapely.get_rings(part)
        ]
        xs.append([x for x, _ in rings])
        ys.append([y for _, y in rings])
    return xs, ys
