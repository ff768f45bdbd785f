"""The figures of one reference cell."""

from base64 import b64encode
from io import BytesIO

import numpy as np
import pandas as pd
from bokeh.models import NumeralTickFormatter, Range1d
from bokeh.plotting import figure
from PIL import Image

from analysis.validation.chips import Chips
from app.plots.figures import new_figure
from app.plots.images import pack, shade
from app.plots.theme import BIOMASS, INK


def cell_values(cell: pd.Series, maps: pd.DataFrame, colours: dict[str, str]) -> figure:
    """Each map's value as a bar, against the reference and its s.d. See `Comparison.at`."""
    top = 1.08 * np.nanmax([1, cell["agb"] + np.nan_to_num(cell["sd"]), *maps["agb"]])
    plot = new_figure(
        "cell-values",
        height=66 + 24 * len(maps),
        x_range=Range1d(min(maps["agb"].min(), 0), top),
        y_range=Range1d(len(maps) - 0.3, -0.7),
        x_axis_label="Mean biomass (Mg/ha)",
        toolbar_location=None,
    )
    plot.yaxis.visible = plot.ygrid.visible = False
    bars = {"y": np.arange(len(maps)), "right": maps["agb"].to_numpy(), "height": 0.6}
    plot.hbar(**bars, color=[colours[name] for name in maps.index])
    _mark_reference(plot, cell)
    return plot


def pixel_histograms(cell: pd.Series, chips: Chips, colours: dict[str, str]) -> figure:
    """Each map's pixel values against the one reference value."""
    plot = new_figure(
        "cell-histograms",
        height=190,
        x_range=Range1d(0, chips.edges[-1]),
        x_axis_label="Biomass of a pixel (Mg/ha)",
        y_axis_label="Share of area",
        toolbar_location=None,
    )
    plot.y_range.start = 0
    plot.yaxis.formatter = NumeralTickFormatter(format="0%")
    for name, shares in chips.shares.items():
        bins = {"left": chips.edges[:-1], "right": chips.edges[1:], "bottom": 0, "top": shares}
        plot.quad(**bins, fill_color=colours[name], fill_alpha=0.55, line_color="white")
    _mark_reference(plot, cell)
    return plot


def _mark_reference(plot: figure, cell: pd.Series) -> None:
    agb, sd = cell["agb"], np.nan_to_num(cell["sd"])
    plot.vstrip(x0=[agb - sd], x1=[agb + sd], fill_color=INK, fill_alpha=0.12, line_color=None)
    plot.vspan(x=[agb], line_color=INK, line_width=2)


def biomass_picture(agb: np.ndarray, top: float) -> str:
    """A chip from 0 to `top` Mg/ha, as the address of an image."""
    return _png_address(shade(agb, BIOMASS, 0, top))


def imagery_picture(colours: np.ndarray) -> str:
    """(rows, columns, 3) values from 0 to 255, or NaN, as the address of an image."""
    return _png_address(pack(np.nan_to_num(colours)) * ~np.isnan(colours[..., 0]))


def _png_address(pixels: np.ndarray) -> str:
    stream = BytesIO()
    Image.fromarray(pixels[..., None].view(np.uint8)).save(stream, "PNG")
    return f"data:image/png;base64,{b64encode(stream.getvalue()).decode()}"
