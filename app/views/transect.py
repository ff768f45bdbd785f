"""The Transect tool: draw a line, and see the probabilities along it."""

from pathlib import Path

import numpy as np
import panel as pn
import shapely

from analysis.decisions.sentences import transect_sentence
from analysis.decisions.transect import trace
from analysis.errors import InputError
from analysis.io.map_files import write_features
from app.plots.pointer import on_hover
from app.plots.theme import class_colours
from app.plots.transect import describe_place, transect_colours, transect_figure
from app.views.downloads import download_links
from app.views.map_tool import MapTool, csv_writer
from app.views.parts import card, html, legend_html, message, note


class TransectTool(MapTool):
    """For a page that has the study's `decisions.ground` ready."""

    key, title, icon, closed = "transect", "Transect", "timeline", False
    invitation = (
        "Click the map where the line starts and at any bend, and double-click where it ends. "
        "You will see how the classes change along it."
    )
    _sentence = ""

    def sentence(self) -> str:
        return self._sentence if len(self._shapes) else ""

    def answer(self, corners: np.ndarray) -> None:
        pipeline = self._page.pipeline
        assert pipeline.biomes
        try:
            transect = pipeline.decisions.transect(corners)
        except InputError as error:
            self.show([], message(str(error)))
            return
        self._sentence = transect_sentence(transect)
        classes = pipeline.biomes.biome_map.result().classes
        colours = transect_colours(transect, class_colours(classes))
        chart = transect_figure(transect, colours)
        on_hover(chart, lambda x, y: describe_place(transect, colours, x))
        simulated = pipeline.study.simulated

        def write_places(folder: Path) -> Path:
            return write_features(folder / "transect", transect, simulated=simulated)

        files = {"Table (CSV)": csv_writer("transect", transect, simulated)}
        self.show(
            [shapely.linestrings(*trace(corners))],
            card(
                "Along the line",
                pn.pane.Bokeh(chart, sizing_mode="stretch_width", margin=0),
                html(legend_html(colours)),
                caption="The map's hard steps above, the probabilities below. Gaps have no data.",
            ),
            note(self._sentence),
            download_links(files | {"Points (GeoPackage)": write_places}, align="start"),
        )
