"""What each layer of the biome map says, in words for people who know no statistics."""

import numpy as np

from analysis.biomes.findings import CLEAR_PROBABILITY
from analysis.biomes.results import BiomeMap
from analysis.biomes.selection import Selection
from analysis.words import area_text


def layer_sentence(biome_map: BiomeMap, layer: str, shown_class: int = 0) -> str:
    """One sentence on a layer. `shown_class` is a position in the map's classes."""
    area_km2, classes = biome_map.counted_km2, biome_map.classes

    def share(chosen: np.ndarray) -> str:
        return f"{np.average(chosen, weights=area_km2):.0%}"

    match layer:
        case "map_label":
            largest = int(np.bincount(biome_map.map_label, area_km2).argmax())
            return (
                f"The map divides the land into {len(classes)} classes with hard lines; the "
                f"largest, {classes[largest]}, covers {share(biome_map.map_label == largest)}."
            )
        case "class":
            return (
                f"The map gives {share(biome_map.map_label == shown_class)} of the land to "
                f"{classes[shown_class]}; seen from space, it is the likeliest class on "
                f"{share(biome_map.predicted_label == shown_class)}."
            )
        case "predicted_label" | "disagreement":
            differing = share(biome_map.predicted_label != biome_map.map_label)
            return f"Seen from space, {differing} of the land looks most like another class."
        case "embedding":
            return "Places that look alike to the satellite have like colours here."
        case "entropy":
            weighted = biome_map.probabilities * area_km2[:, None].astype(np.float32)
            mixing = np.triu(weighted.T @ biome_map.probabilities, 1)
            one, other = np.unravel_index(mixing.argmax(), mixing.shape)
            return (
                f"The darker a place, the less clear its class; {classes[one]} and "
                f"{classes[other]} mix the most."
            )
    unclear = share(biome_map.probabilities.max(axis=1) < CLEAR_PROBABILITY)
    return f"Colours mix where the satellite sees more than one class: {unclear} of the land."


def selection_sentence(selection: Selection, classes: list[str], ranges: list[list[int]]) -> str:
    """What the sliders' `ranges` of percentages select."""
    narrowed = [
        f"{low}–{high}% {name}"
        for name, (low, high) in zip(classes, ranges, strict=True)
        if (low, high) != (0, 100)
    ]
    if not narrowed:
        return "Every place has a chance of each class; the sliders pick out any mixture."
    wanted = " and ".join(narrowed) if len(narrowed) < 4 else "within the chosen ranges"
    return f"{area_text(selection.area_km2)}, or {selection.share:.1%} of the map, is {wanted}."
