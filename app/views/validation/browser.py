"""Getting to one reference cell: by its table, a search, the order of errors or the address."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
from bokeh.models import NumberFormatter

from analysis.io.map_files import write_features
from analysis.validation.comparison import Comparison
from analysis.validation.search import CellIndex
from analysis.validation.stages import ValidationStages
from app.plots.places import km_text
from app.views.downloads import download_links
from app.views.pages import Page
from app.views.parts import card, column, data_table, html, note, row
from app.views.validation.cell import ReferenceCell

COLUMNS = {  # their titles and number formats
    "cell_id": ("Name", ""),
    "lat": ("Latitude", "0.000"),
    "lon": ("Longitude", "0.000"),
    "year": ("Year", "0"),
    "plots": ("Plots", "0,0"),
    "agb": ("Reference", "0,0.0"),
    "sd": ("s.d.", "0,0.0"),
}
BUTTON: dict[str, Any] = {"variant": "text", "size": "small", "align": "center", "margin": 0}


class CellBrowser(pn.viewable.Viewer):
    """The card with the table of cells. `mark(positions)` singles out the open one on the page."""

    def __init__(
        self, page: Page, stages: ValidationStages, mark: Callable[[list[int]], None]
    ) -> None:
        super().__init__()
        self._visitor, self._link, self._stages, self._mark = page.visitor, page.link, stages, mark
        self._is_simulated = page.pipeline.study.simulated
        self._comparison = comparison = stages.comparison.result()
        self._index, self._cells = CellIndex(comparison), _titled(comparison)
        self._scored = self._listed = self._ranked = np.arange(0)
        self._ranked_map = ""
        self._open: int | None = None
        self._shown: Any = None

        self._table = data_table(self._cells, decimals=1, selectable=False)
        self._table.formatters = self._table.formatters | {
            title: NumberFormatter(format=digits, nan_format="–", text_align="right")
            for title, digits in COLUMNS.values()
            if digits
        }
        hint = "name or coordinates" if "Name" in self._cells else "coordinates"
        self._field = pmui.TextInput(
            label=f"Find by {hint}", size="small", width=230, align="center", margin=0
        )
        self._caption, self._rank = note(""), note("")
        self._rank.align = "center"
        self._largest = pmui.Button(label="Largest error", **BUTTON | {"variant": "outlined"})
        self._larger = pmui.Button(label="Larger", icon="chevron_left", **BUTTON)
        self._smaller = pmui.Button(label="Next largest", end_icon="chevron_right", **BUTTON)

        self._table.on_click(lambda event: self.open(self._listed[event.row]))
        self._field.param.watch(lambda event: self._list(), "value_input")
        self._field.param.watch(lambda event: self._open_first(self._listed), "enter_pressed")
        self._largest.on_click(lambda event: self._open_first(self._ranked))
        self._larger.on_click(lambda event: self._step(-1))
        self._smaller.on_click(lambda event: self._step(1))
        self._visitor.param.watch(lambda event: self._follow_drawer(), "drawer")

    def __panel__(self) -> pn.Column:
        title = column(html(f"<h2>{self._comparison.noun.title()}s</h2>"), self._caption, gap="0")
        download = download_links({"For a GIS": self._write})
        return card("", row(title, download, self._largest, self._field), self._table)

    def follow(self, scored: np.ndarray, name: str) -> None:
        """List the `scored` cells, and rank them by the errors of the map `name`."""
        is_other_map = name != self._ranked_map
        self._scored, self._ranked_map = scored, name
        self._ranked = self._index.by_error(scored, name)
        self._largest.disabled = not len(scored)
        self._list()
        self._show_rank()
        if is_other_map and self._open is not None:
            self.open(self._open)

    def restore(self) -> None:
        """Open the cell that the page's link names."""
        if (key := self._link.get("cell")) and (position := self._index.with_key(key)) is not None:
            self.open(position)

    def open(self, position: int) -> None:
        """Show a cell in the drawer."""
        cell = ReferenceCell(self._stages, int(position), self._ranked_map)
        self._open = position
        self._show_rank()
        if self._shown is None:  # it stays from cell to cell, so that its buttons keep the focus
            self._shown = column(row(self._rank, self._larger, self._smaller, gap="4px"), cell)
        else:
            self._shown[1] = cell
        self._visitor.open_drawer(cell.title, self._shown)
        self._link.set("cell", self._index.key(position))
        self._mark([position])

    def _write(self, folder: Path) -> Path:
        cells = self._comparison.table().iloc[self._listed]
        cells = cells.assign(source=[Path(source).name for source in cells["source"]])
        return write_features(folder / "validation", cells, simulated=self._is_simulated)

    def _follow_drawer(self) -> None:
        drawer = self._visitor.drawer
        if self._shown is not None and not (drawer and drawer[1] is self._shown):
            self._open = self._shown = None
            self._link.set("cell", "")
            self._mark([])

    def _open_first(self, positions: np.ndarray) -> None:
        if len(positions):
            self.open(positions[0])

    def _place(self) -> int:
        """The open cell's place in the order of errors, from 0; −1 if it is not scored."""
        return next(iter(np.flatnonzero(self._ranked == self._open).tolist()), -1)

    def _step(self, by: int) -> None:
        if 0 <= (place := self._place() + by) < len(self._ranked):
            self.open(self._ranked[place])

    def _show_rank(self) -> None:
        place, title = self._place(), self._comparison.titles[self._ranked_map]
        text = f"Error {place + 1:,} of {len(self._ranked):,} by size, {title}"
        self._rank.object = note(text if place >= 0 else "Not among those scored now").object
        self._larger.disabled = bool(place <= 0)
        self._smaller.disabled = bool(place + 1 >= len(self._ranked))

    def _list(self) -> None:
        noun, self._listed = self._comparison.noun, self._scored
        caption = f"Biomass in Mg/ha. Click a {noun}, here or in any figure, to open it."
        if text := (self._field.value_input or "").strip():
            self._listed, gap_km = self._index.find(text)
            if gap_km is not None:
                caption = f"Nearest first, whatever the filters: {km_text(gap_km)} km away."
            elif len(self._listed):
                caption = f"{len(self._listed):,} found, whatever the filters."
            else:
                caption = "None found. Write a place like 3.15, 12.85 or 3°09′N 12°51′E."
        self._caption.object = note(caption).object
        listed = self._cells.iloc[self._listed].reset_index(drop=True)
        self._table.param.update(value=listed, page=1)


def _titled(comparison: Comparison) -> pd.DataFrame:
    known = comparison.cells[list(COLUMNS)].replace("", None).dropna(axis=1, how="all")
    known.columns = [COLUMNS[name][0] for name in known]
    titles = {
        name: title + " (map)" * (title in known) for name, title in comparison.titles.items()
    }
    return known.join(comparison.values.rename(columns=titles))
