"""What frozen encoders see, beside the imagery."""

import textwrap
from collections.abc import Sequence

from bokeh.plotting import figure

from analysis.biomass.encoders.gallery import Gallery
from app.plots.charts import TEXT
from app.plots.images import pack

GALLERY_KEY = (
    "The first three principal components of each encoder's features, as red, green and blue. "
    "Within a row, like colours mean like features; the hues themselves mean nothing."
)
TILE, LABEL_COLUMNS = 0.94, 1.5


def gallery_figure(galleries: Sequence[Gallery]) -> figure:
    """A column per sample, from low biomass to high: its imagery, then a row per encoder."""
    agb = galleries[0].agb
    rows = [("Sentinel-2", galleries[0].imagery), *((one.label, one.colours) for one in galleries)]
    plot = figure(
        name="biomass-activations",
        height=30 + len(rows) * (128 if len(rows) <= 5 else 96),
        sizing_mode="stretch_width",
        match_aspect=True,
        toolbar_location=None,
        tools="",
        outline_line_color=None,
        min_border=0,
    )
    plot.axis.visible = plot.grid.visible = False
    plot.x_range.range_padding = plot.y_range.range_padding = 0
    columns, style = list(range(len(agb))), TEXT | {"text_font_size": "13px"}
    for row, (label, images) in enumerate(rows):
        tiles = [pack(image[::-1]) for image in images]
        plot.image_rgba(tiles, x=columns, y=-row - TILE, dw=TILE, dh=TILE)
        name = textwrap.fill(label, 20)
        plot.text(
            [-0.1], [-row - TILE / 2], [name], anchor="center_right", text_align="right", **style
        )
    titles = [f"{value:.0f} Mg/ha" for value in agb]
    middles = [column + TILE / 2 for column in columns]
    plot.text(middles, [0.04] * len(agb), titles, anchor="bottom_center", **style)
    plot.scatter([-LABEL_COLUMNS], [0.25], alpha=0)  # makes room for the texts
    return plot
