"""The sliders and small maps of every class, which are drawn in the browser."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import param
from bokeh.models import ColumnDataSource
from panel.custom import JSComponent

from app.assets import asset
from app.plots.images import shade
from app.plots.theme import FADED_ALPHA, class_colours, tints


class ClassPanel(JSComponent):
    """A range slider and a small map for each class.

    The browser has the probabilities of the tiles in view, so a slider repaints the large map
    without waiting for the server.
    """

    colours = param.List(doc="Each class's name and colour.")
    ramps = param.List(doc="Each class's pixel for each of the 201 probability codes.")
    ranges = param.List(doc="Each class's lowest and highest chosen probability, in percent.")
    area = param.String(doc="The chosen area.")
    share = param.String(doc="Its share of the whole, in words.")
    shown_class = param.Integer(-1, doc="The class that the large map shows alone, or -1.")
    faded_alpha = param.Integer(FADED_ALPHA)
    image = param.Parameter(doc="The data source of the large map's image.")
    in_view = param.Parameter(doc="A source of `BiomeDrawing.codes_in_view`, with its `x` and `y`.")

    _esm = asset("class_panel.js")
    _stylesheets: ClassVar = [asset("parts.css"), asset("class_panel.css")]

    def __init__(self, classes: Sequence[str], image: ColumnDataSource) -> None:
        colours = class_colours(classes)
        codes = np.arange(201)
        super().__init__(
            colours=[list(entry) for entry in colours.items()],
            ramps=[shade(codes, tints(colour), 0, 200).tolist() for colour in colours.values()],
            ranges=[[0, 100] for _ in classes],
            image=image,
            in_view=ColumnDataSource(name=f"{image.name}-tiles"),
            margin=0,
            styles={"flex": "none", "width": "clamp(340px, 29vw, 520px)", "height": "100%"},
        )
