"""Where one or two biomass models err: density scatters, and residuals by group."""

from functools import partial
from html import escape

import numpy as np
import panel as pn
import panel_material_ui as pmui
import param
from bokeh.events import Tap

from analysis.biomass.findings import residual_finding
from analysis.biomass.results import Benchmark
from app.plots.biomass_errors import (
    SCATTER_SIDE_PX,
    Density,
    count_pairs,
    density_scatter,
    residual_boxes,
)
from app.plots.theme import DENSITY, INK
from app.views.biomass_footprint import open_test_sample
from app.views.parts import card, column, html, note, ramp_html, row, toggles
from app.views.pending import Pending
from app.visitor import Visitor

GROUPINGS = {"By biomass": "agb", "By region": "region", "By land cover": "land_cover"}
CLICK_REACH_PX = 8


class ErrorsCard(pn.viewable.Viewer):
    """`benchmarks` come best first; it opens on the best and the worst."""

    first: param.Selector = param.Selector(label="Model")
    second: param.Selector = param.Selector(label="Compared with")
    by: param.Selector = param.Selector()

    def __init__(
        self, visitor: Visitor, benchmarks: list[Benchmark], colours: dict[str, str]
    ) -> None:
        super().__init__()
        self._visitor, self._colours = visitor, colours
        self._benchmarks = {one.title: one for one in benchmarks}
        self._densities: dict[str, Density] = {}
        groupings = {kind for one in benchmarks for kind in one.residuals["by"]}
        self.param.by.objects = {
            title: kind for title, kind in GROUPINGS.items() if kind in groupings
        }
        self.param.first.objects = self.param.second.objects = titles = list(self._benchmarks)
        self.param.update(first=titles[0], second=titles[-1], by="agb")
        self._top, self._scatters = html(), row(sizing_mode=None, styles={"flex": "none"})
        self._boxes = pn.pane.Bokeh(sizing_mode="stretch_width", margin=0)

    def __panel__(self) -> pn.Column:
        several = len(self._benchmarks) > 1
        choices = [
            pmui.Select.from_param(self.param[name], size="small", width=210, margin=0)
            for name in ("first", "second")
            if several
        ]
        predictions = {title: one.predictions for title, one in self._benchmarks.items()}
        body = Pending([partial(count_pairs, predictions)], self._body, compact=True)
        return card("", row(self._top, *choices, gap="12px"), body)

    def _body(self, densities: dict[str, Density]) -> pn.Row:
        self._densities = densities
        self._draw_scatters()
        self._draw_boxes()
        key = note("Median, quartiles, and whiskers at 10% and 90% of the residuals.")
        boxes = column(
            toggles(self.param.by), self._boxes, key, gap="6px", styles={"flex": "1 1 460px"}
        )
        return row(self._scatters, boxes, styles={"flex-wrap": "wrap"})

    @property
    def _chosen(self) -> list[Benchmark]:
        return [self._benchmarks[title] for title in dict.fromkeys([self.first, self.second])]

    @param.depends("first", "second", watch=True)
    def _draw_scatters(self) -> None:
        if self._densities:
            caption = f"{residual_finding(self._chosen[0])} Click a sample to open it."
            self._top.object = f'<h2>Where the errors lie</h2><p class="note">{escape(caption)}</p>'
            self._scatters.objects = [self._scatter(*one) for one in enumerate(self._chosen)]

    @param.depends("first", "second", "by", watch=True)
    def _draw_boxes(self) -> None:
        if self._densities:
            residuals = {
                one.title: one.residuals
                for one in self._chosen
                if self.by in set(one.residuals["by"])
            }
            self._boxes.object = (
                residual_boxes("biomass-residuals", residuals, self._colours, self.by)
                if residuals
                else None
            )

    def _scatter(self, index: int, benchmark: Benchmark) -> pn.Column:
        density = self._densities[benchmark.title]
        plot = density_scatter(f"biomass-density-{index}", density)
        ring = plot.scatter([], [], size=12, fill_color=None, line_color=INK, line_width=2)

        def open_nearest(click: Tap) -> None:
            distances = np.hypot(*(density.pairs.to_numpy() - np.array([click.x, click.y])).T)
            nearest = int(distances.argmin())
            if distances[nearest] <= CLICK_REACH_PX * density.end / SCATTER_SIDE_PX:
                observed, predicted = density.pairs.iloc[nearest]
                ring.data_source.data = {"x": [observed], "y": [predicted]}
                open_test_sample(self._visitor, benchmark, nearest, list(self._benchmarks.values()))

        plot.on_event(Tap, open_nearest)
        swatch = f'<i class="swatch" style="background:{self._colours[benchmark.title]}"></i>'
        title = html(
            f'<p style="font-weight:500">{swatch}{escape(benchmark.title)}</p>',
            margin=(6, 0, 4, 52),
        )
        key = html(
            ramp_html("Samples, log scale", DENSITY, "1", f"{density.most:,}"), margin=(0, 0, 0, 52)
        )
        return column(
            title, pn.pane.Bokeh(plot, margin=0), key, gap="6px", width=SCATTER_SIDE_PX + 76
        )
