"""Maps of inventory plots: their folds, and one species over its predicted map."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, GlyphRenderer, LinearColorMapper, Scatter
from bokeh.plotting import figure
from bokeh.transform import transform

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap, MatchedPlots, SpeciesScores
from analysis.biomes.similar import Similar
from analysis.spatial.mercator import Bounds, bounds_around, project
from app.plots.biome_layers import add_boundaries
from app.plots.charts import TEXT
from app.plots.figures import round_up
from app.plots.images import TileLayer, pack, rgb, shade
from app.plots.maps import map_figure
from app.plots.theme import DENSITY, INK, LINE, SERIES

FOLD_COLOURS = (*SERIES, "#332288", "#999933", "#882255")
RECORD_COLOURS = {"Not recorded": "#ffffff", "Recorded": "#f9a03f"}
CHANCE_RAMP = DENSITY
SIMILARITY_RAMP = DENSITY[24:]


def fold_map(
    plots: MatchedPlots, scores: SpeciesScores, drawing: BiomeDrawing, **options: Any
) -> tuple[figure, GlyphRenderer]:
    """The plots coloured and numbered by fold, and the renderer of their marks."""
    bounds = bounds_around(plots.table["lon"], plots.table["lat"])
    plot = map_figure("fold-map", bounds, **options)
    plot.min_border_top = 3  # Bokeh never clears the overlay's top row of pixels
    add_boundaries(plot, drawing).glyph.line_alpha = 0.25
    places = _places(plots, drawing.surface.bounds).assign(group=scores.fold - 1, size=4.5)
    colours = list(islice(cycle(FOLD_COLOURS), scores.fold.max()))
    marks = _add_marks(plot, places, colours, "white")
    middles = places.groupby(scores.fold)[["x", "y"]].median()
    _add_numbers(plot, middles["x"], middles["y"])
    return plot, marks


def similarity_map(
    similar: Similar,
    biome_map: BiomeMap,
    drawing: BiomeDrawing,
    origin: tuple[float, float],
    **options: Any,
) -> tuple[figure, TileLayer]:
    """The tiles most like the plot at `origin`, its lon and lat, with the places numbered."""
    bounds, values = drawing.surface.bounds, similar.similarity
    plot = map_figure("similar-map", bounds, **options)
    alike = shade(values, SIMILARITY_RAMP, min(similar.threshold, 1 - 1e-3), 1)
    colours = np.where(values >= similar.threshold, alike, pack(rgb([LINE])))
    tiles = TileLayer(plot, biome_map.tiles, drawing.surface, colours)
    add_boundaries(plot, drawing).glyph.line_alpha = 0.2
    _add_numbers(plot, *project(similar.places["lon"], similar.places["lat"], bounds))
    x, y = project([origin[0]], [origin[1]], bounds)
    plot.scatter(x, y, level="overlay", size=13, color=INK, fill_color=RECORD_COLOURS["Recorded"])
    return plot, tiles


class SpeciesMap:
    """Where a species was recorded, over the chance that the continuous biomes give it.

    Attributes
    ----------
    marks : the plots; its source's `plot` column holds their positions among the matched plots.
    chances : (tiles,) of the species that is shown.
    top : the chance at the dark end of `CHANCE_RAMP`.
    """

    def __init__(
        self,
        plots: MatchedPlots,
        scores: SpeciesScores,
        biome_map: BiomeMap,
        drawing: BiomeDrawing,
        **options: Any,
    ) -> None:
        self._plots, self._scores, self._biome_map = plots, scores, biome_map
        self.figure = map_figure("species-map", drawing.surface.bounds, **options)
        clear = np.zeros(len(biome_map.tiles), np.uint32)
        self.tiles = TileLayer(self.figure, biome_map.tiles, drawing.surface, clear)
        add_boundaries(self.figure, drawing).glyph.line_alpha = 0.3
        self._places = _places(plots, drawing.surface.bounds)
        unseen = self._places.assign(group=0, size=0)
        self.marks = _add_marks(self.figure, unseen, list(RECORD_COLOURS.values()), INK)

    def show(self, species: int) -> None:
        """Draw the species at that position among the plots' species, and keep the view."""
        self.chances = self._scores.suitability(self._biome_map, species)
        self.top = min(round_up(self.chances.max()), 1)
        self.tiles.recolour(shade(self.chances, CHANCE_RAMP, 0, self.top))
        recorded = self._plots.presence[:, species]
        size = np.where(recorded, 9 if recorded.sum() < 100 else 6, 3)
        places = self._places.assign(group=recorded.astype(np.int32), size=size)
        source = self.marks.data_source
        marked = source.data["plot"][source.selected.indices]
        # The last mark is drawn on top, and takes the click.
        source.data = _columns(places.sort_values("group", kind="stable"))
        mark_plots(self.marks, marked)


def mark_plots(marks: GlyphRenderer, plots: Sequence[int]) -> None:
    """Single out these plots, and no others, among the marks of either map."""
    source = marks.data_source
    source.selected.indices = np.flatnonzero(np.isin(source.data["plot"], plots)).tolist()


def _add_numbers(plot: figure, x: Any, y: Any) -> None:
    numbers = [str(number + 1) for number in range(len(x))]
    plot.scatter(x, y, level="overlay", size=19, color=INK, fill_color="white", fill_alpha=0.9)
    plot.text(x, y, numbers, level="overlay", anchor="center", **TEXT)


def _places(plots: MatchedPlots, bounds: Bounds) -> pd.DataFrame:
    x, y = project(plots.table["lon"], plots.table["lat"], bounds)
    return pd.DataFrame({"x": x, "y": y, "plot": np.arange(len(x), dtype=np.int32)})


def _columns(places: pd.DataFrame) -> dict[str, np.ndarray]:
    return {name: values.to_numpy() for name, values in places.items()}


def _add_marks(
    plot: figure, places: pd.DataFrame, colours: list[str], outline: str
) -> GlyphRenderer:
    """Dots of `x, y, size`, coloured by their `group`."""
    by_group = LinearColorMapper(palette=colours, low=-0.5, high=len(colours) - 0.5)
    marks = plot.scatter(
        source=ColumnDataSource(_columns(places), name=f"{plot.name}-plots"),
        level="overlay",
        size="size",
        hit_dilation=1.8,
        fill_color=transform("group", by_group),
        line_color=outline,
        line_width=0.5,
        nonselection_alpha=1,
    )
    marks.selection_glyph = Scatter(size=13, fill_color=INK, line_color="white", line_width=2)
    return marks
