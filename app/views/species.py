"""The Species page: how well each description of a plot predicts the species found in it."""

from functools import partial
from html import escape
from typing import Any

import panel as pn
import param
from bokeh.models import GlyphRenderer

from analysis.biomes import published
from analysis.biomes.findings import species_finding
from analysis.biomes.gains import (
    SATELLITE_PAIRS,
    decomposition_finding,
    paired_gains,
    satellite_verdict,
)
from analysis.biomes.results import REPRESENTATIONS
from analysis.cache import Stage
from analysis.pipeline import Pipeline
from app.plots.pointer import on_pick
from app.plots.species_maps import fold_map, mark_plots
from app.plots.species_scores import SOURCE_COLOURS, auc_chart, decomposition_panels, gain_chart
from app.plots.species_tables import STYLE, auc_table
from app.views.inventory_plot import InventoryPlot
from app.views.pages import Page
from app.views.parts import card, column, html, legend_html, note, page, row, table, toggles
from app.views.species_browser import SpeciesBrowser
from app.visitor import Visitor

AUC_MEANING = (
    "AUC is how often a plot with a species is ranked above a plot without it: "
    "0.5 is a coin toss, 1 is perfect."
)
NARROW, WIDE = {"flex": "3 1 0"}, {"flex": "7 1 0"}
show_figure = partial(pn.pane.Bokeh, sizing_mode="stretch_width", margin=0)


class SpeciesPage(Page):
    """Maps stand on the left, where the drawer leaves them in sight."""

    auc_view: Any = param.Selector(objects=["Summary", "By fold", "Published"])

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        stages = pipeline.biomes
        assert stages and stages.matched_plots and stages.species_scores
        return [stages.biome_map, stages.drawing, stages.matched_plots, stages.species_scores]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        biome_map, drawing, plots, scores = (stage.result() for stage in self.needs(pipeline))
        self._plots, self._scores = plots, scores
        self._fold_map, fold_marks = fold_map(
            plots, scores, drawing, sizing_mode="stretch_both", height=None
        )
        self._browser = SpeciesBrowser(plots, scores, biome_map, drawing, self._open_plot)
        self._marks = [fold_marks, self._browser.map.marks]
        for plot, marks in zip(
            (self._fold_map, self._browser.map.figure), self._marks, strict=True
        ):
            on_pick(plot, marks, partial(self._pick, marks))
        visitor.param.watch(lambda event: self._mark([]), "drawer")
        self._auc_views = {
            "Summary": self._summary(),
            "By fold": self._by_fold(),
            "Published": _published(),
        }
        self._show_auc_view()

    def __panel__(self) -> pn.Column:
        scores = self._scores
        scored = int((scores.species_table["folds"] > 0).sum())
        figures = {
            "plots": f"{len(scores.fold):,}",
            f"of {len(scores.species_table):,} species scored": f"{scored:,}",
        }
        folds = card(
            f"{scores.fold.max()} spatial folds",
            show_figure(self._fold_map, sizing_mode="stretch_both"),
            caption="Each region's plots are predicted by models fitted on the others. "
            "Click a plot to open it.",
            styles=NARROW,
        )
        title = f'<h2>How well species are predicted</h2><p class="note">{AUC_MEANING}</p>'
        auc = card(
            "",
            row(html(title), toggles(self.param.auc_view)),
            *self._auc_views.values(),
            styles=WIDE,
        )
        verdict, *reasons = map(escape, satellite_verdict(scores))
        satellite = card(
            "What the satellite adds",
            html(f'{STYLE}<p class="verdict">{verdict}</p><p>{" ".join(reasons)}</p>'),
            show_figure(gain_chart(paired_gains(scores, SATELLITE_PAIRS))),
            note("Folds share training plots, so the intervals are a guide."),
            styles=NARROW,
        )
        distance = card(
            "ΔAUC by distance to a boundary",
            html(f"<p>{escape(decomposition_finding(scores))}</p>"),
            row(*map(show_figure, decomposition_panels(scores)), gap="4px"),
            note(
                "Each column holds a quarter of the plots. A dot is one fold; the bar, and the "
                "figure at the top, is the mean. A fold with no species to score there has no dot. "
                "Continuity and reassignment add up to the total."
            ),
            styles=WIDE,
        )
        return page(
            species_finding(scores),
            row(folds, auc, styles={"min-height": "486px"}),  # the same in every view of the AUC
            row(satellite, distance),
            self._browser,
            figures=figures,
        )

    def _summary(self) -> pn.Column:
        table = html(auc_table(self._scores), sizing_mode=None, width=570)
        return column(
            row(table, show_figure(auc_chart(self._scores))),
            html(legend_html(SOURCE_COLOURS)),
            gap="6px",
        )

    def _by_fold(self) -> pn.pane.HTML:
        by_fold = self._scores.by_fold
        counts = by_fold.groupby("fold")[["plots", "species"]].first()
        auc = by_fold.pivot(index="fold", columns="representation", values="auc")
        titles = {"fold": "Fold", "plots": "Plots", "species": "Species scored"} | REPRESENTATIONS
        return table(counts.join(auc).reset_index()[list(titles)].rename(columns=titles))

    @param.depends("auc_view", watch=True)
    def _show_auc_view(self) -> None:
        for name, view in self._auc_views.items():
            view.visible = name == self.auc_view

    def _pick(self, marks: GlyphRenderer, mark: int) -> None:
        self._open_plot(int(marks.data_source.data["plot"][mark]))

    def _open_plot(self, plot: int) -> None:
        content = InventoryPlot(self.visitor, self.pipeline, plot)
        self.visitor.open_drawer(content.title, content)
        self._mark([plot])

    def _mark(self, plots: list[int]) -> None:
        for marks in self._marks:
            mark_plots(marks, plots)


def _published() -> pn.Column:
    titles = {
        "representation": "A plot is described by",
        "dimensions": "Numbers per plot",
        "mean": "Published mean AUC",
        "sd": "s.d. over folds",
    }
    scores = published.published_auc().replace({"representation": REPRESENTATIONS})
    return column(
        note(
            f"Published figures, not computed here: {published.SOURCE}. They are for "
            f"{published.DATA}, so they cannot be compared directly with this study's."
        ),
        table(scores.rename(columns=titles)),
    )
