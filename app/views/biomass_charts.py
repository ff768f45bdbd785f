"""Placing the figures of the Biomass models page in a card, or on a slide."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import panel as pn
from bokeh.plotting import figure

from analysis.cache import Stage
from app.views.parts import column
from app.views.pending import Pending


def chart(plot: figure | None = None) -> pn.pane.Bokeh:
    """A figure as wide as its card."""
    return pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=0)


def slide(plot: figure, *below: Any) -> pn.Column:
    """A figure that fills a slide, but for what goes below it."""
    plot.update(height=None, frame_width=None, frame_height=None, sizing_mode="stretch_both")
    pane = pn.pane.Bokeh(plot, sizing_mode="stretch_both", margin=0)
    return column(pane, *below, sizing_mode="stretch_both", gap="6px")


def unnamed(sentence: str, title: str) -> str:
    """For a slide of one model, whose title would tell an audience nothing."""
    return sentence.replace(title, "the model")


def awaited(stages: Sequence[Stage], show: Callable[..., pn.Column]) -> pn.Column:
    """A `Pending` that fills a slide. What is ready is there at once, for the story to enlarge."""
    if all(stage.is_cached() for stage in stages):
        return show(*(stage.result() for stage in stages))
    layout = Pending([*stages], show).layout
    layout.sizing_mode = "stretch_both"
    return layout


def menu_width(titles: Iterable[str]) -> int:
    """In pixels, for a menu of these models."""
    return min(max(210, 60 + 7 * max(map(len, titles), default=0)), 380)
