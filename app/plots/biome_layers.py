"""The layers of a biome map: a colour for every tile, and how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bokeh.models import ColumnDataSource, CustomJS, GlyphRenderer
from bokeh.plotting import figure

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap
from analysis.biomes.stages import BiomeStages
from app.plots.images import pack, rgb, shade
from app.plots.pointer import HoverLine
from app.plots.theme import FADED_ALPHA, INK, UNCERTAINTY, class_colours, tints

LAYERS = {
    "blend": "Blended",
    "class": "One class",
    "entropy": "Entropy",
    "map_label": "Map label",
    "predicted_label": "Predicted",
    "disagreement": "Disagreement",
    "embedding": "Embedding",
}
AGREEMENT = "#dddcd5"
MAX_HOVER_CLASSES = 6
SMALLEST_MARK_PX = 3


@dataclass(frozen=True)
class Layer:
    """(n,) uint32 pixels and a caption. A `ramp` comes with the labels of its `ends`."""

    colours: np.ndarray
    caption: str
    ramp: Sequence[str] = ()
    ends: tuple[str, str] = ("0", "1")


def biome_colours(stages: BiomeStages) -> dict[str, str]:
    """The colour of each class of the biome map, in its order, on every page and in the report."""
    chosen, usual = stages.chosen_colours(), class_colours(stages.biome_map.result().classes)
    return {name: chosen.get(name, colour) for name, colour in usual.items()}


def biome_layer(
    biome_map: BiomeMap, colours: dict[str, str], layer: str, shown_class: int = 0
) -> Layer:
    """One of `LAYERS`. `shown_class` is a position in the map's classes."""
    channels = rgb(list(colours.values()))
    palette = pack(channels)
    match layer:
        case "class":
            ramp = tints(colours[biome_map.classes[shown_class]])
            pixels = shade(biome_map.probabilities[:, shown_class], ramp, 0, 1)
            caption = f"Probability of {biome_map.classes[shown_class]}"
            return Layer(pixels, caption, ramp, ("0%", "100%"))
        case "entropy":
            caption = "Normalised entropy, from one sure class to all equally likely"
            return Layer(shade(biome_map.entropy, UNCERTAINTY, 0, 1), caption, UNCERTAINTY)
        case "map_label":
            return Layer(palette[biome_map.map_label], "The class that the map gives each tile.")
        case "predicted_label":
            return Layer(palette[biome_map.predicted_label], "Each tile's most probable class.")
        case "disagreement":
            agree = biome_map.predicted_label == biome_map.map_label
            pixels = np.where(agree, pack(rgb([AGREEMENT])), palette[biome_map.predicted_label])
            return Layer(pixels, "The predicted class where it is not the map's; grey where it is.")
        case "embedding":
            caption = "The first three principal components as red, green and blue."
            return Layer(pack(biome_map.principal_rgb), caption)
    mixed = biome_map.probabilities @ (channels + np.float32(0.5))
    return Layer(pack(mixed), "Each tile mixes the class colours by its probabilities.")


def fade(colours: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The pixels, nearly clear where not `chosen`."""
    return np.where(chosen, colours, colours & 0x00FFFFFF | FADED_ALPHA << 24)


def add_boundaries(plot: figure, drawing: BiomeDrawing) -> GlyphRenderer:
    """The categorical map's outlines."""
    # The overlay has a canvas of its own, which is not repainted when only the image changes.
    x, y = drawing.boundaries
    return plot.line(x, y, level="overlay", color=INK, alpha=0.6, line_width=0.8, line_join="round")


def add_plot_marks(plot: figure) -> GlyphRenderer:
    """Dots for the `x` and `y` of the renderer's source, small until the map is zoomed in."""
    marks = plot.scatter(
        source=ColumnDataSource({"x": [], "y": []}, name=f"{plot.name}-plots"),
        level="overlay",
        size=SMALLEST_MARK_PX,
        hit_dilation=2.5,
        fill_color="white",
        line_color=INK,
        line_width=0.5,
        nonselection_alpha=1,
        selection_fill_color=INK,
    )
    marks.selection_glyph.update(size=13, line_color="white", line_width=2)
    grow = """
    const zoom = (cb_obj.reset_end - cb_obj.reset_start) / (cb_obj.end - cb_obj.start)
    const value = smallest + Math.min(5, Math.max(0, Math.round(1.5 * Math.log2(zoom))))
    for (const glyph of glyphs) glyph.setv({size: {value}}, {sync: false})
    """
    given = {"glyphs": [marks.glyph, marks.nonselection_glyph], "smallest": SMALLEST_MARK_PX}
    plot.x_range.js_on_change("end", CustomJS(args=given, code=grow))
    return marks


def describe_tile(biome_map: BiomeMap, colours: dict[str, str], tile: int) -> list[HoverLine]:
    """A tile's likeliest classes, map label and entropy."""
    shares = dict(zip(biome_map.classes, biome_map.probabilities[tile].tolist(), strict=True))
    likeliest = sorted(shares, key=shares.__getitem__, reverse=True)[:MAX_HOVER_CLASSES]
    return [
        *(
            HoverLine(name, f"{shares[name]:.1%}", colours[name], shares[name])
            for name in likeliest
        ),
        HoverLine("Map label", biome_map.classes[biome_map.map_label[tile]]),
        HoverLine("Entropy", f"{biome_map.entropy[tile]:.2f}"),
    ]


def biome_headlines(biome_map: BiomeMap) -> dict[str, str]:
    """The figures that open a page or a chapter, by label."""
    return {
        "tiles": f"{len(biome_map.tiles):,}",
        "match the map": f"{biome_map.accuracy:.1%}",
        "mean entropy": f"{biome_map.mean_entropy:.2f}",
    }
