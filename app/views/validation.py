"""The Validation page: each map against the reference, for whichever cells the visitor chooses."""

from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param
from bokeh.events import SelectionGeometry, Tap
from bokeh.models import NumberFormatter

from analysis.cache import Stage
from analysis.io.dropped import count_dropped
from analysis.pipeline import Pipeline
from analysis.validation.assessment import Assessment
from analysis.validation.comparison import Comparison
from analysis.validation.settings import ColumnMap
from app.plots.pointer import HoverLine, on_hover
from app.plots.points import Points
from app.plots.theme import ACCENT
from app.plots.validation import CellFigures, map_colours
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
from app.visitor import Visitor

SCATTER_HEIGHT = {"height": "clamp(340px, 37vh, 560px)", "min-width": "250px", "flex": "1 1 0"}
MAP_HEIGHT = {"min-height": "clamp(380px, 35vh, 560px)", "flex": "2 1 0"}
# Two lines, so that the figures stay under the mouse when the sentence changes.
FINDING_HEIGHT = {"min-height": "clamp(52px, 4.1vw, 77px)"}
CELL_COLUMNS = {  # their titles and number formats
    "cell_id": ("Name", ""),
    "lat": ("Latitude", "0.000"),
    "lon": ("Longitude", "0.000"),
    "year": ("Year", "0"),
    "plots": ("Plots", "0,0"),
    "agb": ("Reference", "0,0.0"),
    "sd": ("s.d.", "0,0.0"),
}
SCORES = {"map": "Map", "r2": "R²", "r": "r", "rmse": "RMSE", "mae": "MAE", "me": "ME"}
FORMATS = {"R²": ".3f", "r": ".3f", "RMSE": ".1f", "MAE": ".1f", "ME": "+.1f"}


class ValidationPage(Page):
    """Filters choose the cells on show; a lasso in any figure narrows what is scored."""

    shade: Any = param.Selector(
        doc="The map whose error colours the cells; None for the reference."
    )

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
        self._filters = Filters(comparison, self._update)
        if pipeline.study.simulated and pipeline.biomes:
            figures.add_areas(pipeline.biomes.class_map.result().classes, land=True)
        self._has_regions = bool(stages.regions and figures.add_areas(stages.regions.result()))
        self._lassoed = np.arange(0)

        self._finding, self._ramp = html(align="center"), html(align="center", min_width=360)
        self._scores, self._remarks, self._key = html(), html(), html()
        self._headers = {name: html() for name in comparison.titles}
        self._cards = {
            name: _figure_card(self._headers[name], points.plot)
            for name, points in figures.scatters.items()
        }
        self._clear = pmui.Button(
            label="Clear the lasso", variant="outlined", align="center", margin=0
        )
        self._cells = _cell_table(comparison)
        self._table = _table_widget(self._cells)
        shades = {f"{title} error": name for name, title in comparison.titles.items()}
        self.param.shade.objects = {"Reference": None} | shades
        self.shade = next(iter(comparison.titles))
        self._update()

        for points in figures.points:
            on_hover(points.plot, partial(self._describe, points))
            points.plot.on_event(Tap, partial(self._tap, points))
            points.plot.on_event(SelectionGeometry, partial(self._lasso, points))
        self._table.on_click(lambda event: self._open(self._scored[event.row]))
        self._clear.on_click(lambda event: self._select(np.arange(0)))
        self.param.watch(lambda event: self._shade(), "shade")
        visitor.param.watch(lambda event: self._ring([]), "drawer")

    def __panel__(self) -> pn.Column:
        noun, figures = self._comparison.noun, self._figures
        world = card(
            "",
            row(
                toggles(self.param.shade), self._ramp, styles={"flex-wrap": "wrap"}, gap="4px 20px"
            ),
            pn.pane.Bokeh(figures.world.plot, sizing_mode="stretch_both", margin=0),
            styles=MAP_HEIGHT,
        )
        scores = card(
            "Scores",
            self._scores,
            self._remarks,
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
            row(self._finding, self._clear, styles=FINDING_HEIGHT),
            self._filters,
            row(*self._cards.values(), binned, styles={"flex-wrap": "wrap"}),
            row(world, scores),
            row(cells, left_out),
            gap="14px",
        )

    def _update(self) -> None:
        maps, passed = self._filters.maps, self._filters.rows()
        self._scored = np.intersect1d(passed, self._lassoed) if len(self._lassoed) else passed
        assessment = Assessment(self._comparison, maps, self._scored, self._stages.settings.seed)
        with pn.io.hold():
            self._describe_scores(assessment)
            self._figures.show_scatters(self._scored, passed, assessment.bins)
            for name, scatter in self._cards.items():
                scatter.visible = name in maps
            self._clear.visible = bool(len(self._lassoed))
            self._table.param.update(
                value=self._cells.iloc[self._scored].reset_index(drop=True), page=1
            )
            if self.shade not in (None, *maps):
                self.shade = maps[0]
            self._shade()

    def _describe_scores(self, assessment: Assessment) -> None:
        titles, colours = self._comparison.titles, map_colours(self._comparison)
        scores = assessment.scores
        self._finding.object = f"<h1>{escape(assessment.finding())}</h1>"
        for score in scores.to_dict("records"):
            self._headers[score["map"]].object = _header(titles[score["map"]], score)
        key = legend_html({titles[name]: colours[name] for name in assessment.maps})
        self._key.object = f"<h2>Means and quartiles</h2>{key}"
        named = scores.assign(map=scores["map"].map(titles))[list(SCORES)]
        self._scores.object = table_html(named.rename(columns=SCORES), FORMATS)
        remarks = [assessment.interval(), assessment.saturation(), assessment.year_gap()]
        maps = self._stages.settings.maps
        if made := [titles[name] for name in assessment.maps if isinstance(maps[name], ColumnMap)]:
            remarks.append(f"Made elsewhere, and only scored by Ecotone: {', '.join(made)}.")
        guide = "Drag a lasso in a scatter to score what is inside it. Lines join the means of bins"
        top = self._figures.top
        beyond = (assessment.observed > top).any() or (assessment.predicted > top).any(axis=None)
        remarks.append(
            guide + f"; values above {top:,g} Mg/ha are drawn at the edge" * bool(beyond) + "."
        )
        self._remarks.object = "".join(
            f'<p class="note" style="margin-bottom:8px">{escape(one)}</p>' for one in remarks if one
        )

    def _shade(self) -> None:
        colours, low, high = self._figures.show_world(self._scored, self.shade)
        title = "Mg/ha" if self.shade is None else "Map − reference, Mg/ha"
        ramp = ramp_html(title, colours, f"{low:g}".replace("-", "−"), f"{'+' * (low < 0)}{high:g}")
        regions = legend_html({"Training regions": f"{ACCENT}55"}) * self._has_regions
        self._ramp.object = f'<div class="legend">{ramp}{regions}</div>'

    def _lasso(self, points: Points, event: Any) -> None:
        if event.final and event.geometry["type"] == "poly":
            inside = points.inside(event.geometry["x"], event.geometry["y"])
            self._select(np.intersect1d(inside, self._filters.rows()))

    def _select(self, rows: np.ndarray) -> None:
        self._lassoed = rows
        self._update()

    def _describe(self, points: Points, x: float, y: float) -> list[HoverLine]:
        if (position := points.nearest(x, y)) is None:
            return []
        maps = self._comparison.at(position).dropna(subset="agb")
        reference = ("Reference", self._comparison.cells["agb"].iloc[position])
        pairs = [reference, *zip(maps["title"], maps["agb"], strict=True)]
        return [HoverLine(title, f"{agb:,.0f} Mg/ha") for title, agb in pairs]

    def _tap(self, points: Points, event: Any) -> None:
        if (position := points.nearest(event.x, event.y)) is not None:
            self._open(position)

    def _open(self, position: int) -> None:
        cell = ReferenceCell(self._stages, int(position))
        self.visitor.open_drawer(cell.title, cell)
        self._ring([position])

    def _ring(self, positions: list[int]) -> None:
        for points in self._figures.points:
            points.ring(positions)


def _cell_table(comparison: Comparison) -> pd.DataFrame:
    known = comparison.cells[list(CELL_COLUMNS)].replace("", None).dropna(axis=1, how="all")
    known.columns = [CELL_COLUMNS[name][0] for name in known]
    titles = {
        name: title + " (map)" * (title in known) for name, title in comparison.titles.items()
    }
    return known.join(comparison.values.rename(columns=titles))


def _table_widget(cells: pd.DataFrame) -> pn.widgets.Tabulator:
    widget = data_table(cells, decimals=1, selectable=False)
    widget.formatters = widget.formatters | {
        title: NumberFormatter(format=digits, nan_format="–", text_align="right")
        for title, digits in CELL_COLUMNS.values()
        if digits
    }
    return widget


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
