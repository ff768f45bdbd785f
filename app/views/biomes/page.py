"""The Biomes page: a large map of any layer, with a slider and a small map for each class."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import panel as pn
import param

from analysis.biomes.export import tile_table
from analysis.biomes.findings import biome_finding
from analysis.biomes.layer_sentences import layer_sentence, selection_sentence
from analysis.biomes.results import MatchedPlots
from analysis.biomes.selection import select_tiles
from analysis.cache import Stage
from analysis.io.map_files import write_tiles
from analysis.pipeline import Pipeline
from analysis.spatial.mercator import project
from analysis.words import area_text
from app.plots.biome_layers import (
    LAYERS,
    add_boundaries,
    add_plot_marks,
    biome_colours,
    biome_headlines,
    biome_layer,
    describe_tile,
    fade,
)
from app.plots.images import TileLayer
from app.plots.maps import map_figure, show_web_basemap
from app.plots.markup import legend_html, ramp_html
from app.plots.pointer import HoverLine, on_hover, on_pick
from app.views.biomes.class_panel import ClassPanel
from app.views.charts import filling_chart
from app.views.downloads import download_links
from app.views.inventory.search import PlotSearch
from app.views.pages import Exhibit, Page
from app.views.parts import card, column, html, page, row, side_by_side, switch, toggles
from app.views.pending import Pending
from app.views.tools.area import AreaTool
from app.views.tools.map_tool import BUTTON, tool_bar
from app.views.tools.stakes import Ranking
from app.views.tools.transect import TransectTool
from app.visitor import Visitor

SETTLED_MS = 150  # the sliders' data is sent once the view has rested this long
HEIGHT = {"height": "max(560px, 100vh - 110px - min(4.1vw, 77px))"}
IN_THE_CORNER = {  # without height, and so unseen, once the work is done
    "position": "absolute",
    "top": "10px",
    "right": "40px",
    "padding": "0 10px",
    "border-radius": "7px",
    "background": "white",
}
SLIDE_TITLES = {
    "blend": "Classes as they blend",
    "class": "One class",
    "entropy": "Where the class is unclear",
    "map_label": "The map, with hard lines",
    "predicted_label": "The likeliest class",
    "disagreement": "Where satellite and map differ",
    "embedding": "What the satellite sees",
    "stakes": "Where the boundary matters",
}


class BiomesPage(Page):
    """It needs only the probe; plots join the map later, and species are scored meanwhile."""

    layer: Any = param.Selector(objects={title: key for key, title in LAYERS.items()})
    boundaries = param.Boolean(True)
    plots = param.Boolean(True)
    web_basemap = param.Boolean(False)

    @staticmethod
    def needs(pipeline: Pipeline) -> list[Stage]:
        assert pipeline.biomes
        return [pipeline.biomes.biome_map, pipeline.biomes.drawing, *pipeline.decisions.stages()]

    def __init__(self, visitor: Visitor, pipeline: Pipeline) -> None:
        super().__init__(visitor, pipeline)
        assert pipeline.biomes
        self._stages = pipeline.biomes
        self._map, self._drawing = self._stages.biome_map.result(), self._stages.drawing.result()
        self._colours = biome_colours(self._stages)
        self._figure = map_figure(
            "biome-map",
            self._drawing.surface.bounds,
            sizing_mode="stretch_both",
            height=None,
        )
        self._layer = biome_layer(self._map, self._colours, self.layer)
        self._tiles = TileLayer(
            self._figure, self._map.tiles, self._drawing.surface, self._layer.colours
        )
        self._outlines = add_boundaries(self._figure, self._drawing)
        self._plot_marks = add_plot_marks(self._figure)
        self._classes = ClassPanel(self._colours, self._tiles.source)
        self._figure.tags = [self._classes.in_view]  # Bokeh sends changes only of what it can reach
        self._legend = html(align="center")
        self._key = html(align="center")  # on a slide, no sliders name the colours
        self._ranking: Ranking | None = None
        if pipeline.decisions.stakes:
            self._ranking = Ranking(self, self._figure, self._drawing.surface.bounds)
            self.param.layer.objects = {**self.param.layer.names, "Where it matters": "stakes"}
        self._select()
        self._show_legend()
        on_hover(self._figure, self._describe)
        on_pick(self._figure, self._plot_marks, lambda plot: self._search.open(plot))
        self._tiles.source.on_change("tags", lambda attr, old, new: self._await_rest())
        self._classes.param.watch(lambda event: self._select(), "ranges")
        self._classes.param.watch(self._choose_class, "shown_class")
        self.link.keep(self, "layer", "boundaries", "plots")
        self._classes.keep_in(self.link)
        self._area, self._transect = (
            AreaTool(self, [self._figure]),
            TransectTool(self, [self._figure]),
        )
        self._tools = tool_bar(self._area, self._transect, *filter(None, [self._ranking]))
        self.link.keep_extent(self._figure)

    def __panel__(self) -> pn.Column:
        stages, biome_map = self._stages, self._map
        switches = ["boundaries", *["plots"] * bool(stages.matched_plots), "web_basemap"]
        files = {"Map": partial(self._write, False), "Selection": partial(self._write, True)}
        top = [toggles(self.param.layer), download_links(files, styles={"margin-left": "auto"})]
        on_map = [filling_chart(self._figure), self._tools]
        if stages.matched_plots:
            waiting = Pending([stages.matched_plots], self._show_plots, compact=True)
            on_map.append(column(waiting, width=300, styles=IN_THE_CORNER))
        large_map = card(
            "",
            row(*top, min_height=36, gap="10px"),
            column(*on_map, sizing_mode="stretch_both", gap="0"),
            row(self._legend, *(switch(self.param[name]) for name in switches), gap="6px"),
            sizing_mode="stretch_both",
        )
        body = row(large_map, self._classes, styles=HEIGHT | {"flex": "none"})
        return page(biome_finding(biome_map), body, figures=biome_headlines(biome_map))

    def exhibit_needs(self) -> Sequence[Callable[[], Any]]:
        return self._area.sentence_needs()

    def exhibits(self) -> dict[str, Exhibit]:
        def large_map() -> pn.Column:
            shown = [filling_chart(self._figure), self._key]
            return column(*shown, *loading, gap="8px", sizing_mode="stretch_both")

        self._tiles.show_draft()  # the server builds the next slides before it answers this one
        plots = self._stages.matched_plots
        loading = []
        if plots and self.plots:
            loading.append(Pending([plots], self._mark_plots, compact=True))
        classes, panel = self._map.classes, self._classes
        title = SLIDE_TITLES[self.layer]
        if self._ranking and self.layer == "stakes":
            ranked = side_by_side(large_map(), self._ranking.on_slide(), 30)
            main = Exhibit(title, ranked, self._ranking.sentence, self._ranking.is_open)
        else:
            sentence = layer_sentence(self._map, self.layer, panel.shown_class)
            main = Exhibit(title, large_map(), sentence)
        drawn = {
            tool.key: Exhibit(
                tool.title, side_by_side(large_map(), tool.on_slide()), said, holds_drawer=True
            )
            for tool in (self._area, self._transect)
            if tool.is_open and (said := tool.sentence())
        }
        return drawn | {
            "map": main,
            "sliders": Exhibit(
                "Select by probability",
                row(large_map(), panel, sizing_mode="stretch_both"),
                selection_sentence(self._selection, classes, panel.ranges),
            ),
        }

    @param.depends("layer", watch=True)
    def _choose_layer(self) -> None:
        before = self._classes.shown_class
        self._classes.shown_class = max(before, 0) if self.layer == "class" else -1
        self._paint()
        if self._ranking:
            self._ranking.display(self.layer == "stakes")

    def _choose_class(self, event: Any) -> None:
        if (event.new >= 0) != (self.layer == "class"):
            self.layer = "class" if event.new >= 0 else "blend"
        elif min(event.old, event.new) >= 0:
            self._paint()

    def _paint(self) -> None:
        if self._ranking and self.layer == "stakes":
            self._layer = self._ranking.layer()
        else:
            self._layer = biome_layer(
                self._map, self._colours, self.layer, self._classes.shown_class
            )
        self._tiles.recolour(fade(self._layer.colours, self._selection.chosen))
        self._show_legend()

    def _show_legend(self) -> None:
        caption, ramp = self._layer.caption, self._layer.ramp
        plain = f'<p class="note">{escape(caption)}</p>'
        key = legend = ramp_html(caption, ramp, *self._layer.ends) if ramp else plain
        if self.layer == "entropy":
            key = ramp_html("", ramp, "One clear class", "Could be any")
        elif not ramp and self.layer != "embedding":
            key = legend_html(self._colours)
            legend += legend_html(self._colours, hidden=True)
        title = f'<p class="title" hidden>{SLIDE_TITLES[self.layer]}</p>'  # for a saved image
        self._legend.object, self._key.object = legend + title, key

    def _select(self) -> None:
        selection = select_tiles(self._drawing.codes, self._map.counted_km2, self._classes.ranges)
        self._selection = selection
        self._tiles.recolour(fade(self._layer.colours, self._selection.chosen), redraw=False)
        self._classes.param.update(
            area=area_text(selection.area_km2),
            share=f"{selection.share:.1%} of the map",
        )

    def _await_rest(self) -> None:
        window = self._tiles.window

        def send_tiles_in_view() -> None:
            if window and window == self._tiles.window:
                tiles, codes = self._drawing.codes_in_view(self._tiles.tile_image(window))
                place = {key: self._tiles.source.data[key] for key in ("x", "y", "dw", "dh")}
                self._classes.in_view.data = {"tiles": [tiles], "codes": [codes], **place}

        self._figure.document.add_timeout_callback(send_tiles_in_view, SETTLED_MS)

    def _describe(self, x: float, y: float) -> list[HoverLine]:
        tile = self._tiles.tile_at(x, y)
        if tile is None or self._area.is_drawing or self._transect.is_drawing:
            return []
        lines = describe_tile(self._map, self._colours, tile)
        return lines + (self._ranking.describe(tile) if self._ranking else [])

    @param.depends("boundaries", "plots", watch=True)
    def _show_overlays(self) -> None:
        self._outlines.visible, self._plot_marks.visible = self.boundaries, self.plots

    @param.depends("web_basemap", watch=True)
    def _show_basemap(self) -> None:
        show_web_basemap(self._figure, self.web_basemap)

    def _mark_plots(self, plots: MatchedPlots) -> None:
        source = self._plot_marks.data_source
        x, y = project(plots.table["lon"], plots.table["lat"], self._drawing.surface.bounds)
        source.data = {"x": x, "y": y}
        self._search = PlotSearch(self, lambda chosen: source.selected.update(indices=chosen))

    def _show_plots(self, plots: MatchedPlots) -> Pending | None:
        self._mark_plots(plots)
        button = self._search.__panel__()
        button.sx = BUTTON["sx"]
        self._tools.append(button)
        scores = self._stages.species_scores
        if scores is None or scores.is_cached():
            return None
        return Pending([scores], lambda scores: None, compact=True)

    def _write(self, selected: bool, folder: Path) -> Path:
        table = tile_table(self._map)
        if self._ranking:
            table["step_in_doubt"] = self._ranking.stakes.step_in_doubt
        stem, chosen = ("selection", self._selection.chosen) if selected else ("biomes", None)
        simulated = self.pipeline.study.simulated
        return write_tiles(folder / stem, self._map.tiles, table, chosen, simulated=simulated)
