"""Drawing a polygon or a line on maps by clicking, and showing the result."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from bokeh.models import ColumnDataSource, CustomJS, Label, Node, TapTool
from bokeh.plotting import figure

from analysis.spatial.mercator import Bounds, project, project_lines, unproject
from app.assets import asset
from app.plots.charts import TEXT
from app.plots.theme import INK, SANS

MOST_CORNERS = 200
MOST_VERTICES = 20_000  # of an outline on show
HINTS = {
    True: "Click each corner, then double-click the last",
    False: "Click the start, then double-click the end",
}


class Sketch:
    """The same drawing on all `plots`. `finished` gets the (m, 2) lon and lat of its corners."""

    def __init__(
        self,
        plots: Sequence[figure],
        name: str,
        closed: bool,
        finished: Callable[[np.ndarray], None],
    ) -> None:
        self._plots, self._closed = plots, closed
        self._outline, draft, dots = (
            ColumnDataSource({"x": [], "y": []}, name=f"{name}-{part}")
            for part in ("outline", "draft", "dots")
        )
        self._ends = ColumnDataSource({"x": [], "y": [], "text": []})
        self._state, result = ColumnDataSource(name=f"{name}-state"), ColumnDataSource()
        given = {"draft": draft, "dots": dots, "state": self._state, "result": result}
        given |= {"closed": closed, "most": MOST_CORNERS}
        draw = CustomJS(args=given, code=asset("sketch.js"))
        self._state.js_on_change("tags", draw)
        self._hint = _hint(HINTS[closed])
        plots[0].add_layout(self._hint)
        for plot in plots:
            for source, dash in ((self._outline, "solid"), (draft, "dashed")):
                line: dict[str, Any] = {"source": source, "level": "overlay", "line_join": "round"}
                plot.line(**line, color="white", line_width=5, alpha=0.85)
                plot.line(**line, color=INK, line_width=2, line_dash=dash)
            plot.scatter(source=dots, level="overlay", size=9, fill_color=INK, line_color="white")
            add_badges(plot, self._ends)
            for event in ("tap", "doubletap", "mousemove"):
                plot.js_on_event(event, draw)
        self._paused: list[tuple[TapTool, Any]] = []

        def finish(attr: str, old: Any, new: Any) -> None:
            self.stop()
            finished(np.column_stack(unproject(*np.reshape(new[0], (-1, 2)).T)))

        result.on_change("tags", finish)

    @property
    def is_drawing(self) -> bool:
        return self._hint.visible

    def start(self) -> None:
        """Clicks now draw, and no longer open plots."""
        self.stop()
        self.show([])
        tools = [tool for plot in self._plots for tool in plot.tools if isinstance(tool, TapTool)]
        self._paused = [(tool, list(tool.renderers)) for tool in tools]
        for tool in tools:
            tool.renderers = []
        self._state.tags, self._hint.visible = ["drawing"], True

    def stop(self) -> None:
        """Drop the draft."""
        for tool, renderers in self._paused:
            tool.renderers = renderers
        self._paused, self._state.tags, self._hint.visible = [], [], False

    def show(self, shapes: Sequence[shapely.Geometry]) -> None:
        """Outline polygons or lines in degrees. A line's ends are marked A and B."""
        lines = np.array(shapes, dtype=object)
        lines = shapely.get_parts(shapely.boundary(lines) if self._closed else lines)
        x = y = np.empty(0)
        if len(lines):
            span = np.ptp(shapely.total_bounds(lines).reshape(2, 2), axis=0).max()
            if shapely.get_num_coordinates(lines).sum() > MOST_VERTICES:
                lines = shapely.simplify(lines, span / MOST_VERTICES, preserve_topology=False)
            x, y = project_lines(shapely.segmentize(lines, span / 100), _home(self._plots[0]))
        self._outline.data = {"x": x, "y": y}
        ends = [] if self._closed or not len(x) else [0, -1]
        self._ends.data = {"x": x[ends], "y": y[ends], "text": ["A", "B"][: len(ends)]}


def add_badges(plot: figure, source: ColumnDataSource) -> list[Any]:
    """Round marks at `x, y` with a letter or number as `text`. Returns their two renderers."""
    shared: dict[str, Any] = {"source": source, "level": "overlay", "nonselection_alpha": 1}
    text = TEXT | {"text_color": "white", "text_align": "center", "text_baseline": "middle"}
    return [
        plot.scatter(size=21, fill_color=INK, line_color="white", line_width=1.5, **shared),
        plot.text(**text, **shared, text_font_style="bold", y_offset=1),
    ]


def move_to(plot: figure, bounds: Bounds) -> None:
    """Fit `bounds` into a map that is on show. Its reset button still gives the whole map."""
    ends = np.array(project(bounds[::2], bounds[1::2], _home(plot)))
    ranges: list[Any] = [plot.x_range, plot.y_range]
    spans = np.array([one.end - one.start for one in ranges])
    halves = spans / 2 * (np.abs(np.diff(ends)[:, 0]) / spans).max()
    for one, middle, half in zip(ranges, ends.mean(axis=1), halves, strict=True):
        one.update(start=middle - half, end=middle + half)


def _home(plot: figure) -> Bounds:
    lon, lat = unproject(plot.x_range.tags[::2], plot.x_range.tags[1::2])
    return lon[0], lat[0], lon[1], lat[1]


def _hint(text: str) -> Label:
    return Label(
        x=Node(target="frame", symbol="center"),
        y=Node(target="frame", symbol="bottom"),
        y_offset=46,
        anchor="bottom_center",
        text=text,
        text_font=SANS,
        text_font_size="14px",
        text_color="white",
        background_fill_color=INK,
        background_fill_alpha=0.9,
        padding=(9, 14),
        border_radius=7,
        level="overlay",
        visible=False,
    )
