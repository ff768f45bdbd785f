"""The chapter on where the boundary matters."""

from functools import partial

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap
from analysis.biomes.settings import StakesSettings
from analysis.decisions.sentences import CAVEAT, stakes_finding
from analysis.decisions.stakes import Stakes
from app.plots.markup import table_html
from app.plots.pointer import HoverLine
from app.plots.stakes import (
    FORMATS,
    add_ranks,
    doubt_lines,
    ranking_table,
    stakes_explanation,
    stakes_layer,
)
from app.report.biomes import tile_panel
from app.report.blocks import Block, Chapter, Figure, Table
from app.report.still import Hover


def stakes_chapter(
    stakes: Stakes, settings: StakesSettings, biome_map: BiomeMap, drawing: BiomeDrawing
) -> Chapter:
    """The step in doubt as a map, and its ranked places."""
    layer = stakes_layer(stakes, settings)

    def describe(tile: int) -> list[HoverLine]:
        return [
            *doubt_lines(stakes, tile),
            HoverLine("Map label", biome_map.classes[biome_map.map_label[tile]]),
            HoverLine("Likeliest class", biome_map.classes[biome_map.predicted_label[tile]]),
        ]

    hover = Hover(partial(drawing.surface.view, biome_map.tiles), describe)
    panel = tile_panel("stakes-map", biome_map, drawing, layer, hover, most_height=560)
    add_ranks(panel.plot, stakes, drawing.surface.bounds)
    caption = f"{stakes_explanation(stakes, settings)} {settings.note}"
    blocks: list[Block] = [Figure("The step in doubt", caption, [panel]), CAVEAT]
    if len(stakes.places):
        ranking = table_html(ranking_table(stakes), FORMATS)
        blocks.append(Table("The ranked places", "As numbered on the map.", ranking))
    finding = stakes_finding(stakes, settings)
    return Chapter("Where the boundary matters", finding, finding, blocks)
