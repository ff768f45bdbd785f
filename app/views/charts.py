"""Placing a figure in a card, or on a slide."""

from typing import Any

import panel as pn
from bokeh.plotting import figure

from app.views.parts import column, row


def chart(plot: figure | None = None) -> pn.pane.Bokeh:
    """A figure as wide as its card."""
    return pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=0)


def filling_chart(plot: figure) -> pn.pane.Bokeh:
    """A figure as wide and as tall as there is room for."""
    return pn.pane.Bokeh(plot, sizing_mode="stretch_both", margin=0)


def chart_slide(plots: figure | list[figure], *below: Any) -> pn.Column:
    """A figure, or several side by side, that fills a slide but for what goes below it."""
    plots = plots if isinstance(plots, list) else [plots]
    for plot in plots:
        plot.update(height=None, frame_width=None, frame_height=None, sizing_mode="stretch_both")
    charts = row(*map(filling_chart, plots), sizing_mode="stretch_both")
    return column(charts, *below, sizing_mode="stretch_both", gap="6px")
