"""What the drawer shows of one reference cell or plot."""

from functools import partial
from html import escape
from pathlib import Path

import pandas as pd
import panel as pn

from analysis.validation.chips import Chips
from analysis.validation.clues import error_clues
from analysis.validation.stages import ValidationStages
from app.plots.markup import legend_html, ramp_html
from app.plots.places import place_text
from app.plots.theme import BIOMASS, INK
from app.plots.validation import map_colours
from app.plots.validation_cell import (
    biomass_picture,
    cell_values,
    imagery_picture,
    pixel_histograms,
)
from app.views.parts import column, heading, html, note, stats, table
from app.views.pending import Pending

CHIP = (
    '<figure style="margin:0"><img src="{address}" alt="{title}" style="display:block;width:100%;'
    'border-radius:5px;background:var(--line);image-rendering:pixelated">'
    '<figcaption class="note">{title}</figcaption></figure>'
)
CHIP_GRID = '<div style="display:grid;grid-template-columns:repeat({},1fr);gap:8px">{}</div>'


def chip_grid(pictures: list[tuple[str, str]]) -> pn.pane.HTML:
    """Small square images, each given as its title and its address."""
    tiles = "".join(CHIP.format(title=escape(title), address=one) for title, one in pictures)
    return html(CHIP_GRID.format(4 if len(pictures) == 4 else 3, tiles))


class ReferenceCell(pn.viewable.Viewer):
    """The cell at position `row` of the comparison, with clues to the error of the map `name`."""

    def __init__(self, stages: ValidationStages, row: int, name: str) -> None:
        super().__init__()
        self._stages, self._row, self._name = stages, row, name
        self._clues = html(visible=False)
        self._comparison = comparison = stages.comparison.result()
        self._cell, self._colours = comparison.cells.iloc[row], map_colours(comparison)
        label = self._cell["cell_id"] or f"at {place_text(*self._cell[['lon', 'lat']])}"
        self.title = f"{comparison.noun.title()} {label}"

    def __panel__(self) -> pn.Column:
        cell, maps = self._cell, self._comparison.at(self._row)
        spread = f" ± {cell['sd']:.0f}" * bool(pd.notna(cell["sd"]))
        figures = {f"reference{' ± s.d.' * bool(spread)}, Mg/ha": f"{cell['agb']:.0f}{spread}"}
        for key, label, style in [
            ("year", "year", ".0f"),
            ("plots", "field plots", ",.0f"),
            ("training_km", "km to training", ",.0f" if cell["training_km"] >= 10 else ".1f"),
        ]:
            if pd.notna(cell[key]):
                figures[label] = format(cell[key], style)
        facts = [
            place_text(cell["lon"], cell["lat"]) * bool(cell["cell_id"]),
            cell["biome"],
            f"{self._comparison.cell_degrees:g}° square" * bool(self._comparison.cell_degrees),
            f"row {cell['row']:,} of {Path(cell['source']).name}",
        ]
        shown = maps.dropna(axis=1, how="all").rename(
            columns={
                "title": "Map",
                "agb": "Mg/ha",
                "error": "Error",
                "coverage": "Covered",
                "year": "Year",
            }
        )
        formats = {"Mg/ha": ".1f", "Error": "+.1f", "Covered": ".0%", "Year": ".0f"}
        legend = {maps["title"][name]: colour for name, colour in self._colours.items()}
        return column(
            note(" · ".join(filter(None, facts))),
            stats(figures),
            table(shown, formats),
            self._clues,
            html(legend_html(legend | {"Reference" + " ± s.d." * bool(spread): INK})),
            pn.pane.Bokeh(cell_values(cell, maps, self._colours), margin=0),
            Pending([partial(self._stages.chips, self._row)], self._show_chips, compact=True),
            gap="10px",
        )

    def _show_clues(self, chips: Chips) -> None:
        clues = error_clues(self._comparison, self._row, self._name, chips.maps.get(self._name))
        title = escape(self._comparison.titles[self._name])
        items = "".join(f"<li>{escape(clue)}</li>" for clue in clues)
        markup = f'<div class="message"><h3>Why is {title} so far off?</h3><ul>{items}</ul></div>'
        self._clues.param.update(object=markup, visible=bool(clues))

    def _show_chips(self, chips: Chips) -> pn.viewable.Viewable:
        self._show_clues(chips)
        top = chips.edges[-1]
        pictures = (
            [("Imagery", imagery_picture(chips.imagery))] if chips.imagery is not None else []
        )
        for name, agb in chips.maps.items():
            pictures.append((self._comparison.titles[name], biomass_picture(agb, top)))
        if not pictures:
            return note("The study has no raster of this place, so there are no pixels to show.")
        extent = "The cell" if self._comparison.cell_degrees else "Around the plot"
        content: list[pn.viewable.Viewable] = [
            heading(f"{extent}, {chips.height_km:.2g} km from north to south"),
            chip_grid(pictures),
        ]
        if chips.maps:
            content += [
                html(ramp_html("Mg/ha", BIOMASS, "0", f"{top:.0f}")),
                pn.pane.Bokeh(pixel_histograms(self._cell, chips, self._colours), margin=0),
            ]
        return column(*content, gap="8px")
