"""The Validation page: each map against the reference, for whichever cells the visitor chooses."""

from html import escape

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from analysis.cache import Stage
from analysis.io.dropped import count_dropped
from analysis.pipeline import Pipeline
from analysis.validation.assessment import Assessment
from app.plots.pointer import on_pick
from app.plots.theme import ACCENT
from app.plots.validation import CellFigures, add_areas, map_colours
from app.state import Visitor
from app.views.pages import Page
from app.views.parts import (
    card,
    column,
    data_table,
    html,
    legend_html,
    note,
    ramp_html,
    row,
    table,
    table_html,
    toggles,
)
from app.views.validation_cell import ReferenceCell
from app.views.validation_filters import Filters

SCATTER_HEIGHT = {"height": "clamp(340px, 41vh, 560px)", "min-width": "250px", "flex": "1 1 0"}
MAP_HEIGHT = {"min-height": "max(400px, 59vh - 215px)", "flex": "2 1 0"}
SCORES = {"map": "Map", "r2": "R²", "r": "r", "rmse": "RMSE", "mae": "MAE", "me": "ME"}
FORMATS = {"R²": ".3f", "r": ".3f", "RMSE": ".1f", "MAE": ".1f", "ME": "+.1f"}


class ValidationPage(Page):
    """Filters choose the cells on show; a lasso in any figure narrows what is scored."""

    shade = param.Selector(doc="The map whose error colours the cells; None for the reference.")

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.validation
        # The bundled outlines lack an invented land, so its class map stands in for them.
        land = [pipeline.biomes.class_map] if pipeline.study.simulated and pipeline.biomes else []
        return [*pipeline.validation.stages(), *land]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.validation
        self._stages = stages = pipeline.validation
        self._comparison = comparison = stages.comparison.result()
        self._figures = figures = CellFigures(comparison)
        self._filters = Filters(comparison, self._filter)
        if pipeline.study.simulated and pipeline.biomes:
            add_areas(
                figures.map, pipeline.biomes.class_map.result().classes, figures.bounds, land=True
            )
        self._has_regions = bool(
            stages.regions
            and add_areas(figures.map, stages.regions.result(), figures.bounds, land=False)
        )

        self._finding, self._scores, self._verdicts = html(align="center"), html(), html()
        self._ramp, self._key = html(align="center"), html()
        self._headers = {name: html() for name in comparison.titles}
        self._cards = {
            name: _figure_card(self._headers[name], plot) for name, plot in figures.scatters.items()
        }
        self._clear = pmui.Button(
            label="Clear the lasso", variant="outlined", align="center", margin=0
        )
        self._table = data_table(self._cell_table(figures.rows), decimals=1, selectable=False)
        self._table.formatters = self._table.formatters | self._plain_numbers()
        shades = {f"{title} error": name for name, title in comparison.titles.items()}
        self.param.shade.objects = {"Reference": None} | shades
        self.shade = next(iter(comparison.titles))
        self._filtering = False
        self._filter()

        for plot, cells in figures.marks:
            on_pick(plot, cells, lambda position: self._open(figures.rows[position]))
        self._table.on_click(lambda event: self._open(self._assessment.rows[event.row]))
        self._clear.on_click(lambda event: figures.source.selected.update(indices=[]))
        figures.source.selected.on_change("indices", lambda attr, old, new: self._assess())
        visitor.param.watch(lambda event: figures.show_opened(None), "drawer")

    def __panel__(self) -> pn.Column:
        noun, figures = self._comparison.noun, self._figures
        world = card(
            "",
            row(
                toggles(self.param.shade), self._ramp, styles={"flex-wrap": "wrap"}, gap="4px 20px"
            ),
            pn.pane.Bokeh(figures.map, sizing_mode="stretch_both", margin=0),
            styles=MAP_HEIGHT,
        )
        scores = card(
            "Scores",
            self._scores,
            self._verdicts,
            caption="RMSE, MAE and ME (map − reference) are in Mg/ha.",
        )
        dropped = count_dropped(self._comparison.dropped)[["reason", "count"]]
        cells = card(
            f"{noun.title()}s",
            self._table,
            caption=f"Biomass in Mg/ha. Click a {noun}, here or in any figure, to open it.",
            styles={"flex": "2 1 0"},
        )
        left_out = card(
            "Left out",
            table(dropped.set_axis(["Reason", "Rows"], axis=1)) if len(dropped) else note("None."),
            caption="Rows of the reference that the study does not score, by their first reason.",
        )
        binned = _figure_card(self._key, figures.binned)
        return column(
            row(self._finding, self._clear),
            self._filters,
            row(*self._cards.values(), binned, styles={"flex-wrap": "wrap"}),
            row(world, scores),
            row(cells, left_out),
            gap="14px",
        )

    def _lassoed(self) -> np.ndarray:
        return self._figures.rows[sorted(self._figures.source.selected.indices)]

    def _filter(self) -> None:
        with pn.io.hold():
            self._filtering = True
            self._figures.show_cells(self._filters.rows(), self._lassoed())
            self._filtering = False
            for name, scatter in self._cards.items():
                scatter.visible = name in self._filters.maps
            if self.shade not in (None, *self._filters.maps):
                self.shade = self._filters.maps[0]
            self._assess()

    def _assess(self) -> None:
        if self._filtering:
            return
        lassoed, titles = self._lassoed(), self._comparison.titles
        rows = lassoed if len(lassoed) else self._figures.rows
        self._assessment = assessment = Assessment(
            self._comparison, self._filters.maps, rows, self._stages.settings.seed
        )
        scores, colours = assessment.scores, map_colours(self._comparison)
        with pn.io.hold():
            self._finding.object = f"<h1>{escape(assessment.finding())}</h1>"
            self._clear.visible = bool(len(lassoed))
            self._figures.show_bins(assessment.bins)
            for score in scores.to_dict("records"):
                self._headers[score["map"]].object = _header(titles[score["map"]], score)
            key = legend_html({titles[name]: colours[name] for name in assessment.maps})
            self._key.object = f"<h2>Means and quartiles by bin</h2>{key}"
            named = scores.assign(map=scores["map"].map(titles))[list(SCORES)]
            self._scores.object = table_html(named.rename(columns=SCORES), FORMATS)
            sentences = [assessment.interval(), assessment.saturation(), assessment.year_gap()]
            sentences.append("Drag a lasso in a scatter to score only the points inside it.")
            self._verdicts.object = "".join(
                f'<p class="note" style="margin-bottom:8px">{escape(one)}</p>'
                for one in sentences
                if one
            )
            self._table.value = self._cell_table(rows)

    @param.depends("shade", watch=True)
    def _shade(self) -> None:
        shades = self._figures.shade_by(self.shade)
        title = "Mg/ha" if self.shade is None else "Map − reference, Mg/ha"
        ends = [f"{shades.low:g}".replace("-", "−"), f"{'+' * (shades.low < 0)}{shades.high:g}"]
        regions = legend_html({"Training regions": f"{ACCENT}55"}) * self._has_regions
        ramp = ramp_html(title, shades.palette, *ends)
        self._ramp.object = f'<div class="legend">{ramp}{regions}</div>'

    def _cell_table(self, rows: np.ndarray) -> pd.DataFrame:
        comparison = self._comparison
        names = {"cell_id": "Name", "lat": "Latitude", "lon": "Longitude", "year": "Year"}
        names |= {"plots": "Plots", "agb": "Reference", "sd": "s.d."}
        known = comparison.cells[list(names)].replace("", None).dropna(axis=1, how="all")
        values = comparison.values.rename(columns=comparison.titles)
        return (
            known.rename(columns=names)
            .join(values, rsuffix=" (map)")
            .iloc[rows]
            .reset_index(drop=True)
        )

    def _plain_numbers(self) -> dict:
        from bokeh.models import NumberFormatter

        formats = {"Latitude": "0.000", "Longitude": "0.000", "Year": "0", "Plots": "0,0"}
        return {
            name: NumberFormatter(format=one, nan_format="–", text_align="right")
            for name, one in formats.items()
        }

    def _open(self, row: int) -> None:
        cell = ReferenceCell(self._stages, int(row))
        self.visitor.open_drawer(cell.title, cell)
        self._figures.show_opened(row)


def _figure_card(header: pn.pane.HTML, plot: object) -> pn.Column:
    figure = pn.pane.Bokeh(plot, sizing_mode="stretch_both", margin=0)
    return card("", header, figure, styles=SCATTER_HEIGHT)


def _header(title: str, score: dict) -> str:
    figures = [
        f"{SCORES[key]} {score[key]:{FORMATS[SCORES[key]]}}".replace("-", "−")
        for key in ("r2", "rmse", "me")
        if pd.notna(score[key])
    ]
    return f'<h2>{escape(title)}</h2><p class="note">{" · ".join(figures) or "–"}</p>'
