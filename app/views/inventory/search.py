"""Opening inventory plots from a page: by a click, by a search, or from the address."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui

from analysis.biomes.records import largest_first
from analysis.biomes.search import PlotIndex
from analysis.biomes.stages import BiomeStages
from analysis.words import counted
from app.plots.places import place_text
from app.views.inventory.plot import InventoryPlot
from app.views.pages import Page
from app.views.parts import column, data_table, note

TITLES = {
    "plot_id": "Plot",
    "map_label": "Map label",
    "species": "Holds",
    "distance_km": "km away",
    "error": "Held-out error",
}


class PlotSearch(pn.viewable.Viewer):
    """A page's "Find a plot" button. Build it once the matched plots are ready.

    `mark(positions)` singles out the open plot on the page. The plot that the page's link names
    opens at once.
    """

    def __init__(self, page: Page, mark: Callable[[list[int]], None]) -> None:
        super().__init__()
        assert page.pipeline.biomes and page.pipeline.biomes.matched_plots
        self._page, self._mark, self._stages = page, mark, page.pipeline.biomes
        self._ids = page.pipeline.biomes.matched_plots.result().table["plot_id"]
        for plot in np.flatnonzero(self._ids == page.link.get("plot")):
            self.open(int(plot), page.link.get("plot_view"))

    def __panel__(self) -> pmui.Button:
        button = pmui.Button(
            label="Find a plot", icon="search", variant="text", size="small", align="center"
        )
        button.param.update(margin=0, sx={"whiteSpace": "nowrap"})
        button.on_click(lambda event: self._page.visitor.open_drawer("Find a plot", self._form))
        return button

    def open(self, plot: int, view: str = "") -> None:
        """Show the plot at that position of the matched plots in the drawer."""
        visitor, link = self._page.visitor, self._page.link
        content = InventoryPlot(self._page.pipeline, plot, self.open)
        visitor.open_drawer(content.title, content)
        link.set("plot", self._ids[plot])
        link.set("plot_view", view)
        link.keep(content, plot_view="view")
        self._mark([plot])

        def forget(event: Any) -> None:
            if not (visitor.drawer and visitor.drawer[1] is content):
                visitor.param.unwatch(watcher)
                link.set("plot", "")
                link.set("plot_view", "")
                self._mark([])

        watcher = visitor.param.watch(forget, "drawer")

    @cached_property
    def _form(self) -> "SearchForm":
        return SearchForm(self._stages, self.open)


class SearchForm(pn.viewable.Viewer):
    """A field, and the plots that it finds. Until something is typed, the largest errors."""

    def __init__(self, stages: BiomeStages, open_plot: Callable[[int], None]) -> None:
        super().__init__()
        assert stages.matched_plots and stages.plot_errors
        self._plots, self._errors = stages.matched_plots.result(), stages.plot_errors
        self._index, self._open_plot = PlotIndex(self._plots), open_plot
        self._field = pmui.TextInput(
            label="Id, species or coordinates",
            size="small",
            sizing_mode="stretch_width",
            margin=(6, 0, 0, 0),
        )
        self._count, self._results = note(""), column()
        self._field.param.watch(lambda event: self._search(), "value_input")
        self._field.param.watch(lambda event: self._open_row(0), "enter_pressed")
        self._search()

    def __panel__(self) -> pn.Column:
        return column(self._field, self._count, self._results, gap="10px")

    def _search(self) -> None:
        text, table = (self._field.value_input or "").strip(), self._plots.table
        if text:
            found, place = self._index.find(text)
            count = f"{counted(len(found), 'plot')}."
            count = f"The plots nearest to {place_text(*place)}." if place else count
        elif self._errors.is_cached():
            errors = self._errors.result()
            found = pd.DataFrame({"error": errors}).iloc[largest_first(errors)]
            count = "Every plot, from the largest held-out error down."
        else:
            found, count = table[[]], "Every plot."
        found = found.loc[:, (found != "").any()]
        self._found = table[["plot_id", "map_label"]].loc[found.index].join(found)
        if found.index.empty:
            count = "Nothing matches. Write a place like −23.55, −46.63 or 23°33′S 46°38′W."
        self._count.object = note(count).object
        results = data_table(
            self._found.rename(columns=TITLES),
            decimals=4 if "error" in found else 1,
            page_size=15,
            widths={"Map label": "40%"},
            selectable=False,
            visible=bool(len(found)),
        )
        results.on_click(lambda event: self._open_row(event.row))
        self._results.objects = [results]

    def _open_row(self, row: int) -> None:
        if len(self._found):
            self._open_plot(int(self._found.index[row]))
