"""The chapter on the continuous biome map."""

from functools import partial

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.findings import biome_finding
from analysis.biomes.layer_sentences import layer_sentence
from analysis.biomes.results import BiomeMap
from app.plots.biome_layers import (
    Layer,
    add_boundaries,
    biome_headlines,
    biome_layer,
    describe_tile,
)
from app.plots.images import TileLayer
from app.plots.maps import map_figure
from app.plots.markup import legend_html, ramp_html
from app.report.blocks import Chapter, Figure, Panel
from app.report.still import Hover


def biome_chapter(biome_map: BiomeMap, drawing: BiomeDrawing, colours: dict[str, str]) -> Chapter:
    """The map's classes as the satellite sees them, and where the two differ."""
    layers = {
        name: biome_layer(biome_map, colours, name)
        for name in ("blend", "map_label", "disagreement", "entropy")
    }
    describe = partial(describe_tile, biome_map, colours)
    hover = Hover(partial(drawing.surface.view, biome_map.tiles), describe)

    def panel(name: str, title: str = "") -> Panel:
        return tile_panel(f"biome-{name}", biome_map, drawing, layers[name], hover, title)

    key = legend_html(colours)
    return Chapter(
        "Biomes seen from space",
        biome_finding(biome_map),
        f"{layer_sentence(biome_map, 'map_label')} {layer_sentence(biome_map, 'blend')}",
        [
            Figure(
                "Continuous biomes",
                f"{layers['blend'].caption} The lines are the map's own boundaries.",
                [
                    tile_panel(
                        "biome-blend", biome_map, drawing, layers["blend"], hover, most_height=640
                    )
                ],
                key,
                cover=True,
            ),
            Figure(
                "The map, and where the satellite differs",
                layer_sentence(biome_map, "disagreement"),
                [
                    panel("map_label", "The map's classes"),
                    panel("disagreement", "The likeliest class, where it is another"),
                ],
                key,
            ),
            Figure(
                "Where no class is clear",
                layer_sentence(biome_map, "entropy"),
                [panel("entropy")],
            ),
        ],
        biome_headlines(biome_map),
    )


def tile_panel(
    name: str,
    biome_map: BiomeMap,
    drawing: BiomeDrawing,
    layer: Layer,
    hover: Hover,
    title: str = "",
    most_height: int = 420,
) -> Panel:
    """Any layer of the tiles, under the map's boundaries."""
    plot = map_figure(name, drawing.surface.bounds)
    TileLayer(plot, biome_map.tiles, drawing.surface, layer.colours)
    add_boundaries(plot, drawing).glyph.line_width = 0.5
    legend = ramp_html(layer.caption, layer.ramp, *layer.ends) if layer.ramp else ""
    return Panel(plot, title, legend, hover, most_height)
