"""The Transect tool: draw a line, and see the probabilities along it."""

from html import escape
from pathlib import Path

import numpy as np
import panel as pn
import shapely
from bokeh.plotting import figure

from analysis.decisions.sentences import transect_sentence
from analysis.decisions.transect import trace
from analysis.errors import InputError
from analysis.io.map_files import write_features
from app.plots.biome_layers import biome_colours
from app.plots.markup import legend_html
from app.plots.pointer import on_hover
from app.plots.transect import describe_place, transect_colours, transect_figure
from app.views.charts import chart, chart_slide
from app.views.downloads import csv_writer, download_links
from app.views.parts import column, heading, html, message, note
from app.views.tools.map_tool import MapTool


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

    def on_slide(self) -> pn.Column:
        return chart_slide(self._chart())

    def answer(self, corners: np.ndarray) -> None:
        pipeline = self._page.pipeline
        assert pipeline.biomes
        try:
            transect = pipeline.decisions.transect(corners)
        except InputError as error:
            self.display([], message(str(error)))
            return
        self._sentence = transect_sentence(transect)
        colours = transect_colours(transect, biome_colours(pipeline.biomes))
        self._transect, self._colours = transect, colours
        simulated = pipeline.study.simulated

        def write_places(folder: Path) -> Path:
            return write_features(folder / "transect", transect, simulated=simulated)

        files = {"Table (CSV)": csv_writer("transect", transect, simulated)}
        self.display(
            [shapely.linestrings(*trace(corners))],
            html(f"<p>{escape(self._sentence)}</p>"),
            column(
                heading("The map's hard steps over the probabilities"),
                chart(self._chart()),
                html(legend_html(colours)),
                note("Gaps have no data.") if transect.isna().any(axis=None) else column(),
                gap="8px",
            ),
            download_links(files | {"Points (GeoPackage)": write_places}, align="start"),
        )

    def _chart(self) -> figure:
        transect, colours = self._transect, self._colours
        plot = transect_figure(transect, colours)
        on_hover(plot, lambda x, y: describe_place(transect, colours, x))
        return plot
