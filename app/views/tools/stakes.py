"""The ranking of the places where the boundary matters, in the drawer and on the map."""

from pathlib import Path

import numpy as np
import panel as pn
import panel_material_ui as pmui
from bokeh.plotting import figure

from analysis.decisions.sentences import CAVEAT, stakes_finding
from analysis.io.map_files import write_features
from analysis.spatial.mercator import Bounds
from analysis.spatial.sphere import EARTH_RADIUS_KM
from app.plots.biome_layers import Layer
from app.plots.pointer import HoverLine
from app.plots.sketch import move_to
from app.plots.stakes import add_ranks, doubt_lines, ranking_table, stakes_explanation, stakes_layer
from app.views.downloads import download_links
from app.views.pages import Page
from app.views.parts import column, data_table, html, note, table
from app.views.tools.map_tool import BUTTON

RADII_IN_VIEW = 4
PLACES_ON_SLIDE = 5
WIDTHS = {"Rank": 48, "Place": 124, "Step": 52, "In doubt": 70}


class Ranking(pn.viewable.Viewer):
    """For a study with stakes. Its button opens the ranking again while its layer is on show."""

    def __init__(self, page: Page, plot: figure, bounds: Bounds) -> None:
        super().__init__()
        decisions = page.pipeline.decisions
        assert decisions.stakes and decisions.settings
        self._page, self._plot = page, plot
        self.stakes, self._settings = decisions.stakes.result(), decisions.settings
        self.sentence = stakes_finding(self.stakes, self._settings)
        self._marks = add_ranks(plot, self.stakes, bounds)
        self._button = pmui.Button(label="Ranking", icon="format_list_numbered", **BUTTON)
        self._button.variant = "text"
        self._button.on_click(lambda event: self.open())
        self._content: pn.Column | None = None
        self.display(False)

    def __panel__(self) -> pmui.Button:
        return self._button

    @property
    def is_open(self) -> bool:
        drawer = self._page.visitor.drawer
        return bool(drawer and drawer[1] is self._content)

    def layer(self) -> Layer:
        """The colours of the step in doubt."""
        return stakes_layer(self.stakes, self._settings)

    def display(self, shown: bool) -> None:
        """Show or hide the marks and the button. The ranking opens and closes with them."""
        for part in (*self._marks, self._button):
            part.visible = shown
        if shown:
            self.open()
        elif self.is_open:
            self._page.visitor.drawer = None

    def describe(self, tile: int) -> list[HoverLine]:
        """A tile's step in doubt, while the layer is on show."""
        return doubt_lines(self.stakes, tile) if self._button.visible else []

    def on_slide(self) -> pn.Column:
        """The first few places, and the study's note."""
        rows = ranking_table(self.stakes)[["Rank", "Between"]].head(PLACES_ON_SLIDE)
        shown = [table(rows)] * bool(len(rows))
        return column(*shown, note(self._settings.note or CAVEAT))

    def open(self) -> None:
        """Put the ranking in the drawer."""
        stakes, settings = self.stakes, self._settings
        rows = ranking_table(stakes)
        listed = data_table(rows, decimals=1, pagination=None, widths=WIDTHS, sortable=False)
        listed.formatters = listed.formatters | {"Between": {"type": "textarea"}}  # it wraps
        listed.on_click(lambda event: self._go_to(event.row))
        links = download_links({"Places (GeoPackage)": self._write}, align="start")
        ranking = [note("Click a place to go there."), listed, links]
        self._content = column(
            html(f"<p>{CAVEAT}</p>"),
            *[note(settings.note)] * bool(settings.note),
            *(ranking if len(rows) else [note(self.sentence)]),
            note(stakes_explanation(stakes, settings)),
            gap="10px",
        )
        self._page.visitor.open_drawer("Where the boundary matters", self._content)

    def _go_to(self, row: int) -> None:
        lon, lat = self.stakes.places.loc[row, ["lon", "lat"]]
        half = np.degrees(RADII_IN_VIEW * self.stakes.radius_km / EARTH_RADIUS_KM)
        bounds = lon - half, max(lat - half, -89), lon + half, min(lat + half, 89)
        move_to(self._plot, bounds)
        self._page.link.set("extent", ",".join(f"{angle:.5f}" for angle in bounds))

    def _write(self, folder: Path) -> Path:
        simulated = self._page.pipeline.study.simulated
        return write_features(folder / "stakes", self.stakes.places, simulated=simulated)
