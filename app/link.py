"""A page's view as short texts, for the browser's address and for stories."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import param
from bokeh.events import RangesUpdate
from bokeh.models import CustomJS
from bokeh.plotting import figure

from analysis.spatial.mercator import project, unproject
from app.assets import asset


class Link(param.Parameterized):
    """Anyone can edit an address, so a text that makes no sense is ignored.

    The keys `study`, `page` and `step` belong to the address itself.
    """

    view = param.Dict(doc="Texts by key. What is as the page opens it is left out.")

    def __init__(self, view: Mapping[str, str] | None = None) -> None:
        super().__init__(view=dict(view or {}))

    def get(self, key: str) -> str:
        """The text of a key; empty if there is none."""
        return self.view.get(key, "")

    def set(self, key: str, text: str) -> None:
        """Note a text; an empty one removes the key."""
        self.view = {name: one for name, one in (self.view | {key: text}).items() if one}

    def keep(self, owner: param.Parameterized, *names: str, **renamed: str) -> None:
        """Restore parameters and follow them. `scene="value"` keeps `value` under `scene`.

        They may be choices, flags, numbers, texts, ranges or lists of choices. Offer the choices
        first.
        """
        for key, name in (dict(zip(names, names, strict=True)) | renamed).items():
            usual = getattr(owner, name)
            if key in self.view:
                with suppress(ValueError, TypeError, KeyError):
                    setattr(owner, name, _parse(self.get(key), owner, name))
            note = partial(self._note, key, usual)
            note(getattr(owner, name))
            owner.param.watch(lambda event, note=note: note(event.new), name)

    def keep_extent(self, plot: figure, key: str = "extent") -> None:
        """Restore a map's view, as west, south, east and north in degrees, and follow it.

        All of it is shown, in a pane of any shape. The reset button still gives the whole map.
        """
        across: Any = plot.x_range
        with suppress(ValueError):
            west, south, east, north = map(float, self.get(key).split(","))
            if -1080 < west < east < 1080 and -90 <= south < north <= 90:
                x, y = project([west, east], [south, north])
                across.update(start=x[0], end=x[1])
                plot.y_range.update(start=y[0], end=y[1])
                given = {"plot": plot, "extent": [x[0], y[0], x[1], y[1]]}
                fit = CustomJS(args=given, code=asset("extent.js"))
                plot.js_on_change("inner_width", fit)
                plot.js_on_change("inner_height", fit)

        def follow(event: Any) -> None:
            is_home = (event.x0, event.x1) == (across.reset_start, across.reset_end)
            self.set(key, "" if is_home else _extent_text(event))

        def forget(attr: str, old: Any, new: Any) -> None:
            if plot.document:  # `show_bounds` has moved a map that is on show
                self.set(key, "")

        plot.on_event(RangesUpdate, follow)
        across.on_change("tags", forget)

    def _note(self, key: str, usual: Any, value: Any) -> None:
        self.set(key, "" if value == usual else _text(value))


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "|".join(map(_text, value)) or "|"
    return str(int(value) if isinstance(value, bool) else value)


def _parse(text: str, owner: param.Parameterized, name: str) -> Any:
    kind, usual = owner.param[name], getattr(owner, name)
    # A widget holds its choices in `values`, and a selector in `objects`.
    offered = getattr(owner, "values", None) if name == "value" else None
    choices = {_text(one): one for one in offered or getattr(kind, "objects", [])}
    if isinstance(usual, list):
        return [choices[part] for part in text.split("|") if part]
    if choices or isinstance(kind, param.Selector):
        return choices[text]
    if isinstance(usual, bool):
        return {"0": False, "1": True}[text]
    if isinstance(usual, tuple):
        low, high = (_number(part, owner) for part in text.split("|"))
        return min(low, high), max(low, high)
    return _number(text, owner) if isinstance(kind, param.Number) else text


def _number(text: str, owner: param.Parameterized) -> float:
    """Within the ends of its slider, if `owner` is one."""
    number = float(text)
    low, high = getattr(owner, "start", -math.inf), getattr(owner, "end", math.inf)
    if not (math.isfinite(number) and low <= number <= high):
        raise ValueError(text)
    return int(number) if number.is_integer() else number


def _extent_text(event: Any) -> str:
    lon, lat = unproject([event.x0, event.x1], [event.y0, event.y1])
    decimals = max(2, 4 - math.floor(math.log10(max(lon[1] - lon[0], 1e-6))))  # within a pixel
    return ",".join(f"{angle:.{decimals}f}" for angle in (lon[0], lat[0], lon[1], lat[1]))
