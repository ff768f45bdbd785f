"""The Species page: how well each description of a plot predicts the species found in it."""

from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import param
from bokeh.models import GlyphRenderer

from analysis.biomes import published, species_sentences
from analysis.biomes.findings import species_finding
from analysis.biomes.gains import (
    SATELLITE_PAIRS,
    decomposition_finding,
    paired_gains,
    satellite_verdict,
)
from analysis.biomes.results import REPRESENTATIONS
from analysis.cache import Stage
from analysis.io.map_files import write_features
from analysis.pipeline import Pipeline
from app.plots.markup import legend_html
from app.plots.pointer import on_pick
from app.plots.species_maps import fold_map, mark_plots
from app.plots.species_scores import (
    SOURCE_COLOURS,
    auc_chart,
    decomposition_panels,
    gain_chart,
    plain_chart,
)
from app.plots.species_tables import STYLE, auc_table, published_table
from app.views.charts import chart, chart_slide, filling_chart
from app.views.downloads import download_links
from app.views.inventory.search import PlotSearch
from app.views.pages import Exhibit, Page
from app.views.parts import card, column, html, note, page, row, table, toggles
from app.views.species.browser import SpeciesBrowser
from app.visitor import Visitor

AUC_MEANING = (
    "AUC is how often a plot with a species is ranked above a plot without it: "
    "0.5 is a coin toss, 1 is perfect."
)
# The table beside the AUC chart names its rows, but is no part of a saved image.
ROW_NAMES = '<div class="legend" hidden><span>Rows, from the top:</span>{}</div>'.format(
    "".join(f"<span>{name}</span>" for name in REPRESENTATIONS.values())
)
NARROW, WIDE = {"flex": "3 1 0"}, {"flex": "7 1 0"}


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
        self._browser = SpeciesBrowser(
            plots,
            scores,
            biome_map,
            drawing,
            lambda plot: self._search.open(plot),
            self.link,
            pipeline.study.simulated,
        )
        self._marks = [fold_marks, self._browser.map.marks]
        for plot, marks in zip(
            (self._fold_map, self._browser.map.figure), self._marks, strict=True
        ):
            on_pick(plot, marks, partial(self._pick, marks))
        self._search: PlotSearch = PlotSearch(self, self._mark)
        self._auc_views = {
            "Summary": self._summary(),
            "By fold": self._by_fold(),
            "Published": _published(),
        }
        self.link.keep(self, auc="auc_view")
        self.link.keep_extent(self._fold_map, "folds_extent")
        self._show_auc_view()

    def exhibits(self) -> dict[str, Exhibit]:
        scores, browser = self._scores, self._browser
        return {
            "auc": Exhibit(
                "How well species are predicted",
                chart_slide(plain_chart(scores, ["map_label", "continuous"])),
                species_sentences.ranking_sentence(scores),
            ),
            "plots": Exhibit(
                "The field plots, by region",
                chart_slide(self._fold_map),
                species_sentences.plots_sentence(self._plots, scores),
            ),
            "satellite": Exhibit(
                "What the satellite adds",
                chart_slide(plain_chart(scores, ["blurred_map", "continuous", "blend"])),
                species_sentences.satellite_sentence(scores),
            ),
            "distance": Exhibit(
                "Near boundaries and far from them",
                chart_slide(decomposition_panels(scores)),
                species_sentences.distance_sentence(scores),
            ),
            "species": Exhibit(
                browser.species,
                chart_slide(browser.map.figure, browser.legend),
                species_sentences.species_sentence(scores, browser.position),
            ),
        }

    def __panel__(self) -> pn.Column:
        scores = self._scores
        scored = int((scores.species_table["folds"] > 0).sum())
        figures = {
            "plots": f"{len(scores.fold):,}",
            f"of {len(scores.species_table):,} species scored": f"{scored:,}",
        }
        folds = card(
            f"{scores.fold.max()} spatial folds",
            filling_chart(self._fold_map),
            row(self._search, pn.HSpacer(), download_links({"Plots, for a GIS": self._write})),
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
            chart(gain_chart(paired_gains(scores, SATELLITE_PAIRS))),
            note("Folds share training plots, so the intervals are a guide."),
            styles=NARROW,
        )
        distance = card(
            "ΔAUC by distance to a boundary",
            html(f"<p>{escape(decomposition_finding(scores))}</p>"),
            row(*map(chart, decomposition_panels(scores)), gap="4px"),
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
            row(table, chart(auc_chart(self._scores))),
            html(legend_html(SOURCE_COLOURS) + ROW_NAMES),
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
        self._search.open(int(marks.data_source.data["plot"][mark]))

    def _write(self, folder: Path) -> Path:
        assert self.pipeline.biomes
        table = self.pipeline.biomes.plot_table()
        return write_features(folder / "plots", table, simulated=self.pipeline.study.simulated)

    def _mark(self, plots: list[int]) -> None:
        for marks in self._marks:
            mark_plots(marks, plots)


def _published() -> pn.Column:
    return column(
        note(
            f"Published figures, not computed here: {published.SOURCE}. They are for "
            f"{published.DATA}, so they cannot be compared directly with this study's."
        ),
        table(published_table()),
        css_classes=["published"],
    )
