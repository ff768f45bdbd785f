"""A scene's pictures as images on linked maps, and the swipe between two of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from affine import Affine
from bokeh.models import ColumnDataSource, CustomJS, GlyphRenderer, Label, Span
from bokeh.plotting import figure
from pyproj import Transformer
from rasterio.warp import reproject

from analysis.biomass.results import Scene
from analysis.spatial.grids import degree_bounds
from analysis.spatial.mercator import project, unproject
from analysis.spatial.tiles import Grid
from app.assets import asset
from app.plots.biomass_pictures import Picture
from app.plots.theme import BIOMASS, INK, SANS

MOST_DOTS = 10_000
IMAGE_SIDE_PIXELS = 1000  # a small scene is enlarged to this, so that its cells stay square


def cell_at(grid: Grid, x: float, y: float) -> tuple[int, int] | None:
    """The row and column at a place on the map."""
    place = Transformer.from_crs(4326, grid.crs, always_xy=True).transform(*unproject(x, y))
    column, row = ~Affine(*grid.transform) @ place
    inside = 0 <= row < grid.height and 0 <= column < grid.width
    return (int(row), int(column)) if inside else None


def image_data(picture: Picture) -> dict[str, list]:
    """The picture in the map's plane, as the columns of an `add_image` source."""
    grid, bounds = picture.grid, degree_bounds(picture.grid)
    (west, east), (south, north) = project(bounds[::2], bounds[1::2])
    side = max(grid.height, grid.width)
    pixel_m = max(east - west, north - south) / (side * max(1, IMAGE_SIDE_PIXELS // side))
    shape = max(1, round((north - south) / pixel_m)), max(1, round((east - west) / pixel_m))
    image = np.zeros(shape, np.uint32)
    # Centred on the scene, the plane has no antimeridian to cross.
    centred = f"+proj=webmerc +datum=WGS84 +lon_0={(bounds[0] + bounds[2]) / 2}"
    steps = (east - west) / shape[1], (north - south) / shape[0]
    reproject(
        picture.pixels,
        image,
        src_transform=Affine(*grid.transform),
        src_crs=grid.crs,
        dst_transform=Affine(steps[0], 0, (west - east) / 2, 0, -steps[1], north),
        dst_crs=centred,
    )
    return {
        "image": [image[::-1].copy()],
        "x": [west],
        "y": [south],
        "dw": [east - west],
        "dh": [north - south],
    }


def _no_image() -> dict[str, list]:
    return {name: [] for name in ("image", "x", "y", "dw", "dh")}


def add_image(plot: figure) -> ColumnDataSource:
    """An empty image on a map; fill it with `image_data`."""
    source = ColumnDataSource(_no_image(), name=f"{plot.name}-image")
    plot.image_rgba(source=source, **{name: name for name in source.data})
    return source


def add_footprints(plot: figure, source: ColumnDataSource) -> GlyphRenderer:
    """Dots for a source of `footprint_data`."""
    dots = plot.scatter(
        source=source,
        size=8,
        fill_color="colour",
        line_color=INK,
        line_width=0.8,
        hit_dilation=1.5,
        nonselection_alpha=1,
        selection_line_width=2.5,
    )
    dots.selection_glyph.update(size=13, fill_color="colour")
    return dots


def footprint_data(scene: Scene | None, highest_agb: float = 1) -> dict[str, Any]:
    """The held-out footprints, in the colour that maps up to `highest_agb` give their biomass."""
    if not scene:
        return {name: [] for name in ("x", "y", "colour", "position")}
    footprints = scene.footprints
    positions = np.flatnonzero(footprints["held_out"])
    positions = positions[:: 1 + len(positions) // MOST_DOTS]
    shown = footprints.iloc[positions]
    steps = np.clip(256 * shown["observed"] // highest_agb, 0, 255).astype(int)
    place = {axis: shown[axis].to_numpy() for axis in "xy"}
    return place | {"colour": [BIOMASS[step] for step in steps], "position": positions}


class Swipe:
    """A second image over a map's first, east of a divider. Dragging waits for no server.

    The divider starts at `share` of the map's width, and `moved` gets each new share.
    """

    def __init__(self, plot: figure, share: float, moved: Callable[[float], None]) -> None:
        self._whole = ColumnDataSource(_no_image())
        part = ColumnDataSource(_no_image(), name=f"{plot.name}-swiped", syncable=False)
        self._image = plot.image_rgba(source=part, **{name: name for name in part.data})
        self._divider = Span(
            name=f"{plot.name}-divider",
            dimension="height",
            location=0,
            location_units="screen",
            editable=True,
            tags=[0, share],
            line_color="white",
            line_width=4,
            level="overlay",
        )
        self._handle = Label(
            x=-99,
            y=0,
            x_units="screen",
            y_units="screen",
            text="◂ ▸",
            anchor="center",
            text_font=SANS,
            text_color=INK,
            background_fill_color="white",
            border_radius=13,
            padding=6,
            level="overlay",
        )
        plot.add_layout(self._divider)
        plot.add_layout(self._handle)
        parts = {
            "whole": self._whole,
            "part": part,
            "divider": self._divider,
            "handle": self._handle,
        }
        cut = CustomJS(args={"plot": plot, **parts}, code=asset("swipe.js"))
        self._divider.js_on_change("location", cut)
        self._divider.on_change("tags", lambda attr, old, new: moved(new[1]))
        self._whole.js_on_change("data", cut)
        plot.x_range.js_on_change("end", cut)
        plot.js_on_change("inner_width", cut)
        self.show(None)

    def show(self, picture: Picture | None) -> None:
        """Swipe to `picture`, or stop swiping."""
        for part in (self._image, self._divider, self._handle):
            part.visible = picture is not None
        if picture:
            self._whole.data = image_data(picture)
