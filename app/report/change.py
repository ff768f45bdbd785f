"""The chapters on change between the first year and the last."""

from functools import partial

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap
from analysis.change import findings
from analysis.change.biomass import LARGE_CHANGE, BiomassChange
from analysis.change.biomes import BiomeChange
from app.plots import change as plots
from app.plots.markup import legend_html, table_html
from app.report.biomes import tile_panel
from app.report.blocks import Chapter, Figure, Panel, Table
from app.report.scenes import picture_panel
from app.report.still import Hover, grid_cells

MOST_CLASSES = 8


def biome_change_chapter(
    change: BiomeChange, biome_map: BiomeMap, drawing: BiomeDrawing, colours: dict[str, str]
) -> Chapter:
    """Where the probabilities moved, and what became of each class's area."""
    since, year = change.years[0], change.years[-1]
    layer = plots.change_layer(change, colours, since, year, "moved")
    describe = partial(plots.year_lines, change, colours)
    hover = Hover(partial(drawing.surface.view, biome_map.tiles), describe)
    classes = plots.change_tables(change, since, year)[0]
    finding = findings.biome_change_finding(change, since, year)
    digits = 0 if change.area_km2.sum() >= 10_000 else 2
    formats = dict.fromkeys(classes, f",.{digits}f") | {"Change": f"+,.{digits}f"}
    return Chapter(
        "Change in the biomes",
        finding,
        finding,
        [
            Figure(
                f"Where {year} differs from {since}",
                findings.noise_note(change),
                [tile_panel("change-map", biome_map, drawing, layer, hover)],
            ),
            Figure(
                "The area of each class",
                findings.class_finding(change, since, year),
                [Panel(plots.area_chart(change, colours, 280))],
                legend_html(plots.named_classes(change, colours)),
            ),
            Table(
                "The classes that changed most",
                f"In km², from {since} to {year}.",
                table_html(classes.head(MOST_CLASSES), formats),
            ),
        ],
    )


def biomass_change_chapter(change: BiomassChange) -> Chapter:
    """One model's maps of one scene."""
    since, year = change.years[0], change.years[-1]
    finding = findings.biomass_change_finding(change, since, year)

    hover = grid_cells(change.grid, partial(plots.agb_lines, change))
    pictures = plots.biomass_pictures(change, since, year)
    maps = f"The maps of {change.title}" + f", made by {change.credit}" * bool(change.credit)
    return Chapter(
        "Change in biomass",
        finding,
        finding,
        [
            Figure(
                f"Biomass gained and lost in {change.name}",
                f"{maps}.",
                [picture_panel(f"agb-change-{n}", one, hover) for n, one in enumerate(pictures)],
            ),
            Figure(
                "Area by change",
                f"The dashed lines are at ±{LARGE_CHANGE} Mg/ha. The outer bars hold the rest.",
                [Panel(plots.change_histogram(change, since, year, 220))],
            ),
        ],
    )
