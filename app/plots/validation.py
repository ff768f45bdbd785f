"""The figures of the Validation page. Scatters and map share one source, and so one selection."""

from itertools import cycle

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from bokeh.models import (
    ColumnDataSource,
    GlyphRenderer,
    HoverTool,
    LassoSelectTool,
    LinearColorMapper,
    Range1d,
    Slope,
)
from bokeh.plotting import figure

from analysis.spatial.mercator import Bounds, bounds_around, project, project_lines
from analysis.validation.comparison import Comparison
from app.plots.figures import new_figure
from app.plots.maps import map_figure
from app.plots.theme import ACCENT, BIOMASS, DIVERGING, GREY, INK, LAND, MUTED, SERIES

MANY_CELLS = 3000  # from here on, marks are small and drawn by WebGL
FILL = {"sizing_mode": "stretch_both", "height": None}


def map_colours(comparison: Comparison) -> dict[str, str]:
    """One colour per map, by name."""
    return dict(zip(comparison.titles, cycle(SERIES), strict=False))


class CellFigures:
    """A scatter per map, their binned means, and the cells on a map.

    Attributes
    ----------
    source : the cells on show; `rows` holds their positions in the comparison.
    marks : each figure that has cells to click, with their renderer.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.rows = np.arange(0)
        cells = comparison.cells
        self.bounds = bounds_around(cells["lon"], cells["lat"])
        x, y = project(cells["lon"], cells["lat"], self.bounds)
        # Bokeh reads column names as code, so the user's names stay out of them.
        self._fields = {name: f"map{number}" for number, name in enumerate(comparison.titles)}
        self._columns = comparison.values.rename(columns=self._fields).assign(agb=cells["agb"])
        self._columns = self._columns.astype("float32").assign(x=x, y=y, shade=np.float32(0))
        self.source = ColumnDataSource(self._data(self.rows), name="validation-cells")
        self._opened = ColumnDataSource(self._data(self.rows))
        self._bins = {name: ColumnDataSource(_bin_data(pd.DataFrame())) for name in self._fields}
        self._many = len(cells) > MANY_CELLS
        self._top = 1.04 * max(1.0, np.nanmax(self._columns[["agb", *self._fields.values()]]))

        self.marks: list[tuple[figure, GlyphRenderer]] = []
        self.scatters = {name: self._scatter(name) for name in self._fields}
        self.binned = self._binned()
        self._shades = LinearColorMapper(BIOMASS)
        self.map = self._map()

    def show_cells(self, rows: np.ndarray, selected: np.ndarray) -> None:
        """Draw the cells at `rows`, with those of them that are in `selected` standing out."""
        self.rows = rows
        self.source.data = self._data(rows)
        self.source.selected.indices = np.flatnonzero(np.isin(rows, selected)).tolist()

    def show_bins(self, bins: pd.DataFrame) -> None:
        """Draw `Assessment.bins`."""
        for name, source in self._bins.items():
            source.data = _bin_data(bins[bins["map"] == name])

    def show_opened(self, row: int | None) -> None:
        """Ring one cell in every figure, or none."""
        self._opened.data = self._data(np.array([] if row is None else [row], dtype=int))

    def shade_by(self, name: str | None) -> LinearColorMapper:
        """Colour the map by one map's error, or with None by the reference."""
        agb = self.comparison.cells["agb"]
        shade = agb if name is None else self.comparison.errors[name]
        limit = _round_up(
            np.nanquantile(np.abs(agb if name is None else self.comparison.errors), 0.95)
        )
        self._columns["shade"] = shade.astype("float32")
        self.source.data["shade"] = self._columns["shade"].to_numpy()[self.rows]
        ramp, low = (BIOMASS, 0) if name is None else (DIVERGING, -limit)
        self._shades.update(palette=ramp, low=low, high=limit)
        return self._shades

    def _data(self, rows: np.ndarray) -> dict:
        return {name: column.to_numpy()[rows] for name, column in self._columns.items()}

    def _agb_figure(self, name: str, y_label: str, **options: object) -> figure:
        lowest = min(np.nanmin(self.comparison.values), 0) - 0.02 * self._top
        plot = new_figure(
            name,
            x_range=Range1d(lowest, self._top),
            y_range=Range1d(lowest, self._top),
            x_axis_label="Reference (Mg/ha)",
            y_axis_label=y_label,
            toolbar_inner=True,
            **FILL | options,
        )
        plot.axis.ticker.desired_num_ticks = 5
        plot.add_layout(Slope(gradient=1, y_intercept=0, line_color=MUTED, line_dash=[5, 4]))
        return plot

    def _scatter(self, name: str) -> figure:
        field, colour = self._fields[name], map_colours(self.comparison)[name]
        plot = self._agb_figure(
            f"validation-scatter-{field}",
            "Map (Mg/ha)",
            tools="box_zoom,reset,save",
            toolbar_location="right",
        )
        if self.marks:  # the scatters zoom together
            plot.update(x_range=self.marks[0][0].x_range, y_range=self.marks[0][0].y_range)
        alpha = 0.2 if self._many else 0.45
        self._add_cells(
            plot,
            "agb",
            field,
            size=3 if self._many else 5.5,
            fill_color=colour,
            fill_alpha=alpha,
            line_color=None,
        )
        plot.toolbar.active_drag = plot.select_one(LassoSelectTool)
        self._add_means(plot, name, INK, fill_color="white")
        return plot

    def _binned(self) -> figure:
        plot = self._agb_figure(
            "validation-bins", "Mean of the map (Mg/ha)", tools="save", toolbar_location="right"
        )
        means = []
        for name, colour in map_colours(self.comparison).items():
            plot.varea("reference", "p25", "p75", source=self._bins[name], color=colour, alpha=0.13)
            means.append(self._add_means(plot, name, colour, fill_color=colour))
        tooltips = [
            ("Bin", "@low{0}–@high{0} Mg/ha"),
            (f"{self.comparison.noun.title()}s", "@n{0,0}"),
            ("Mean reference", "@reference{0.0} Mg/ha"),
            ("Mean of the map", "@mean{0.0} Mg/ha"),
        ]
        plot.add_tools(HoverTool(renderers=means, tooltips=tooltips, visible=False))
        return plot

    def _add_means(self, plot: figure, name: str, colour: str, fill_color: str) -> GlyphRenderer:
        shared = {"x": "reference", "y": "mean", "source": self._bins[name], "line_color": colour}
        plot.line(**shared, line_width=1.8)
        return plot.scatter(**shared, size=7, fill_color=fill_color, line_width=1.5)

    def _map(self) -> figure:
        plot = map_figure("validation-map", self.bounds, **FILL)
        everywhere = {name: self._columns[name].to_numpy() for name in "xy"}
        plot.scatter(**everywhere, size=2 if self._many else 3, color=GREY, line_color=None)
        self._add_cells(
            plot,
            "x",
            "y",
            size=3.5 if self._many else 7.5,
            fill_color={"field": "shade", "transform": self._shades},
            line_color=None if self._many else INK,
            line_alpha=0.45,
            line_width=0.6,
        )
        return plot

    def _add_cells(self, plot: figure, x: str, y: str, **style: object) -> None:
        faded = {"fill_color": GREY, "fill_alpha": 0.25, "line_alpha": 0}
        style |= {f"nonselection_{key}": value for key, value in faded.items()}
        cells = plot.scatter(x, y, source=self.source, hit_dilation=1.6, **style)
        ring = {"size": 15, "fill_color": None, "line_color": INK, "line_width": 2}
        plot.scatter(x, y, source=self._opened, level="annotation", **ring)
        tooltips = [("Reference", "@agb{0.0} Mg/ha")] + [
            (self.comparison.titles[name], f"@{field}{{0.0}} Mg/ha")
            for name, field in self._fields.items()
        ]
        plot.add_tools(
            LassoSelectTool(renderers=[cells], continuous=False),
            HoverTool(renderers=[cells], tooltips=tooltips, limit=1, visible=False),
        )
        plot.output_backend = "webgl" if self._many else "canvas"
        self.marks.append((plot, cells))


def add_areas(plot: figure, areas: gpd.GeoDataFrame, bounds: Bounds, *, land: bool) -> bool:
    """Draw polygons under the cells, as land or as training regions. False if there are none."""
    polygons = shapely.get_parts(areas.geometry[areas.geom_type.str.endswith("Polygon")].to_numpy())
    if len(polygons):
        polygons = shapely.get_parts(shapely.union_all(polygons))
        polygons = shapely.simplify(polygons, (bounds[2] - bounds[0]) / 3000)
        x, y = project_lines(shapely.get_exterior_ring(polygons), bounds)
        style = (
            {"fill_color": LAND, "line_color": GREY}
            if land
            else {"color": ACCENT, "fill_alpha": 0.2}
        )
        plot.patches([x], [y], level="image", line_width=0.7, **style)
    return bool(len(polygons))


def _bin_data(bins: pd.DataFrame) -> dict:
    columns = ["low", "high", "n", "reference", "mean", "p25", "p75"]
    return {name: column.to_numpy(float) for name, column in bins.reindex(columns=columns).items()}


def _round_up(value: float) -> float:
    step = 10 ** np.floor(np.log10(max(value, 1))) / 2
    return float(np.ceil(max(value, 1) / step) * step)
