"""The Validation page: each map against the reference, for whichever cells the visitor chooses."""

from contextlib import suppress
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param
import shapely
from bokeh.events import SelectionGeometry, Tap

from analysis.cache import Stage
from analysis.examples.catalogue import describe_example
from analysis.io.dropped import count_dropped
from analysis.pipeline import Pipeline
from analysis.study import Study
from analysis.validation.assessment import Assessment
from analysis.validation.plain import accuracy_sentence, places_sentence, saturation_sentence
from analysis.words import number_text
from app.plots.markup import legend_html, ramp_html, table_html
from app.plots.pointer import HoverLine, on_hover
from app.plots.points import Points
from app.plots.theme import ACCENT
from app.plots.validation import SCORE_FORMATS, CellFigures, cell_lines, maps_legend, scores_table
from app.views.charts import filling_chart
from app.views.pages import Exhibit, Page
from app.views.parts import card, column, html, note, row, table, toggles
from app.views.validation.browser import CellBrowser
from app.views.validation.filters import Filters
from app.visitor import Visitor

SCATTER_HEIGHT = {"height": "clamp(340px, 37vh, 560px)", "min-width": "250px", "flex": "1 1 0"}
MAP_HEIGHT = {"min-height": "clamp(380px, 35vh, 560px)", "flex": "2 1 0"}
# Two lines, so that the figures stay under the mouse when the sentence changes.
FINDING_HEIGHT = {"min-height": "clamp(52px, 4.1vw, 77px)"}
WRAPPED = {"flex-wrap": "wrap"}
LASSO_DETAIL = 400  # a lasso's outline is kept to this fraction of its size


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
        self._filters = Filters(comparison, self.link, self._update)
        if pipeline.study.simulated and pipeline.biomes:
            figures.add_areas(pipeline.biomes.class_map.result().classes, land=True)
        self._has_regions = bool(
            stages.regions and figures.add_areas(stages.regions.result().places)
        )
        self._lassoable = figures.scatters | {"": figures.world}
        self._lassoed = self._inside(self.link.get("lasso"))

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
        self._browser = CellBrowser(self, stages, self._ring)
        shades = {f"{title} error": name for name, title in comparison.titles.items()}
        self.param.shade.objects = {"Reference": None} | shades
        self.shade = _own_map(pipeline.study)
        self.link.keep(self, "shade")
        self.link.keep_extent(figures.world.plot)
        self._update()
        self._browser.restore()

        for name, points in self._lassoable.items():
            on_hover(points.plot, partial(self._describe, points))
            points.plot.on_event(Tap, partial(self._tap, points))
            points.plot.on_event(SelectionGeometry, partial(self._lasso, name))
        self._clear.on_click(lambda event: self._select(""))
        self.param.watch(lambda event: self._shade(), "shade")

    def __panel__(self) -> pn.Column:
        noun, figures = self._comparison.noun, self._figures
        world = card(
            "",
            row(toggles(self.param.shade), self._ramp, styles=WRAPPED, gap="4px 20px"),
            filling_chart(figures.world.plot),
            styles=MAP_HEIGHT,
        )
        scores = card(
            "Scores",
            self._scores,
            self._remarks,
            caption="RMSE, MAE and ME (map − reference) are in Mg/ha. "
            f"Top tenth is the ME in the tenth of {noun}s with most biomass.",
        )
        dropped = count_dropped(self._comparison.dropped)[["reason", "count"]]
        cells = column(self._browser, styles={"flex": "2 1 0"})
        left_out = card(
            "Left out",
            table(dropped.set_axis(["Reason", "Rows"], axis=1)) if len(dropped) else note("None."),
            caption="Rows of the reference that the study does not score, by their first reason.",
        )
        binned = _figure_card(self._key, figures.binned)
        return column(
            row(self._finding, self._clear, styles=FINDING_HEIGHT),
            self._filters,
            row(*self._cards.values(), binned, styles=WRAPPED),
            row(world, scores),
            row(cells, left_out),
            gap="14px",
        )

    def exhibits(self) -> dict[str, Exhibit]:
        figures, assessment = self._figures, self._assessment
        filling = partial(column, sizing_mode="stretch_both", gap="6px")
        scatters = [
            filling(
                html(f"<h2>{escape(self._comparison.titles[name])}</h2>"),
                filling_chart(figures.scatters[name].plot),
            )
            for name in assessment.maps
        ]
        place = f"Each dot is one {self._comparison.noun} of the reference."
        perfect = "A perfect map would follow the dashed line."
        bands = "Lines join the maps' averages, and bands hold the middle half of their values."
        return {
            "scatter": Exhibit(
                "Maps against the field",
                filling(row(*scatters, sizing_mode="stretch_both"), note(f"{place} {perfect}")),
                accuracy_sentence(assessment),
            ),
            "saturation": Exhibit(
                "Errors by biomass",
                filling(
                    html(self._legend()), filling_chart(figures.binned), note(f"{bands} {perfect}")
                ),
                saturation_sentence(assessment),
            ),
            "world": Exhibit(
                "Where the maps are tested",
                filling(filling_chart(figures.world.plot), self._ramp),
                places_sentence(assessment, self.shade),
            ),
        }

    def _update(self) -> None:
        maps, passed = self._filters.maps, self._filters.rows()
        self._scored = np.intersect1d(passed, self._lassoed) if len(self._lassoed) else passed
        assessment = Assessment(self._comparison, maps, self._scored, self._stages.settings.seed)
        self._assessment = assessment
        with pn.io.hold():
            self._describe_scores(assessment)
            self._figures.show_scatters(self._scored, passed, assessment.bins)
            for name, scatter in self._cards.items():
                scatter.visible = name in maps
            self._clear.visible = bool(len(self._lassoed))
            if self.shade not in (None, *maps):
                self.shade = maps[0]
            self._shade()

    def _describe_scores(self, assessment: Assessment) -> None:
        scores = scores_table(assessment)
        self._finding.object = f"<h1>{escape(assessment.finding())}</h1>"
        for name, score in zip(assessment.maps, scores.to_dict("records"), strict=True):
            self._headers[name].object = _header(score)
        self._key.object = f"<h2>Means and quartiles</h2>{self._legend()}"
        self._scores.object = table_html(scores, SCORE_FORMATS)
        remarks = [assessment.interval(), assessment.saturation(), assessment.year_gap()]
        remarks.append(self._stages.origin(assessment.maps))
        guide = "Drag a lasso in a scatter to score what is inside it. Lines join the means of bins"
        top = self._figures.top
        edge = f"; values above {top:,g} Mg/ha are drawn at the edge" * assessment.exceeds(top)
        remarks.append(f"{guide}{edge}.")
        self._remarks.object = "".join(
            f'<p class="note" style="margin-bottom:8px">{escape(one)}</p>' for one in remarks if one
        )

    def _legend(self) -> str:
        return maps_legend(self._comparison, self._filters.maps)

    def _shade(self) -> None:
        self._browser.follow(self._scored, self.shade or self._filters.maps[0])
        colours, low, high = self._figures.show_world(self._scored, self.shade)
        title = "Reference, Mg/ha" if self.shade is None else "Map − reference, Mg/ha"
        ramp = ramp_html(title, colours, number_text(low, "g"), f"{'+' * (low < 0)}{high:g}")
        regions = legend_html({"Training regions": f"{ACCENT}55"}) * self._has_regions
        shown = f"{self._comparison.titles[self.shade]} error" if self.shade else "Reference"
        saved_title = f'<p class="title" hidden>{escape(shown)}</p>'
        self._ramp.object = f'{saved_title}<div class="legend">{ramp}{regions}</div>'

    def _lasso(self, name: str, event: Any) -> None:
        if event.final and event.geometry["type"] == "poly":
            lasso = f"{name}:{_outline_text(event.geometry['x'], event.geometry['y'])}"
            caught = np.intersect1d(self._inside(lasso), self._filters.rows())
            self._select(lasso if len(caught) else "")

    def _inside(self, lasso: str) -> np.ndarray:
        """The cells in a lasso, given as its figure's name, a colon and its outline."""
        name, _, outline = lasso.rpartition(":")
        with suppress(ValueError, KeyError):
            x, y = np.asarray_chkfinite(outline.split(","), float).reshape(-1, 2).T
            return self._lassoable[name].inside(list(x), list(y))
        return np.arange(0)

    def _select(self, lasso: str) -> None:
        self.link.set("lasso", lasso)
        self._lassoed = self._inside(lasso)
        self._update()

    def _describe(self, points: Points, x: float, y: float) -> list[HoverLine]:
        position = points.nearest(x, y)
        return [] if position is None else cell_lines(self._comparison, position)

    def _tap(self, points: Points, event: Any) -> None:
        if (position := points.nearest(event.x, event.y)) is not None:
            self._browser.open(position)

    def _ring(self, positions: list[int]) -> None:
        for points in self._figures.points:
            points.ring(positions)


def _own_map(study: Study) -> str:
    """The first map that the study adds to its example, if any; else its first."""
    assert study.validation
    base = describe_example(study.base).validation if study.base else None
    return min(study.validation.maps, key=lambda name: bool(base and name in base.maps))


def _outline_text(x: list[float], y: list[float]) -> str:
    """Few enough corners for an address, as x,y,x,y and so on."""
    corners = np.column_stack([x, y])
    if len(corners) < 3 or not (size := np.ptp(corners, axis=0)).all():
        return ""
    line = shapely.LineString(corners / size).simplify(1 / LASSO_DETAIL)
    decimals = int(np.ceil(np.log10(LASSO_DETAIL / size.min())))
    kept = (shapely.get_coordinates(line) * size).round(decimals)
    return ",".join(np.format_float_positional(value, trim="-") for value in kept.ravel())


def _figure_card(header: pn.pane.HTML, plot: object) -> pn.Column:
    return card("", header, filling_chart(plot), styles=SCATTER_HEIGHT)


def _header(score: dict) -> str:
    figures = [
        f"{key} {number_text(score[key], SCORE_FORMATS[key])}"
        for key in ("R²", "RMSE", "ME", "Top tenth")
        if pd.notna(score[key])
    ]
    return f'<h2>{escape(score["Map"])}</h2><p class="note">{" · ".join(figures) or "–"}</p>'
