"""Up to three maps of one scene that pan and zoom together, or two under a swipe."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure

from analysis.biomass.results import Scene
from analysis.biomass.scene_files import SceneLayer
from analysis.spatial.grids import degree_bounds
from app.link import Link
from app.plots.biomass_maps import Swipe, add_footprints, add_image, footprint_data, image_data
from app.plots.biomass_pictures import Picture, ScenePictures, picture_legend
from app.plots.maps import map_figure, show_bounds
from app.plots.pointer import HoverLine, on_hover, on_pick
from app.plots.theme import BIOMASS
from app.views.charts import filling_chart
from app.views.downloads import download_links
from app.views.parts import column, html, row
from app.views.tools.map_tool import tool_bar

SETTLED_MS = 120
# By the number of maps: as tall as is nearly square, within the window.
ROOM = "var(--map-room, 100vh - 340px)"
MAP_HEIGHTS = {1: ROOM, 2: f"min(44vw, {ROOM})", 3: f"min(29vw, {ROOM})"}
FRAME = {"height": "max(340px, var(--map-height))", "flex": "none"}
OVER_THE_FRAME = (0, 0, 0, 58)  # a margin as wide as the axis
TITLE = (
    '<p class="title" style="display:flex;justify-content:space-between;gap:16px;font-weight:500">'
    "{}</p>"
)
NAME = '<span style="overflow:hidden;text-overflow:ellipsis;white-space:nowrap">{}</span>'
SWIPE_SHARES = {f"{percent / 100:g}" for percent in range(101)}
View = tuple[float, float, float, float]
"""West, south, east and north in the map's plane."""


class LinkedMaps(pn.viewable.Viewer):
    """The figures last as long as the page, so the zoom survives a change of what they show.

    `picked` gets a clicked footprint's position in its scene, and `rested` each new view. `save`
    writes a layer into a folder.
    """

    def __init__(
        self,
        link: Link,
        picked: Callable[[int], None],
        describe: Callable[[float, float], list[HoverLine]],
        rested: Callable[[View], None],
        save: Callable[[SceneLayer, Path], Path],
    ) -> None:
        super().__init__()
        self._link, self._picked, self._rested, self._save = link, picked, rested, save
        self._scene: Scene | None = None
        self._marks = ColumnDataSource(footprint_data(None), name="biomass-footprints")
        self._lead = _map(0)
        self.figures = [self._lead, _map(1, self._lead), _map(2, self._lead)]
        self._images = [add_image(plot) for plot in self.figures]
        self._swipe = Swipe(
            self._lead,
            float(link.get("swipe")) if link.get("swipe") in SWIPE_SHARES else 0.5,
            lambda share: link.set("swipe", f"{share:g}" * (share != 0.5)),
        )
        self._dots = [add_footprints(plot, self._marks) for plot in self.figures]
        self._panels, self._captions = [], []
        for plot, dots in zip(self.figures, self._dots, strict=True):
            on_pick(plot, dots, lambda mark: picked(int(self._marks.data["position"][mark])))
            on_hover(plot, describe)
            pane = filling_chart(plot)
            title, legend = html(styles={"min-width": "0"}), html(margin=OVER_THE_FRAME)
            links = row(sizing_mode=None, styles={"flex": "none"})
            self._captions.append((title, links, legend))
            top = row(title, links, margin=OVER_THE_FRAME)
            self._panels.append(column(top, column(pane, styles=FRAME), legend, gap="4px"))
        self._row = row(*self._panels, gap="10px", styles={"width": "100%", "margin": "0 auto"})
        for axis in (self._lead.x_range, self._lead.y_range):
            axis.on_change("end", lambda attr, old, new: self._await_rest())

    def __panel__(self) -> pn.Row:
        return self._row

    def add_tool(self, tool: pn.viewable.Viewer) -> None:
        """Float a tool's button in the corner of the first map."""
        holder: Any = self._panels[0][1]
        holder.append(tool_bar(tool))

    def on_slide(self) -> pn.Row:
        """The maps and their legends alone."""
        for _, links, _ in self._captions:
            links.visible = False
        self._row.styles = self._row.styles | {"--map-room": "56vh"}  # the type is larger there
        return self._row

    def move_to(self, scene: Scene) -> None:
        """Go to a scene. The first opens at the link's extent."""
        self.single_out(None)
        show_bounds(self._lead, degree_bounds(scene.grid))
        if not self._scene:
            self._link.keep_extent(self._lead)
        self._scene = scene

    def draw(self, pictures: ScenePictures, shown: Sequence[Picture], swipe: bool) -> None:
        """A map for each of `shown`; with `swipe`, one map for two."""
        groups = [shown] if swipe else [[picture] for picture in shown]
        top = next((one.high for one in shown if one.ramp == BIOMASS), pictures.highest_agb)
        with pn.io.hold():
            size = {"--map-height": MAP_HEIGHTS[len(groups)], "max-width": f"{len(groups) * 105}vh"}
            self._row.styles = self._row.styles | size
            self._marks.data = footprint_data(pictures.scene, top)
            self._swipe.show(shown[1] if swipe and shown[1:] else None)
            for index, panel in enumerate(self._panels):
                panel.visible = index < len(groups)
            for group, image, (title, links, legend) in zip(
                groups, self._images, self._captions, strict=False
            ):
                image.data = image_data(group[0])
                title.object = TITLE.format(
                    " ".join(NAME.format(escape(one.title)) for one in group)
                )
                labels = ["Left GeoTIFF", "Right GeoTIFF"] if group[1:] else ["GeoTIFF"]
                writers = (partial(self._save, one.layer) for one in group)
                links.objects = [download_links(dict(zip(labels, writers, strict=True)))]
                legend.object = picture_legend(group[0])

    def show_footprints(self, shown: bool) -> None:
        for dots in self._dots:
            dots.visible = shown

    def single_out(self, position: int | None) -> None:
        """Enlarge the dot of the footprint at that position in the scene, or of none."""
        drawn = enumerate(self._marks.data["position"])
        self._marks.selected.indices = [mark for mark, own in drawn if own == position]

    def _view(self) -> View:
        x, y = self._lead.x_range, self._lead.y_range
        return x.start, y.start, x.end, y.end

    def _await_rest(self) -> None:
        view = self._view()

        def report() -> None:
            if view == self._view():
                self._rested(view)

        if self._lead.document:
            self._lead.document.add_timeout_callback(report, SETTLED_MS)


def _map(index: int, linked_to: figure | None = None) -> figure:
    size: dict[str, Any] = {"sizing_mode": "stretch_both", "height": None}
    plot = map_figure(f"biomass-map-{index}", countries=False, linked_to=linked_to, **size)
    plot.toolbar.autohide = True
    return plot
