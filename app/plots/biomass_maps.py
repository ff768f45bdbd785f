"""A scene's rasters as images on linked maps, and the swipe between two of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from affine import Affine
from bokeh.models import ColumnDataSource, CustomJS, GlyphRenderer, Label, Span
from bokeh.plotting import figure
from pyproj import Transformer
from rasterio.warp import reproject

from analysis.biomass.results import Scene
from analysis.io.rasters import grid_bounds
from analysis.spatial.mercator import Bounds, project, unproject
from analysis.spatial.tiles import Grid
from app.assets import asset
from app.plots.figures import round_up
from app.plots.images import pack, shade
from app.plots.theme import BIOMASS, DIVERGING, INK, SANS, UNCERTAINTY

MOST_DOTS = 10_000
IMAGE_SIDE_PIXELS = 1000  # a small scene is enlarged to this, so that its cells stay square


@dataclass(frozen=True)
class Picture:
    """What one map shows: (height, width) uint32 `pixels` on `grid`, and its legend."""

    title: str
    grid: Grid
    pixels: np.ndarray
    unit: str = ""
    ramp: Sequence[str] = ()
    low: float = 0
    high: float = 0


def _usual_top(rasters: Sequence[np.ndarray]) -> float:
    values = np.concatenate([raster[np.isfinite(raster)] for raster in rasters])
    return round_up(np.percentile(values, 99) if len(values) else 0)


class ScenePictures:
    """A scene's layers in colour. All its maps share one scale, and all its spreads another."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @cached_property
    def highest_agb(self) -> float:
        return _usual_top([one.agb for one in self.scene.maps])

    def view(
        self, name: str, titles: list[str], activations: Mapping[str, tuple[Grid, np.ndarray]]
    ) -> list[Picture]:
        """What a view shows of one or two maps: at most three pictures, as far as there are any."""
        first, *others = maps = [self.agb(title) for title in titles]
        shown: list[Picture | None]
        match name:
            case "Swipe":
                shown = [first, others[0] if others else self.imagery()]
            case "Difference" if others:
                shown = [*maps, self.difference(*titles)]
            case "Spread":
                shown = [first, *map(self.spread, titles)]
            case "Activations":
                coloured = [self.activations(title, *one) for title, one in activations.items()]
                shown = [self.imagery() or first, *coloured]
            case _:
                shown = [self.imagery(), *maps]
        return [picture for picture in shown if picture]

    def imagery(self) -> Picture | None:
        imagery = self.scene.imagery
        return None if imagery is None else Picture("Imagery", self.scene.grid, pack(imagery))

    def agb(self, title: str) -> Picture:
        return self._shaded(title, self.scene.map(title).agb, "AGB", BIOMASS, 0, self.highest_agb)

    def difference(self, title: str, other: str) -> Picture:
        values = self.scene.difference(title, other)
        end = _usual_top([np.abs(values)])
        return self._shaded(f"{title} minus {other}", values, "Difference", DIVERGING, -end, end)

    def spread(self, title: str) -> Picture | None:
        if (values := self.scene.map(title).spread) is None:
            return None
        end = _usual_top([one.spread for one in self.scene.maps if one.spread is not None])
        return self._shaded(f"Spread of {title}", values, "Members' s.d.", UNCERTAINTY, 0, end)

    def activations(self, title: str, grid: Grid, colours: np.ndarray) -> Picture:
        """From the result of `activation_colours`."""
        pixels = pack(colours[..., :3]) * (colours[..., 3] > 0)
        caption = "Like colours are alike to the model; hues mean nothing."
        return Picture(f"Activations of {title}", grid, pixels, caption)

    def _shaded(
        self,
        title: str,
        values: np.ndarray,
        name: str,
        ramp: Sequence[str],
        low: float,
        high: float,
    ) -> Picture:
        pixels = shade(values, ramp, low, high)
        return Picture(title, self.scene.grid, pixels, f"{name} (Mg/ha)", ramp, low, high)


def degree_bounds(grid: Grid) -> Bounds:
    """The bounds that a map of `grid` opens on."""
    west, south, east, north = grid_bounds(grid, "EPSG:4326")
    return west, south, east + 360 * (east < west), north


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


def footprint_data(pictures: ScenePictures | None) -> dict[str, Any]:
    """The held-out footprints, in the colour that the maps give their observed biomass."""
    if not pictures:
        return {name: [] for name in ("x", "y", "colour", "position")}
    footprints = pictures.scene.footprints
    positions = np.flatnonzero(footprints["held_out"])
    positions = positions[:: 1 + len(positions) // MOST_DOTS]
    shown = footprints.iloc[positions]
    steps = np.clip(256 * shown["observed"] // pictures.highest_agb, 0, 255).astype(int)
    place = {axis: shown[axis].to_numpy() for axis in "xy"}
    return place | {"colour": [BIOMASS[step] for step in steps], "position": positions}


class Swipe:
    """A second image over a map's first, east of a divider. Dragging never asks the server."""

    def __init__(self, plot: figure) -> None:
        self._whole = ColumnDataSource(_no_image())
        part = ColumnDataSource(_no_image(), name=f"{plot.name}-swiped", syncable=False)
        self._image = plot.image_rgba(source=part, **{name: name for name in part.data})
        self._divider = Span(
            name=f"{plot.name}-divider",
            dimension="height",
            location=0,
            location_units="screen",
            editable=True,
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
