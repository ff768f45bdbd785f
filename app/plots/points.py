"""Points that stay quick to draw, pick and lasso, whether they are ten or a hundred thousand."""

from typing import Any

import numpy as np
import shapely
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure

from analysis.spatial.mercator import Window
from app.plots.images import ImageLayer, pack, rgb
from app.plots.theme import GREY, INK

MOST_MARKS = 3000  # more points are drawn as an image, which shows density if translucent
REACH_PX = 7
FADED = pack(rgb([GREY]))[0]
DOT = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)])


class Points:
    """n points at `x, y` on a figure. `style` is that of their marks; NaN is never drawn."""

    def __init__(self, plot: figure, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
        self.plot, self.x, self.y = plot, x, y
        self._translucent = "fill_alpha" in style
        self._faded = self._bright = np.arange(0)
        self._colours = np.zeros(len(x), np.uint32)
        self._image = ImageLayer(plot, self._draw) if len(x) > MOST_MARKS else None
        self._behind, self._ring = (ColumnDataSource(self._at([])) for _ in range(2))
        self._marks = ColumnDataSource(self._at([]) | {"colour": []}, name=f"{plot.name}-marks")
        plot.scatter(source=self._behind, size=4, color=GREY, fill_alpha=0.5, line_color=None)
        plot.scatter(source=self._marks, fill_color="colour", **style)
        ring = {"size": 15, "fill_color": None, "line_color": INK, "line_width": 2}
        plot.scatter(source=self._ring, level="annotation", **ring)

    def show(self, bright: np.ndarray, colours: np.ndarray, faded: np.ndarray) -> None:
        """Draw the points at positions `bright` in their (n,) uint32 `colours`, over grey ones."""
        placed = np.isfinite(self.x + self.y)
        self._bright, self._faded = bright[placed[bright]], faded[placed[faded]]
        self._colours = colours
        if self._image:
            self._image.refresh()
        else:
            self._behind.data = self._at(np.setdiff1d(self._faded, bright))
            # A mark's colour has its red byte first; a pixel has it last.
            self._marks.data = self._at(self._bright) | {"colour": colours[self._bright].byteswap()}

    def ring(self, rows: list[int]) -> None:
        """Put a ring around these points."""
        self._ring.data = self._at(rows)

    def nearest(self, x: float, y: float) -> int | None:
        """The point under the mouse; a bright one if any is in reach."""
        across, up = self.plot.x_range, self.plot.y_range
        for rows in (self._bright, self._faded):
            gaps_px = np.hypot(
                (self.x[rows] - x) * self.plot.inner_width / (across.end - across.start),
                (self.y[rows] - y) * self.plot.inner_height / (up.end - up.start),
            )
            if (gaps_px <= REACH_PX).any():
                return int(rows[gaps_px.argmin()])
        return None

    def inside(self, x: list[float], y: list[float]) -> np.ndarray:
        """The positions of the points within a lasso's outline."""
        if len(x) < 3:
            return np.arange(0)
        lasso = shapely.make_valid(shapely.Polygon(zip(x, y, strict=True)))
        return np.flatnonzero(shapely.contains_xy(lasso, self.x, self.y))

    def _at(self, rows: Any) -> dict[str, Any]:
        return {"x": self.x[rows], "y": self.y[rows]}

    def _draw(self, window: Window) -> np.ndarray:
        # Counting with NumPy spares the first visitor Datashader's seconds of compiling.
        pixels = np.zeros(window.height * window.width, np.uint32)
        for rows, colours in [(self._faded, FADED), (self._bright, self._colours[self._bright])]:
            across, down = window.to_pixels(self.x[rows, None], self.y[rows, None])
            across, down = np.floor(across) + DOT[:, 1], np.floor(down) + DOT[:, 0]
            seen = (across >= 0) & (across < window.width) & (down >= 0) & (down < window.height)
            index = (down * window.width + across)[seen].astype(int)
            pixels[index] = np.broadcast_to(np.reshape(colours, (-1, 1)), seen.shape)[seen]
            if self._translucent:
                depth = np.log(np.bincount(index)[index])
                pixels.view(np.uint8)[4 * index + 3] = 60 + 195 * depth / depth.max(initial=1)
        return pixels.reshape(window.height, window.width)
