"""Images on maps, drawn anew for each view."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, CustomJS
from bokeh.plotting import figure

from analysis.spatial.mercator import Window
from analysis.spatial.surface import NO_TILE, Surface
from analysis.spatial.tiles import Tiles
from app.assets import asset

MAX_SIDE_PIXELS = 4096
DRAFT_PIXELS = 400


def rgb(colours: Sequence[str]) -> np.ndarray:
    """(n, 3) uint8 of colours written as #rrggbb."""
    return np.array([list(bytes.fromhex(colour[1:7])) for colour in colours], dtype=np.uint8)


def pack(channels: np.ndarray) -> np.ndarray:
    """(..., 3) red, green and blue of 0–255 as opaque uint32 pixels. The pixel 0 is clear."""
    pixels = np.full((*channels.shape[:-1], 4), 255, dtype=np.uint8)
    pixels[..., :3] = channels
    return pixels.view(np.uint32)[..., 0]


def shade(values: np.ndarray, ramp: Sequence[str], low: float, high: float) -> np.ndarray:
    """Pixels that show `values` on a ramp of colours; NaN is clear."""
    steps = np.clip((values - low) * (len(ramp) / (high - low)), 0, len(ramp) - 1)
    return np.append(pack(rgb(ramp)), np.uint32(0))[np.nan_to_num(steps, nan=-1).astype(np.intp)]


class ImageLayer:
    """An image that follows a map's view at the screen's resolution.

    `draw(window)` gives (height, width) uint32 pixels, southmost row first. It runs on the event
    loop, so it should take milliseconds. Call `refresh()` when it would give something new.
    """

    def __init__(self, plot: figure, draw: Callable[[Window], np.ndarray]) -> None:
        self.draw = draw
        self.window: Window | None = None  # until the browser has laid the map out
        columns: dict[str, Any] = {name: [] for name in ("image", "x", "y", "dw", "dh")}
        self.source = ColumnDataSource(columns, name=f"{plot.name}-image")
        self.renderer = plot.image_rgba(source=self.source, **{name: name for name in columns})
        asking = CustomJS(args={"plot": plot, "source": self.source}, code=asset("map_view.js"))
        for model, names in (
            (plot, ("inner_width", "inner_height")),
            (plot.x_range, ("start", "end")),
            (plot.y_range, ("start", "end")),
            (self.source, ("data",)),
        ):
            for name in names:
                model.js_on_change(name, asking)
        self.source.on_change("tags", lambda attr, old, new: self.show(Window(*new)))

    def show(self, window: Window) -> None:
        """Draw one view. The browser calls for this; a static figure needs it called once."""
        width, height = (min(side, MAX_SIDE_PIXELS) for side in (window.width, window.height))
        self.window = window._replace(width=width, height=height)
        self.refresh()

    def refresh(self) -> None:
        """Draw the current view again."""
        if window := self.window:
            self.source.data = {
                "image": [self.draw(window)],
                "x": [window.west],
                "y": [window.south],
                "dw": [window.east - window.west],
                "dh": [window.north - window.south],
            }


class TileLayer(ImageLayer):
    """One colour per tile, as a continuous surface. `colours` are (n,) uint32 pixels."""

    def __init__(self, plot: figure, tiles: Tiles, surface: Surface, colours: np.ndarray) -> None:
        super().__init__(plot, lambda window: self._colours.take(self.tile_image(window)))
        self.tile_image = lru_cache(maxsize=1)(partial(surface.view, tiles))
        self._extent = surface.extent
        self.recolour(colours)

    def show_draft(self) -> None:
        """Draw it all coarsely, for a map that would be blank until the browser asks for a view."""
        if not self.window:
            self.show(Window(*self._extent, DRAFT_PIXELS, DRAFT_PIXELS))

    def recolour(self, colours: np.ndarray, *, redraw: bool = True) -> None:
        """Show other colours, from now or from the next change of view."""
        self._colours = np.append(colours, np.uint32(0))  # NO_TILE, being -1, picks the last
        if redraw:
            self.refresh()

    def tile_at(self, x: float, y: float) -> int | None:
        """The tile that is drawn at a place in the plane."""
        if window := self.window:
            column, row = window.to_pixels(np.array(x), np.array(y))
            if 0 <= column < window.width and 0 <= row < window.height:
                tile = int(self.tile_image(window)[int(row), int(column)])
                return None if tile == NO_TILE else tile
        return None
