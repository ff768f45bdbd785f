"""Where one or two biomass models err: density scatters, and residuals by group."""

from contextlib import suppress
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param
from bokeh.events import Tap
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure

from analysis.biomass.findings import saturation_finding
from analysis.biomass.model_findings import accuracy_sentence, residuals_sentence
from analysis.biomass.results import Benchmark
from app.link import Link
from app.plots.biomass_errors import (
    SCATTER_SIDE_PX,
    Density,
    count_pairs,
    density_scatter,
    residual_boxes,
)
from app.plots.markup import legend_html, ramp_html
from app.plots.theme import DENSITY, INK
from app.views.biomass_maps.footprint import open_test_sample
from app.views.biomass_models.titles import menu_width, unnamed
from app.views.charts import chart, chart_slide
from app.views.pages import Exhibit
from app.views.parts import card, column, html, note, row, toggles
from app.visitor import Visitor

GROUPINGS = {"By biomass": "agb", "By region": "region", "By land cover": "land_cover"}
CLICK_REACH_PX = 8
BOXES_KEY = "Median, quartiles, and whiskers at 10% and 90% of the residuals."

# Datashader compiles on first use. A page is imported off the event loop, but built on it.
count_pairs({"": pd.DataFrame({"observed": [0, 1], "predicted": [0, 1]})})


class ErrorsCard(pn.viewable.Viewer):
    """`benchmarks` come best first; it opens on the best and the worst."""

    first: param.Selector = param.Selector(label="Model")
    second: param.Selector = param.Selector(label="Compared with")
    by: param.Selector = param.Selector()

    def __init__(
        self, visitor: Visitor, link: Link, benchmarks: list[Benchmark], colours: dict[str, str]
    ) -> None:
        super().__init__()
        self._visitor, self._link, self._colours = visitor, link, colours
        self._benchmarks = {one.title: one for one in benchmarks}
        self._densities = count_pairs({one.title: one.predictions for one in benchmarks})
        groupings = {kind for one in benchmarks for kind in one.residuals["by"]}
        self.param.by.objects = {
            title: kind for title, kind in GROUPINGS.items() if kind in groupings
        }
        self.param.first.objects = self.param.second.objects = titles = list(self._benchmarks)
        self.param.update(first=titles[0], second=titles[-1], by="agb")
        link.keep(self, "by", model="first", other="second")
        self._rings: dict[str, ColumnDataSource] = {}
        self._top, self._boxes_key = html(), html()
        self._scatters = row(sizing_mode=None, styles={"flex": "none"})
        self._boxes = chart()

    def __panel__(self) -> pn.Column:
        several = len(self._benchmarks) > 1
        choices = [
            pmui.Select.from_param(
                self.param[name], size="small", width=menu_width(self._benchmarks), margin=0
            )
            for name in ("first", "second")
            if several
        ]
        self._draw_scatters()
        self._draw_boxes()
        self.param.watch(self._draw_scatters, ["first", "second"])
        self.param.watch(self._draw_boxes, ["first", "second", "by"])
        self._open_from_link()
        flexible = {"flex": "1 1 460px"}
        boxes = column(
            toggles(self.param.by), self._boxes, self._boxes_key, gap="6px", styles=flexible
        )
        body = row(self._scatters, boxes, styles={"flex-wrap": "wrap"})
        return card("", row(self._top, *choices, gap="12px"), body)

    def exhibits(self) -> dict[str, Exhibit]:
        """The first model's scatter, and the residuals of those chosen."""
        first, density = self._chosen[0], self._densities[self.first]
        key = note("A perfect model would follow the dashed line.")
        scatter = chart_slide(density_scatter("biomass-density-0", density), _ramp(density), key)
        scatter.styles |= {"width": "min(100%, 76vh)", "margin": "0 auto"}
        exhibits = {
            "scatter": Exhibit(
                "Predicted against observed",
                scatter,
                unnamed(accuracy_sentence(first), first.title),
            )
        }
        if boxes := self._residual_boxes():
            legend = html(
                legend_html({one.title: self._colours[one.title] for one in self._chosen})
            )
            key = note("Boxes hold the middle half of the errors. Below the line is too little.")
            sentence = residuals_sentence(first, self.by)
            if len(self._chosen) == 1:
                sentence = unnamed(sentence, first.title)
            exhibits["residuals"] = Exhibit(
                "Where the errors lie", chart_slide(boxes, legend, key), sentence
            )
        return exhibits

    def _open_from_link(self) -> None:
        title, _, position = self._link.get("sample").rpartition("|")
        with suppress(KeyError, ValueError):
            if int(position) in range(len(self._densities[title].pairs)):
                self._open(title, int(position))

    @property
    def _chosen(self) -> list[Benchmark]:
        return [self._benchmarks[title] for title in dict.fromkeys([self.first, self.second])]

    def _draw_scatters(self, *changes: Any) -> None:
        caption = f"{saturation_finding(self._chosen[0])} Click a sample to open it."
        self._top.object = f'<h2>Where the errors lie</h2><p class="note">{escape(caption)}</p>'
        self._scatters.objects = [self._scatter(*one) for one in enumerate(self._chosen)]

    def _draw_boxes(self, *changes: Any) -> None:
        self._boxes.object = self._residual_boxes()
        colours = {one.title: self._colours[one.title] for one in self._chosen}
        self._boxes_key.object = legend_html(colours, hidden=True) + note(BOXES_KEY).object

    def _residual_boxes(self) -> figure | None:
        residuals = {
            one.title: one.residuals for one in self._chosen if self.by in set(one.residuals["by"])
        }
        if not residuals:
            return None
        return residual_boxes("biomass-residuals", residuals, self._colours, self.by)

    def _open(self, title: str, position: int) -> None:
        """Show a test sample in the drawer, and keep it in the link until the drawer changes."""
        visitor, benchmarks = self._visitor, self._benchmarks
        open_test_sample(visitor, benchmarks[title], position, list(benchmarks.values()))
        self._link.set("sample", f"{title}|{position}")
        ring = self._rings.get(title, ColumnDataSource())
        observed, predicted = self._densities[title].pairs.iloc[position]
        ring.data = {"x": [observed], "y": [predicted]}

        def forget(event: Any) -> None:
            visitor.param.unwatch(watcher)
            self._link.set("sample", "")
            ring.data = {"x": [], "y": []}

        watcher = visitor.param.watch(forget, "drawer")

    def _scatter(self, index: int, benchmark: Benchmark) -> pn.Column:
        density = self._densities[benchmark.title]
        plot = density_scatter(f"biomass-density-{index}", density)
        ring = plot.scatter([], [], size=12, fill_color=None, line_color=INK, line_width=2)
        self._rings[benchmark.title] = ring.data_source

        def open_nearest(click: Tap) -> None:
            distances = np.hypot(*(density.pairs.to_numpy() - np.array([click.x, click.y])).T)
            nearest = int(distances.argmin())
            if distances[nearest] <= CLICK_REACH_PX * density.end / SCATTER_SIDE_PX:
                self._open(benchmark.title, nearest)

        plot.on_event(Tap, open_nearest)
        swatch = f'<i class="swatch" style="background:{self._colours[benchmark.title]}"></i>'
        title = html(
            f'<p class="title" style="font-weight:500">{swatch}{escape(benchmark.title)}</p>',
            margin=(6, 0, 4, 52),
        )
        key = _ramp(density, margin=(0, 0, 0, 52))
        return column(
            title, pn.pane.Bokeh(plot, margin=0), key, gap="6px", width=SCATTER_SIDE_PX + 76
        )


def _ramp(density: Density, **options: Any) -> pn.pane.HTML:
    return html(ramp_html("Samples, log scale", DENSITY, "1", f"{density.most:,}"), **options)
