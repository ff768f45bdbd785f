"""Making a page's figure stand alone: a fixed view, stored images, and hover without a server."""

import io
from base64 import b64encode
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    GlyphRenderer,
    HoverTool,
    ImageRGBA,
    ImageURL,
    Line,
    Patches,
    ScaleBar,
)
from bokeh.plotting import figure
from PIL import Image
from pyproj import Transformer
from scipy.spatial import KDTree

from analysis.spatial.mercator import Window, unproject
from analysis.spatial.tiles import Grid
from app.plots.pointer import HoverLine, add_tooltip
from app.plots.points import REACH_PX

LEAST_MAP_PX = 200
SHARPNESS = 1.6  # of stored images, over the screen's pixels
HOVER_CELL_PX = 4
MOST_LOSSLESS_BYTES = 250_000
NOTHING = -1

_LOOK_UP = """
const [west, south, east, north, width, height] = extent, [x, y] = source.tags
const column = Math.floor(width * (x - west) / (east - west))
const row = Math.floor(height * (y - south) / (north - south))
const inside = column >= 0 && column < width && row >= 0 && row < height
const item = inside ? cells.data.item[row * width + column] : 0
const numbers = item ? Object.values(items.data).map((place) => place[item - 1]) : []
source.data = {lines: [[...numbers].filter(Boolean).map((number) => lines.data.line[number - 1])]}
"""


Shared = dict[Hashable, Any]
"""What several figures of one report hold alike, so that it is stored once."""


class Hover(NamedTuple):
    """`items(window)` is the (height, width) item at each pixel, or `NOTHING`, to `describe`."""

    items: Callable[[Window], np.ndarray]
    describe: Callable[[int], list[HoverLine]]


def nearest_points(
    x: np.ndarray, y: np.ndarray, rows: np.ndarray
) -> Callable[[Window], np.ndarray]:
    """`Hover.items` for those `rows` of the points at `x, y`."""

    def items(window: Window) -> np.ndarray:
        points = KDTree(np.column_stack(window.to_pixels(x[rows], y[rows])))
        centres = np.indices((window.height, window.width))[::-1].transpose(1, 2, 0) + 0.5
        nearest = points.query(centres, distance_upper_bound=REACH_PX / HOVER_CELL_PX)[1]
        return np.append(rows, NOTHING)[nearest]

    return items


def grid_cells(grid: Grid, describe: Callable[[tuple[int, int]], list[HoverLine]]) -> Hover:
    """The hover of a raster, whose cells are described by row and column."""

    def items(window: Window) -> np.ndarray:
        places = unproject(*np.meshgrid(*window.centres()))
        to_grid = Transformer.from_crs(4326, grid.crs, always_xy=True)
        columns, rows = np.floor(~Affine(*grid.transform) @ to_grid.transform(*places))
        inside = (rows >= 0) & (rows < grid.height) & (columns >= 0) & (columns < grid.width)
        return np.where(inside, rows * grid.width + columns, NOTHING).astype(int)

    return Hover(items, lambda cell: describe(divmod(cell, grid.width)))


def freeze(
    plot: figure, width: int, most_height: int, hover: Hover | None, shared: Shared
) -> list[Image.Image]:
    """Fix a figure at `width` pixels, and return the pictures that it holds."""
    is_map = any(isinstance(part, ScaleBar) for part in plot.center)
    if is_map:
        west, south, east, north = plot.x_range.tags
        left, below = _axes_px(plot)
        height = (width - left) * (north - south) / (east - west) + below
        plot.height = round(np.clip(height, LEAST_MAP_PX, most_height))
    else:
        plot.min_border_right = max(plot.min_border_right or 0, 16)  # for half of the last label
    if plot.frame_width:
        plot.frame_width = plot.frame_height = min(plot.frame_width, width - 76)
    else:
        plot.update(
            sizing_mode="fixed",
            width=width,
            height=min(plot.height or min(width + 10, 330), most_height),
        )
    # A wheel must scroll the page, and a stored image cannot be zoomed.
    plot.tools = [tool for tool in plot.tools if isinstance(tool, HoverTool)]
    plot.toolbar.update(active_drag=None, active_scroll=None, active_tap=None)
    plot.toolbar_location = None

    pictures = []
    for renderer in plot.renderers:
        glyph = getattr(renderer, "glyph", None)
        if isinstance(glyph, ImageRGBA):
            # An `ImageLayer` draws when it is told the view, as if by a browser.
            renderer.data_source.tags = list(_window(plot, is_map, SHARPNESS))
            pictures += _store_image(renderer, round(SHARPNESS * width))
        elif is_map and isinstance(glyph, Line | Patches):  # boundaries and countries
            data = renderer.data_source.data
            path = tuple((name, np.asarray(values).tobytes()) for name, values in data.items())
            renderer.data_source = shared.setdefault(path, renderer.data_source)
    if hover:
        key = hover, _window(plot, is_map, 1 / HOVER_CELL_PX)
        shared[key] = stored = shared.get(key) or _store_hover(*key)
        source = add_tooltip(plot)
        source.js_on_change("tags", CustomJS(args=stored | {"source": source}, code=_LOOK_UP))
    return pictures


def data_address(picture: Image.Image) -> str:
    """A picture as WebP in an address: exact, unless that would be large."""
    picture.save(content := io.BytesIO(), "webp", lossless=True, quality=20, method=2)
    if content.tell() > MOST_LOSSLESS_BYTES:
        picture.save(content := io.BytesIO(), "webp", quality=88, method=2)
    return f"data:image/webp;base64,{b64encode(content.getvalue()).decode()}"


def _axes_px(plot: figure) -> tuple[int, int]:
    """About what the axes take of a figure's width and height."""
    return (59, 26) if plot.yaxis and plot.yaxis[0].visible else (2, 2)


def _window(plot: figure, is_map: bool, density: float) -> Window:
    """The data's extent, with `density` pixels to each of the screen's."""
    width, height = density * np.subtract((plot.width, plot.height), _axes_px(plot))
    if not is_map:
        x, y = plot.x_range, plot.y_range
        return Window(x.start, y.start, x.end, y.end, round(width), round(height))
    west, south, east, north = plot.x_range.tags
    pixel_m = max((east - west) / width, (north - south) / height)
    rim = 6 * density * pixel_m  # room for the dots at the very edge
    columns, rows = (round((span + 2 * rim) / pixel_m) for span in (east - west, north - south))
    return Window(west - rim, south - rim, east + rim, north + rim, columns, rows)


def _store_image(renderer: GlyphRenderer, most_pixels: int) -> list[Image.Image]:
    """Compressed, a picture is a tenth of the size of its pixels."""
    data = renderer.data_source.data
    pictures = [
        Image.fromarray(np.ascontiguousarray(pixels[::-1])[..., None].view(np.uint8))
        for pixels in data["image"]
    ]
    for picture in pictures:
        picture.thumbnail((most_pixels, most_pixels), Image.Resampling.NEAREST, None)
    place = {name: list(data[name]) for name in ("x", "y", "dw", "dh")}
    renderer.data_source.data = place | {"url": [data_address(one) for one in pictures]}
    glyph = ImageURL(url="url", x="x", y="y", w="dw", h="dh", anchor="bottom_left")
    renderer.update(glyph=glyph, selection_glyph=None, nonselection_glyph=None, muted_glyph=None)
    return pictures


def _store_hover(hover: Hover, window: Window) -> dict[str, Any]:
    """Each item and each line is stored once, and numbered from 1."""
    found = hover.items(window).ravel()
    items = np.unique(found[found != NOTHING])
    cells = np.where(found == NOTHING, 0, np.searchsorted(items, found) + 1).astype(np.uint16)
    lines: dict[tuple[str, str, str, float], int] = {}
    described = [
        [
            lines.setdefault((label, value, colour, round(share, 2)), len(lines) + 1)
            for label, value, colour, share in hover.describe(item)
        ]
        for item in items.tolist()
    ]
    numbers = np.zeros((max(map(len, described), default=0), len(items)), np.uint32)
    for item, own in enumerate(described):
        numbers[: len(own), item] = own
    return {
        "extent": list(window),
        "cells": ColumnDataSource({"item": cells}),
        "items": ColumnDataSource({str(place): row for place, row in enumerate(numbers)}),
        "lines": ColumnDataSource({"line": [list(line) for line in lines]}),
    }
