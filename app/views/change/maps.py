"""What the Change page's subjects share: a year slider over a map and its difference."""

from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from analysis.spatial.mercator import Bounds
from app.link import Link
from app.plots.maps import map_figure
from app.plots.pointer import HoverLine, on_hover
from app.views.charts import filling_chart
from app.views.downloads import download_links
from app.views.pages import Exhibit
from app.views.parts import card, column, html, row

FIELD: dict[str, Any] = {"size": "small", "margin": 0, "align": "center"}
HEIGHT = {"height": "max(400px, 100vh - 300px)", "flex": "none"}
OVER_THE_FRAME = (0, 0, 0, 58)  # a margin as wide as the axis
# The halves share their rows, so that a longer legend leaves the two maps equally tall.
GRID = {"display": "grid", "grid-template": "auto minmax(0, 1fr) auto / 1fr 1fr"}
HALF = {"display": "grid", "grid-row": "1 / 4", "grid-template": "subgrid / minmax(0, 1fr)"}
MARKS = {"& .MuiSlider-markLabel": {"fontSize": 12.5, "top": 24}, "& .MuiSlider-root": {"mb": 1.5}}


class YearMaps(param.Parameterized):
    """A subclass draws `figures` for the two years, and says what it drew with `caption`."""

    year: Any = param.Selector()
    since: Any = param.Selector(label="Compared with")

    def __init__(self, bounds: Bounds, countries: bool) -> None:
        super().__init__()
        size: dict[str, Any] = {"sizing_mode": "stretch_both", "height": None}
        first = map_figure("year-map", bounds, countries=countries, **size)
        second = map_figure("change-map", bounds, countries=countries, linked_to=first, **size)
        self.figures = first, second
        for plot in self.figures:
            on_hover(plot, self.describe)
        self._finding = html(align="center")
        self._titles = [html(margin=OVER_THE_FRAME) for _ in self.figures]
        self._legends = [html(margin=OVER_THE_FRAME) for _ in self.figures]
        self._slider = pmui.IntSlider(
            label="Year", show_value=False, tooltips=False, track=False, sx=MARKS, **FIELD
        )
        self._slider.param.watch(self._slide, "value")

    def controls(self) -> list[Any]:
        """The subject's own, beside the years."""
        raise NotImplementedError

    def details(self) -> Any:
        """The cards below the maps."""
        raise NotImplementedError

    def describe(self, x: float, y: float) -> list[HoverLine]:
        """What is under the mouse."""
        raise NotImplementedError

    def write(self, folder: Path) -> Path:
        """The two years and their difference, as a file."""
        raise NotImplementedError

    def exhibits(self) -> dict[str, Exhibit]:
        """See `Page.exhibits`."""
        raise NotImplementedError

    def offer_years(self, years: list[int]) -> None:
        """Keep the chosen years if they are among these, else compare the last with the first."""
        kept = {self.year, self.since} <= set(years)
        self.param.year.objects = self.param.since.objects = years
        if not kept:
            self.param.update(year=years[-1], since=years[0])
        marks = [{"value": step, "label": str(year)} for step, year in enumerate(years)]
        self._slider.param.update(
            end=len(years) - 1,
            value=years.index(self.year),
            marks=marks,
            width=min(44 * len(years) + 60, 520),
        )

    def follow(self, link: Link) -> None:
        """Restore the years and the extent, once the years are offered."""
        link.keep(self, "year", "since")
        link.keep_extent(self.figures[0])
        self._slider.value = self.param.year.objects.index(self.year)

    def caption(self, finding: str, titles: list[str], legends: list[str]) -> None:
        """Plain text, but for the legends' markup."""
        self._finding.object = f"<h1>{escape(finding)}</h1>"
        for pane, title in zip(self._titles, titles, strict=True):
            pane.object = f'<p class="title" style="font-weight:500">{escape(title)}</p>'
        for pane, legend in zip(self._legends, legends, strict=True):
            pane.object = legend

    def maps(self, **options: Any) -> pn.Row:
        """The two maps, with their titles and legends."""
        panes = (filling_chart(plot) for plot in self.figures)
        halves = (
            column(title, pane, legend, gap="4px", sizing_mode="stretch_both", styles=HALF)
            for title, pane, legend in zip(self._titles, panes, self._legends, strict=True)
        )
        return row(*halves, gap="4px 10px", styles=GRID | options.pop("styles", {}), **options)

    def layout(self, subjects: list[Any]) -> pn.Column:
        """The whole page; `subjects` is its choice of subject, if it has one."""
        since = pmui.Select.from_param(self.param.since, width=130, **FIELD)
        saving = download_links({"For a GIS": self.write})
        controls = [*subjects, self._slider, since, *self.controls(), pn.HSpacer(), saving]
        top = row(*controls, gap="6px 22px", styles={"flex-wrap": "wrap"})
        return column(self._finding, card("", top, self.maps(styles=HEIGHT)), self.details())

    def _slide(self, event: Any) -> None:
        self.year = self.param.year.objects[event.new]
