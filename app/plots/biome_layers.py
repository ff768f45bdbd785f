"""The layers of a biome map: a colour for every tile, and how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bokeh.models import GlyphRenderer
from bokeh.plotting import figure

from analysis.biomes.drawing import BiomeDrawing
from analysis.biomes.results import BiomeMap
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


@dataclass(frozen=True)
class Layer:
    """(n,) uint32 pixels and a caption. With a `ramp`, colours run from 0 to 1."""

    colours: np.ndarray
    caption: str
    ramp: Sequence[str] = ()


def biome_layer(biome_map: BiomeMap, layer: str, shown_class: int = 0) -> Layer:
    """One of `LAYERS`. `shown_class` is a position in the map's classes."""
    colours = list(class_colours(biome_map.classes).values())
    palette = pack(rgb(colours))
    match layer:
        case "class":
            ramp = tints(colours[shown_class])
            pixels = shade(biome_map.probabilities[:, shown_class], ramp, 0, 1)
            return Layer(pixels, f"Probability of {biome_map.classes[shown_class]}", ramp)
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
    mixed = biome_map.probabilities @ (rgb(colours) + np.float32(0.5))
    return Layer(pack(mixed), "Each tile mixes the class colours by its probabilities.")


def fade(colours: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The pixels, nearly clear where not `chosen`."""
    return np.where(chosen, colours, colours & 0x00FFFFFF | FADED_ALPHA << 24)


def add_boundaries(plot: figure, drawing: BiomeDrawing) -> GlyphRenderer:
    """The categorical map's outlines."""
    # The overlay has a canvas of its own, which is not repainted when only the image changes.
    x, y = drawing.boundaries
    return plot.line(x, y, level="overlay", color=INK, alpha=0.6, width=0.8, line_join="round")


def describe_tile(biome_map: BiomeMap, tile: int) -> list[HoverLine]:
    """A tile's likeliest classes, map label and entropy."""
    colours = class_colours(biome_map.classes)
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
