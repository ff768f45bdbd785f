"""The base of every map. Add glyphs to it at `analysis.spatial.mercator.project(lon, lat)`."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from bokeh.models import (
    CustomJS,
    CustomJSTicker,
    CustomJSTickFormatter,
    MetricLength,
    NoOverlap,
    PanTool,
    Range1d,
    ResetTool,
    ScaleBar,
    TileRenderer,
    WheelZoomTool,
    WMTSTileSource,
)
from bokeh.plotting import figure

from analysis.spatial import outlines
from analysis.spatial.mercator import RADIUS_M, Bounds, project, project_lines
from app.assets import asset
from app.plots.figures import new_figure
from app.plots.theme import GREY, INK, LAND, LINE, SANS, SEA

WORLD: Bounds = (-170, -56, 180, 72)
LEAST_SPAN_M = 500

# Each axis as JavaScript: metres to degrees, degrees to metres, and its two hemispheres.
_AXES = (
    ("m => m / R / RAD", "d => d * RAD * R", "WE"),
    ("m => Math.atan(Math.sinh(m / R)) / RAD", "d => Math.asinh(Math.tan(d * RAD)) * R", "SN"),
)
_TICKS = """
const [low, high] = [cb_data.start, cb_data.end].map(degrees)
const rough = (high - low) / 7, power = 10 ** Math.floor(Math.log10(rough))
const step = (rough > 20 ? [3, 6, 9] : [1, 2, 5, 10]).find(n => n * power >= rough) * power
const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1
return Array.from({length}, (_, i) => metres((first + i) * step))
"""
_TOOLBAR_STYLE = """
:host(.bk-inner) { background: none; pointer-events: none; }
:host > * { background-color: white; pointer-events: auto; }
"""
_LABEL = """
const angle = +(degrees(tick) - 360 * Math.round(degrees(tick) / 360)).toFixed(5)
return `${Math.abs(angle)}°` + (angle % 180 ? sides[+(angle > 0)] : "")
"""


def map_figure(
    name: str,
    bounds: Bounds = WORLD,
    *,
    countries: bool = True,
    linked_to: figure | None = None,
    **options: Any,
) -> figure:
    """A map that opens on `bounds` and stays in true proportion at any size.

    It has degree axes, a scale bar for its middle latitude, and the countries around `bounds`.
    A map `linked_to` another, of the same size, pans and zooms with it.
    """
    zoom = WheelZoomTool(zoom_on_axis=False, speed=1 / 500, visible=False)
    plot = new_figure(
        name,
        **{"height": 480, "toolbar_location": "right", "toolbar_inner": True} | options,
        x_range=linked_to.x_range if linked_to else Range1d(),
        y_range=linked_to.y_range if linked_to else Range1d(),
        tools=[PanTool(visible=False), zoom, ResetTool()],
        active_scroll=zoom,
        background_fill_color=SEA,
        lod_threshold=None,
        # Wide enough for any label, so that zooming never changes the frame.
        min_border_left=58,
        min_border_right=1,
        min_border_top=1,
    )
    plot.outline_line_color = LINE
    plot.toolbar.stylesheets = [_TOOLBAR_STYLE]
    plot.grid.visible = False
    _label_in_degrees(plot)
    if not linked_to:
        show_bounds(plot, bounds)
    _keep_true(plot, _add_scale_bar(plot), _add_countries(plot, bounds) if countries else [])
    return plot


def show_bounds(plot: figure, bounds: Bounds) -> None:
    """Move the map to `bounds`, and make that the view that its reset button returns to."""
    x, y = project(bounds[::2], bounds[1::2])
    for axis_range, ends in ((plot.x_range, x), (plot.y_range, y)):
        if np.ptp(ends) < LEAST_SPAN_M:
            ends[:] = ends.mean() + np.array([-0.5, 0.5]) * LEAST_SPAN_M
        if not plot.x_range.tags:  # later, the browser fits the bounds to the pane
            axis_range.update(start=ends[0], end=ends[1], reset_start=ends[0], reset_end=ends[1])
    plot.x_range.tags = [x[0], y[0], x[1], y[1]]


def show_web_basemap(plot: figure, shown: bool) -> None:
    """Put OpenStreetMap under the data. The browser then fetches it from the internet."""
    renderers = [renderer for renderer in plot.renderers if not isinstance(renderer, TileRenderer)]
    if shown:
        source = WMTSTileSource(
            url="https://tile.openstreetmap.org/{Z}/{X}/{Y}.png",
            attribution="© OpenStreetMap contributors",
            max_zoom=19,
        )
        renderers.append(TileRenderer(tile_source=source, level="underlay"))
    plot.renderers = renderers


def _label_in_degrees(plot: figure) -> None:
    for axis, (degrees, metres, sides) in zip((plot.xaxis, plot.yaxis), _AXES, strict=True):
        given = f"const R = {RADIUS_M}, RAD = Math.PI / 180, sides = '{sides}';"
        given += f"const degrees = {degrees}, metres = {metres};"
        axis.ticker = CustomJSTicker(major_code=given + _TICKS)
        axis.formatter = CustomJSTickFormatter(code=given + _LABEL)
        axis.update(axis_line_color=None, major_label_text_font_size="11px")
        axis.major_label_policy = NoOverlap(min_distance=8)


def _add_scale_bar(plot: figure) -> Range1d:
    """Returns the map's width on the ground, which Mercator metres overstate."""
    ground = Range1d(start=0, end=plot.x_range.end - plot.x_range.start, syncable=False)
    bar = ScaleBar(
        range=ground,
        dimensional=MetricLength(include=["m", "km"]),
        location="bottom_left",
        level="overlay",
        bar_length=0.14,
        bar_length_units="percent",
        bar_line_color=INK,
        bar_line_width=1.5,
        label_location="above",
        label_standoff=2,
        label_text_font=SANS,
        label_text_font_size="11px",
        label_text_color=INK,
        padding=5,
        border_line_color=None,
        background_fill_alpha=0.75,
    )
    plot.add_layout(bar)
    return ground


def _add_countries(plot: figure, bounds: Bounds) -> list[Any]:
    x, y = _country_rings(bounds)
    style = {"fill_color": LAND, "line_color": GREY, "line_width": 0.5}
    return [plot.patches([x], [y], level="image", **style)]


@lru_cache(maxsize=16)
def _country_rings(bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """Outlines as far around `bounds` as a wide pane shows, no finer than they need to be."""
    west, south, east, north = bounds
    span = max(east - west, north - south, 5)
    box = np.array([west - 1.5 * span, max(south - span, -85), east + 1.5 * span, north + span])
    shapes = outlines.countries().geometry
    turns = (0, 360) if east > 180 else (0,)
    moved = np.concatenate([shapes.translate(turn).to_numpy() for turn in turns])
    parts = shapely.get_parts(shapely.clip_by_rect(moved, *box))
    parts = shapely.simplify(parts[shapely.area(parts) > (span / 500) ** 2], span / 1500)
    x, y = project_lines(shapely.get_exterior_ring(parts))
    return x.astype(np.float32), y.astype(np.float32)


def _keep_true(plot: figure, ground: Range1d, countries: list[Any]) -> None:
    def run(task: str) -> CustomJS:
        given = {"plot": plot, "ground": ground, "outlines": countries, "radius": RADIUS_M}
        return CustomJS(args=given | {"task": task}, code=asset("map_frame.js"))

    resize = run("resize")
    plot.js_on_change("inner_width", resize)
    plot.js_on_change("inner_height", resize)
    plot.js_on_event("reset", run("home"))
    plot.x_range.js_on_change("tags", run("home"))
    plot.y_range.js_on_change("end", run("measure"))
