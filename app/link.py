"""A page's view as short texts, for the browser's address and for stories."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import param
from bokeh.events import RangesUpdate
from bokeh.plotting import figure

from analysis.spatial.mercator import project


class Link(param.Parameterized):
    """Anyone can edit an address, so a text that makes no sense is ignored."""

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
        """Restore a map's view, as west, south, east and north in degrees, and follow it."""
        with suppress(ValueError):
            west, south, east, north = bounds = np.array(self.get(key).split(","), dtype=float)
            if -720 < west < east < 720 and -90 < south < north < 90:
                for axis, ends in zip(
                    (plot.x_range, plot.y_range), project(bounds[::2], bounds[1::2]), strict=True
                ):
                    axis.update(start=ends[0], end=ends[1])
        plot.on_event(RangesUpdate, lambda event: self.set(key, _extent_text(event)))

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
    if choices:
        return choices[text]
    if isinstance(usual, bool):
        return {"0": False, "1": True}[text]
    if isinstance(usual, tuple):
        return tuple(type(one)(part) for one, part in zip(usual, text.split("|"), strict=True))
    return type(usual)(text)


def _extent_text(event: RangesUpdate) -> str:
    from analysis.spatial.mercator import RADIUS_M

    lon = np.degrees(np.array([event.x0, event.x1]) / RADIUS_M)
    lat = np.degrees(np.arctan(np.sinh(np.array([event.y0, event.y1]) / RADIUS_M)))
    return ",".join(f"{angle:.5f}" for angle in (lon[0], lat[0], lon[1], lat[1]))
