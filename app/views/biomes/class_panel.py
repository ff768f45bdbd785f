"""The sliders and small maps of every class, which are drawn in the browser."""

import re
from typing import ClassVar

import numpy as np
import param
from bokeh.models import ColumnDataSource
from panel.custom import JSComponent

from app.assets import asset
from app.link import Link
from app.plots.images import shade
from app.plots.theme import FADED_ALPHA, tints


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

    def __init__(self, colours: dict[str, str], image: ColumnDataSource) -> None:
        codes = np.arange(201)
        super().__init__(
            colours=[list(entry) for entry in colours.items()],
            ramps=[shade(codes, tints(colour), 0, 200).tolist() for colour in colours.values()],
            ranges=[[0, 100] for _ in colours],
            image=image,
            in_view=ColumnDataSource(name=f"{image.name}-tiles"),
            margin=0,
            styles={"flex": "none", "width": "clamp(340px, 29vw, 520px)", "height": "100%"},
        )

    def keep_in(self, link: Link) -> None:
        """Restore and follow `class`, a name, and `ranges`, such as "2:30-100" for the second."""
        names, ranges = [name for name, _ in self.colours], list(self.ranges)
        for entry in re.findall(r"(\d{1,3}):(\d{1,3})-(\d{1,3})", link.get("ranges")):
            number, low, high = map(int, entry)
            if 1 <= number <= len(names) and low <= high <= 100:
                ranges[number - 1] = [low, high]
        self.ranges = ranges
        if link.get("class") in names:
            self.shown_class = names.index(link.get("class"))

        def note(*events: object) -> None:
            narrowed = (
                f"{number}:{low}-{high}"
                for number, (low, high) in enumerate(self.ranges, 1)
                if (low, high) != (0, 100)
            )
            link.set("ranges", ",".join(narrowed))
            link.set("class", names[self.shown_class] if self.shown_class >= 0 else "")

        self.param.watch(note, ["ranges", "shown_class"])
