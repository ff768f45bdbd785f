"""What the HoloViews charts share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import holoviews as hv
from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.plotting import figure
from holoviews.plotting.bokeh import BokehRenderer

from app.plots.figures import styled
from app.plots.theme import INK, SANS

# Bokeh would take a bare list of fonts for the name of a column.
TEXT: dict[str, Any] = {"text_font": value(SANS), "text_font_size": "11px", "text_color": INK}
RENDERER = BokehRenderer.instance(mode="server")


def render_chart(name: str, layers: Sequence[hv.Element], **options: Any) -> figure:
    """HoloViews elements as one styled Bokeh figure, as wide as its pane by default."""
    defaults: dict[str, Any] = {"responsive": True, "toolbar": None}
    defaults |= {"default_tools": [], "show_legend": False}
    defaults |= {"show_grid": True, "hooks": [styled(name)], "shared_axes": False}
    layers = [layer.opts(default_tools=[], backend="bokeh") for layer in layers]
    overlay = hv.Overlay(layers).opts(backend="bokeh", **defaults | options)
    # `hv.render` would alter Bokeh's current document, which on a job's thread is anyone's.
    plot = RENDERER.get_plot(overlay, doc=Document()).state
    plot.border_fill_color = "white"  # a clear border keeps specks of an earlier, narrower layout
    plot.output_backend = "canvas"  # WebGL could not be saved or printed sharper than the screen
    return plot


def named_ticks(names: Sequence[str], wrap: int) -> list[tuple[int, str]]:
    """Names at 0, 1, 2 and so on of an axis."""
    return [(index, textwrap.fill(name, wrap)) for index, name in enumerate(names)]
