"""What a figure does under the mouse."""

from collections.abc import Callable
from typing import NamedTuple

from bokeh.models import ColumnDataSource, CustomJS, GlyphRenderer, TapTool
from bokeh.plotting import figure

from app.assets import asset


class HoverLine(NamedTuple):
    """A line of a tooltip, as plain text; with a `colour`, also a bar `share` long."""

    label: str
    value: str
    colour: str = ""
    share: float = 0


def add_tooltip(plot: figure) -> ColumnDataSource:
    """A source that asks about the mouse's place in its `tags`, and shows the `lines` it gets."""
    source = ColumnDataSource({"lines": []})
    follow = CustomJS(args={"plot": plot, "source": source}, code=asset("hover.js"))
    for event in ("mousemove", "mouseleave", "panstart", "panend", "wheel"):
        plot.js_on_event(event, follow)
    source.js_on_change("data", follow)
    return source


def on_hover(plot: figure, describe: Callable[[float, float], list[HoverLine]]) -> None:
    """Show `describe(x, y)` beside the mouse, for data that only the server has."""
    source = add_tooltip(plot)

    def answer(attr: str, old: list[float], place: list[float]) -> None:
        # The place goes back too, so that even the same lines count as an answer.
        source.data = {"lines": [[list(line) for line in describe(*place)]], "place": [place]}

    source.on_change("tags", answer)


def on_pick(plot: figure, renderer: GlyphRenderer, picked: Callable[[int], object]) -> None:
    """Call `picked(row)` for each click on one of a renderer's marks."""
    clicks = ColumnDataSource()
    code = """
    const [row] = (cb_data.source.inspected.indices ?? []).slice(-1)
    if (row !== undefined) clicks.tags = [row, performance.now()]
    """
    callback = CustomJS(args={"clicks": clicks}, code=code)
    plot.add_tools(
        TapTool(renderers=[renderer], behavior="inspect", callback=callback, visible=False)
    )
    clicks.on_change("tags", lambda attr, old, new: picked(new[0]))
