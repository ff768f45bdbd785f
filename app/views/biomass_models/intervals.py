"""How often prediction intervals hold, as a figure and a table."""

import panel as pn
import panel_material_ui as pmui

from analysis.biomass.findings import coverage_finding, ranked
from analysis.biomass.map_findings import coverage_sentence
from analysis.biomass.stages import BiomassStages
from analysis.biomass.trust.assessment import Trust
from analysis.biomass.trust.intervals import Calibration
from analysis.biomass.trust.scenes import TOO_FEW
from app.plots.biomass_coverage import (
    COVERAGE_COLOURS,
    COVERAGE_FORMATS,
    COVERAGE_KEY,
    coverage_chart,
    coverage_table,
)
from app.plots.markup import legend_html
from app.views.biomass_models.titles import menu_width
from app.views.pages import Exhibit
from app.views.parts import card, column, html, note, row, table
from app.views.pending import Pending

TITLE = "How often the intervals hold"
HALF = {"flex": "1 1 440px"}


def coverage_panel(title: str, calibration: Calibration | None) -> pn.Column:
    """The coverage of one map's or model's intervals."""
    if not calibration:
        return column(note(TOO_FEW))
    overall = calibration.overall
    counted = f"{overall['n']:,} held-out samples in {calibration.blocks:,} spatial blocks."
    figure = column(*_chart(calibration, "stretch_width"), gap="6px", styles=HALF)
    numbers = column(table(coverage_table(calibration.coverage), COVERAGE_FORMATS), styles=HALF)
    return column(
        note(f"{coverage_finding(title, calibration)} They rest on {counted}"),
        row(figure, numbers, styles={"flex-wrap": "wrap"}),
        gap="10px",
    )


def coverage_exhibit(calibration: Calibration) -> Exhibit:
    """The coverage figure, to fill a slide."""
    content = column(*_chart(calibration, "stretch_both"), sizing_mode="stretch_both")
    return Exhibit(TITLE, content, coverage_sentence(calibration))


class IntervalsCard(pn.viewable.Viewer):
    """The coverage of a study's own models, one at a time, the best first. It must have some."""

    def __init__(self, stages: BiomassStages) -> None:
        super().__init__()
        self._trusts = stages.trusts
        titles = [one.title for one in ranked([stage.result() for stage in stages.benchmarks])]
        self.choice = pmui.Select(
            label="Intervals of", options=titles, size="small", width=menu_width(titles), margin=0
        )
        self.choice.visible, self._body = bool(titles[1:]), column()
        self.choice.param.watch(lambda event: self._draw(), "value")

    def __panel__(self) -> pn.Column:
        self._draw()
        return card("", row(html(f"<h2>{TITLE}</h2>"), self.choice), self._body)

    def _draw(self) -> None:
        title = self.choice.value

        def show(trust: Trust) -> pn.Column:
            return coverage_panel(title, trust.calibration)

        self._body.objects = [Pending([self._trusts[title]], show, compact=True)]


def _chart(calibration: Calibration, sizing_mode: str) -> list[pn.viewable.Viewable]:
    plot = coverage_chart("biomass-coverage", calibration.coverage)
    plot.sizing_mode = sizing_mode
    legend = html(legend_html(COVERAGE_COLOURS))
    return [pn.pane.Bokeh(plot, sizing_mode=sizing_mode, margin=0), legend, note(COVERAGE_KEY)]
