"""The figures of the Validation page."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from bokeh.models import ColumnDataSource, HoverTool, Label, LassoSelectTool, Range1d, Slope
from bokeh.plotting import figure

from analysis.saturation import saturation
from analysis.spatial.mercator import bounds_around, project, project_lines
from analysis.validation.assessment import Assessment
from analysis.validation.comparison import Comparison
from app.plots.figures import new_figure, round_up
from app.plots.images import pack, rgb, shade
from app.plots.maps import map_figure
from app.plots.markup import legend_html
from app.plots.pointer import HoverLine
from app.plots.points import Points
from app.plots.theme import ACCENT, BIOMASS, DIVERGING, GREY, INK, LAND, MUTED, SANS, SERIES

FEWEST_IN_BIN = 3  # fewer cells show no trend
BIN_COLUMNS = ["low", "high", "n", "reference", "mean", "p25", "p75"]
FILL: dict[str, Any] = {"sizing_mode": "stretch_both", "height": None}
SCORES = {"r2": "R²", "r": "r", "rmse": "RMSE", "mae": "MAE", "me": "ME"}
SCORE_FORMATS = {"R²": ".3f", "r": ".3f", "RMSE": ".1f", "MAE": ".1f", "ME": "+.1f"}
SCORE_FORMATS |= {"Top tenth": "+.0f"}


def scores_table(assessment: Assessment) -> pd.DataFrame:
    """A row per map, for `SCORE_FORMATS`. "Top tenth" is the ME where biomass is highest."""
    densest = [saturation(assessment.observed, one) for _, one in assessment.predicted.items()]
    table = assessment.scores[list(SCORES)].rename(columns=SCORES)
    table.insert(0, "Map", [assessment.comparison.titles[name] for name in assessment.maps])
    table["Top tenth"] = [found.bias if found else np.nan for found in densest]
    return table


def map_colours(comparison: Comparison) -> dict[str, str]:
    """One colour per map, by name."""
    return dict(zip(comparison.titles, cycle(SERIES), strict=False))


class CellFigures:
    """A scatter per map, the maps' binned means, and the cells on a world map.

    Attributes
    ----------
    top : the end of the biomass axes. The few cells beyond it are drawn on it.
    """

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._colours = comparison, map_colours(comparison)
        cells = comparison.cells
        largest = np.maximum(cells["agb"], comparison.values.max(axis=1))
        self.top = round_up(min(largest.max(), 1.3 * largest.quantile(0.995)))
        lowest = min(comparison.values.min().min(), 0) - 0.02 * self.top
        self._axes = {axis: Range1d(lowest, 1.02 * self.top) for axis in ("x_range", "y_range")}
        self._bins = {
            name: ColumnDataSource({column: [] for column in BIN_COLUMNS}) for name in self._colours
        }
        self.scatters = {
            name: self._scatter(name, number) for number, name in enumerate(self._colours)
        }
        self.binned = self._binned()
        self._bounds = bounds_around(cells["lon"], cells["lat"])
        self.world = Points(
            map_figure("validation-map", self._bounds, **FILL),
            *project(cells["lon"], cells["lat"], self._bounds),
            size=7.5,
            line_color=INK,
            line_alpha=0.45,
            line_width=0.6,
        )
        self.world.plot.add_tools(LassoSelectTool(renderers=[], continuous=False))

    @property
    def points(self) -> list[Points]:
        """Every figure's cells."""
        return [*self.scatters.values(), self.world]

    def show_scatters(self, scored: np.ndarray, passed: np.ndarray, bins: pd.DataFrame) -> None:
        """Draw the `scored` cells over those that `passed` the filters, and `Assessment.bins`."""
        drawn = bins[(bins["n"] >= FEWEST_IN_BIN) & (bins["reference"] <= self.top)]
        for name, points in self.scatters.items():
            points.show(scored, np.repeat(pack(rgb([self._colours[name]])), len(points.x)), passed)
            own = drawn[drawn["map"] == name]
            self._bins[name].data = {column: own[column].to_numpy(float) for column in BIN_COLUMNS}

    def show_world(self, scored: np.ndarray, name: str | None) -> tuple[Any, float, float]:
        """Colour the cells by a map's error, or with None by the reference.

        Returns the ramp and its two ends.
        """
        agb, errors = self._comparison.cells["agb"], self._comparison.errors
        high = round_up(np.nanquantile(agb if name is None else errors.abs(), 0.95))
        ramp, low = (BIOMASS, 0.0) if name is None else (DIVERGING, -high)
        colours = shade((agb if name is None else errors[name]).to_numpy(), ramp, low, high)
        self.world.show(scored, colours, np.arange(len(agb)))
        return ramp, low, high

    def add_areas(self, areas: gpd.GeoDataFrame, *, land: bool = False) -> bool:
        """Draw polygons under the cells, as training regions or land. False if there are none."""
        polygons = areas.geometry[areas.geom_type.str.endswith("Polygon")]
        if len(polygons):
            west, _, east, _ = self._bounds
            parts = shapely.get_parts(polygons.union_all().simplify((east - west) / 3000))
            x, y = project_lines(shapely.get_exterior_ring(parts), self._bounds)
            as_land, as_region = (
                {"fill_color": LAND, "line_color": GREY},
                {"color": ACCENT, "fill_alpha": 0.2},
            )
            style: dict[str, Any] = as_land if land else as_region
            self.world.plot.patches([x], [y], level="image", line_width=0.7, **style)
        return bool(len(polygons))

    def _agb_figure(self, name: str, y_label: str, tools: str) -> figure:
        labels = {"x_axis_label": "Reference (Mg/ha)", "y_axis_label": y_label}
        plot = new_figure(name, tools=tools, **self._axes, **labels, **FILL)
        plot.toolbar_location = "above" if len(self._colours) > 2 else "right"  # narrow or wide
        plot.axis.ticker.desired_num_ticks = 5
        plot.add_layout(Slope(gradient=1, y_intercept=0, line_color=MUTED, line_dash=[5, 4]))
        label = Label(x=0.9 * self.top, y=0.9 * self.top, text="1:1 ", text_align="right")
        label.update(text_color=MUTED, text_font_size="12px", text_font=SANS)
        plot.add_layout(label)
        return plot

    def _scatter(self, name: str, number: int) -> Points:
        plot = self._agb_figure(f"validation-scatter-{number}", "Map (Mg/ha)", "box_zoom,reset")
        plot.add_tools(lasso := LassoSelectTool(renderers=[], continuous=False))
        plot.toolbar.active_drag = lasso
        pair = self._comparison.cells["agb"], self._comparison.values[name]
        x, y = (agb.clip(upper=self.top).to_numpy() for agb in pair)
        points = Points(plot, x, y, size=5.5, fill_alpha=0.5, line_color=None)
        self._add_means(plot, name, INK, "white")
        return points

    def _binned(self) -> figure:
        plot = self._agb_figure("validation-bins", "Mean of the map (Mg/ha)", "")
        means = []
        for name, colour in self._colours.items():
            plot.varea("reference", "p25", "p75", source=self._bins[name], color=colour, alpha=0.13)
            means.append(self._add_means(plot, name, colour, colour))
        tooltips = [
            ("Bin", "@low{0}–@high{0} Mg/ha"),
            (f"{self._comparison.noun.title()}s", "@n{0,0}"),
            ("Reference", "@reference{0.0} Mg/ha"),
            ("Map", "@mean{0.0} Mg/ha"),
        ]
        plot.add_tools(HoverTool(renderers=means, tooltips=tooltips, visible=False))
        return plot

    def _add_means(self, plot: figure, name: str, line_colour: str, fill_colour: str) -> Any:
        shared: dict[str, Any] = {"source": self._bins[name], "line_color": line_colour}
        plot.line("reference", "mean", line_width=1.8, **shared)
        return plot.scatter("reference", "mean", size=7, fill_color=fill_colour, **shared)


def cell_lines(comparison: Comparison, position: int) -> list[HoverLine]:
    """A cell's reference, and the value of each map that has one."""
    maps = comparison.at(position).dropna(subset="agb")
    reference = ("Reference", comparison.cells["agb"].iloc[position])
    pairs = [reference, *zip(maps["title"], maps["agb"], strict=True)]
    return [HoverLine(title, f"{agb:,.0f} Mg/ha") for title, agb in pairs]


def maps_legend(comparison: Comparison, maps: Sequence[str]) -> str:
    """The colours of some maps."""
    colours = map_colours(comparison)
    return legend_html({comparison.titles[name]: colours[name] for name in maps})
