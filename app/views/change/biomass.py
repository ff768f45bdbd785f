"""One model's biomass maps through the years, on the Change page."""

from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from analysis.change.biomass import LARGE_CHANGE, BiomassChange
from analysis.change.findings import biomass_change_finding
from analysis.io.map_files import write_bands
from analysis.pipeline import Pipeline
from analysis.spatial.grids import degree_bounds
from app.link import Link
from app.plots.biomass_maps import add_image, cell_at, image_data
from app.plots.biomass_pictures import picture_legend
from app.plots.change import agb_lines, biomass_pictures, change_histogram
from app.plots.maps import show_bounds
from app.plots.markup import table_html
from app.plots.pointer import HoverLine
from app.views.change.maps import FIELD, YearMaps
from app.views.charts import chart
from app.views.pages import Exhibit
from app.views.parts import card, html, row

TITLES = {
    "before": "Before",
    "after": "After",
    "change": "Change",
    "lost": "Lost",
    "gained": "Gained",
}
FORMATS = {"Before": ".1f", "After": ".1f", "Change": "+.1f", "Lost": ".1%", "Gained": ".1%"}


class BiomassYears(YearMaps):
    """A scene as one `model` maps it in one year, beside the difference from another."""

    scene: Any = param.Selector()
    model: Any = param.Selector(label="Map")

    def __init__(self, pipeline: Pipeline, link: Link) -> None:
        assert pipeline.change
        self._changes: dict[str, dict[str, BiomassChange]] = {}
        for one in pipeline.change.biomass_changes():
            self._changes.setdefault(one.name, {})[one.title] = one
        self._simulated = pipeline.study.simulated
        first, named = next(iter(self._changes)), link.get("scene")
        grid = next(iter(self._changes.get(named, self._changes[first]).values())).grid
        super().__init__(degree_bounds(grid), countries=False)
        self.param.scene.objects, self.scene = list(self._changes), first
        link.keep(self, "scene")
        self._offer_models()
        link.keep(self, "model")
        self.offer_years(self._change.years)
        self.follow(link)
        self._images = [add_image(plot) for plot in self.figures]
        self._is_moving = False
        self._chart = chart()
        self._table = html()
        self._draw()
        self.param.watch(self._update, ["scene", "model", "year", "since"])

    def controls(self) -> list[Any]:
        return [
            pmui.Select.from_param(self.param[name], width=190, **FIELD)
            for name in ("scene", "model")
        ]

    def details(self) -> Any:
        large = f"{LARGE_CHANGE} Mg/ha"
        return row(
            card(
                "Area by change",
                self._chart,
                caption=f"The dashed lines are at ±{large}. The outer bars hold all beyond them.",
            ),
            card(
                "Each map of this ground",
                self._table,
                caption="Means in Mg/ha, and the shares of the area that lost or gained over "
                f"{large}. Trust a change only as far as the maps agree on it.",
            ),
        )

    def describe(self, x: float, y: float) -> list[HoverLine]:
        cell = cell_at(self._change.grid, x, y)
        return agb_lines(self._change, cell) if cell else []

    def write(self, folder: Path) -> Path:
        change, years = self._change, (self.since, self.year)
        bands = {f"AGB {year}": change.agb[year] for year in years}
        bands["Change"] = change.difference(*years)
        stem = folder / "agb-change-{}-{}".format(*years)
        return write_bands(stem, change.grid, bands, unit="Mg/ha", simulated=self._simulated)

    def exhibits(self) -> dict[str, Exhibit]:
        finding = biomass_change_finding(self._change, self.since, self.year)
        maps = self.maps(sizing_mode="stretch_both")
        return {"change": Exhibit("Biomass gained and lost", maps, finding)}

    @property
    def _change(self) -> BiomassChange:
        return self._changes[self.scene][self.model]

    def _offer_models(self) -> None:
        self.param.model.objects = titles = list(self._changes[self.scene])
        self.model = self.model if self.model in titles else titles[0]

    def _update(self, *events: Any) -> None:
        if self._is_moving:
            return
        self._is_moving = True  # another scene may have other maps, and those other years
        if events[0].name in ("scene", "model"):
            self._offer_models()
            self.offer_years(self._change.years)
        if events[0].name == "scene":
            show_bounds(self.figures[0], degree_bounds(self._change.grid))
        self._is_moving = False
        self._draw()

    def _draw(self) -> None:
        change, years = self._change, (self.since, self.year)
        pictures = biomass_pictures(change, *years)
        legends = [picture_legend(one) for one in pictures]
        titles = [one.title for one in pictures]
        titles[0] += f", not Ecotone's: {change.credit}" * bool(change.credit)
        summaries = pd.DataFrame(
            {"Map": title} | one.summary(*sorted(years))[list(TITLES)].rename(TITLES).to_dict()
            for title, one in self._changes[self.scene].items()
            if set(years) <= set(one.years)
        )
        with pn.io.hold():
            for image, picture in zip(self._images, pictures, strict=True):
                image.data = image_data(picture)
            self.caption(biomass_change_finding(change, *years), titles, legends)
            self._chart.object = change_histogram(change, *years)
            self._table.object = table_html(summaries, FORMATS)
