"""The biome results in plain sentences, whichever way they came out."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.biomes.results import BiomeMap, SpeciesScores

# A tile whose likeliest class is less sure than this counts as transitional.
CLEAR_PROBABILITY = 0.8


def biome_finding(biome_map: BiomeMap) -> str:
    """How far the embeddings agree with the map, and how much land lies between classes."""
    unclear = biome_map.probabilities.max(axis=1) < CLEAR_PROBABILITY
    share = np.average(unclear, weights=biome_map.counted_km2)
    caveat = "" if biome_map.converged else " (the probe did not converge, so take these as rough)"
    return (
        f"The satellite view agrees with the map on {biome_map.accuracy:.0%} of "
        f"{len(biome_map.tiles):,} tiles, and {share:.0%} of the area is transitional, with no "
        f"class above {CLEAR_PROBABILITY:.0%} probability{caveat}."
    )


def paired_gain(scores: SpeciesScores, representation: str, baseline: str) -> pd.Series:
    """The `mean` difference in AUC over folds, its 95% t interval (`low`, `high`) and the `wins`.

    Folds share training plots, so the interval is a guide rather than an exact test.
    """
    auc = scores.by_fold.pivot(index="fold", columns="representation", values="auc")
    gains = (auc[representation] - auc[baseline]).dropna()
    mean, margin = gains.mean(), stdtrit(len(gains) - 1, 0.975) * gains.sem()
    return pd.Series(
        {
            "mean": mean,
            "low": mean - margin,
            "high": mean + margin,
            "wins": (gains > 0).sum(),
            "folds": len(gains),
        }
    )


def species_finding(scores: SpeciesScores) -> str:
    """Whether continuous biomes beat the map label, and whether that needed a satellite."""
    auc = scores.summary.set_index("representation")["mean"]
    over_map = paired_gain(scores, "continuous", "map_label")
    is_clear = over_map["low"] > 0 or over_map["high"] < 0
    side = "above" if over_map["mean"] > 0 else "below" if over_map["mean"] < 0 else "the same as"
    doubt = "" if is_clear or not over_map["mean"] else ", a gap within chance"

    over_blur = paired_gain(scores, "continuous", "blurred_map")
    if over_blur["low"] > 0:
        control = "they beat a blurred map that uses no satellite data"
    else:
        outcome = "about as well" if over_blur["mean"] > 0 else "at least as well"
        outcome = "better" if over_blur["high"] < 0 else outcome
        control = f"a blurred map that uses no satellite data does {outcome}"
    link = "but" if (over_map["mean"] > 0) != (over_blur["low"] > 0) else "and"
    unconverged = scores.by_fold["unconverged"].sum()
    caveat = f"; {unconverged:,} models did not converge" if unconverged else ""
    return (
        f"In predicting species, continuous biomes score {side} the map label (mean AUC "
        f"{auc['continuous']:.3f} against {auc['map_label']:.3f}{doubt}), {link} {control} "
        f"({auc['blurred_map']:.3f}){caveat}."
    )
