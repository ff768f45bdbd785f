"""The look of every figure, whether made with Bokeh or with HoloViews."""

import math
from collections.abc import Callable
from typing import Any

from bokeh.models import ColorBar, Legend, Plot
from bokeh.plotting import figure

from app.plots.theme import GREY, INK, LINE, MUTED, SANS


def new_figure(name: str, **options: Any) -> figure:
    """A styled figure as wide as its pane, with no tools unless `tools` names some."""
    defaults = {"height": 320, "sizing_mode": "stretch_width", "tools": ""}
    plot = figure(**(defaults | options))
    style_figure(plot, name)
    return plot


def styled(name: str) -> Callable[[Any, Any], None]:
    """A HoloViews hook that applies `style_figure`: `.opts(hooks=[styled("scatter")])`."""
    return lambda plot, element: style_figure(plot.state, name)


def style_figure(plot: Plot, name: str) -> None:
    """Style a figure, and name it for browser tests. Call it again after adding a legend."""
    plot.update(name=name, outline_line_color=None, border_fill_color="white")
    plot.stylesheets = [".bk-Canvas { --outline-width: 0 }"]  # no dotted frame after a click
    plot.toolbar.update(logo=None)
    if plot.title:
        plot.title.update(**_text("text", INK, 14))
    for axis in plot.axis:
        axis.update(axis_line_color=GREY, major_tick_line_color=GREY, minor_tick_line_color=None)
        axis.update(major_tick_in=0, major_tick_out=4)
        axis.update(**_text("axis_label_text", INK, 13), **_text("major_label_text", MUTED, 12))
    for grid in plot.grid:
        grid.update(grid_line_color=LINE, grid_line_alpha=0.6)
    for legend in plot.select(Legend):
        legend.update(border_line_color=None, **_text("label_text", INK, 12))
    for bar in plot.select(ColorBar):
        bar.update(**_text("title_text", INK, 12), **_text("major_label_text", MUTED, 12))


def _text(prefix: str, colour: str, size_px: int) -> dict[str, Any]:
    size = f"{0.75 * size_px}pt"  # Panel's theme would take "13px" for unset, and replace it
    style = {"font": SANS, "color": colour, "font_size": size, "font_style": "normal"}
    return {f"{prefix}_{key}": value for key, value in style.items()}


def round_up(value: float) -> float:
    """A round end for an axis or a colour ramp: 65, 150 or 0.25; 1 unless `value` is positive."""
    if not value > 0:
        return 1.0
    step = 10 ** math.floor(math.log10(value)) / 2
    return round(math.ceil(value / step) * step, 12)
