"""What continuous biomes gain, whether that needs a satellite, and where it comes from."""

from collections.abc import Iterable

import pandas as pd

from analysis.biomes.findings import paired_gain
from analysis.biomes.results import SpeciesScores

# Each pair is a representation that uses the satellite and a baseline that does not.
SATELLITE_PAIRS = (
    ("continuous", "blurred_map"),
    ("blend", "blurred_map"),
    ("raw_embedding", "blurred_map"),
    ("continuous", "coordinates"),
)
PARTS = ("total", "continuity", "reassignment")


def paired_gains(scores: SpeciesScores, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """A row of `paired_gain` for each (representation, baseline), indexed by the pair."""
    gains = pd.DataFrame({pair: paired_gain(scores, *pair) for pair in pairs}).T
    return gains.astype({"wins": int, "folds": int})


def satellite_verdict(scores: SpeciesScores) -> list[str]:
    """Sentences on what the satellite adds to the controls, the main one first.

    One representation beats another only where the interval of their difference leaves out zero.
    """

    def beats(representation: str, baseline: str) -> bool:
        return bool(paired_gain(scores, representation, baseline)["low"] > 0)

    if paired_gain(scores, "continuous", "blurred_map")["folds"] < 2:
        return ["Only one fold could be scored, too few to tell what the satellite adds."]
    if beats("continuous", "blurred_map"):
        sentences = ["The satellite helps: continuous biomes beat a blurred map made without it."]
    else:
        outcome = "beats" if beats("blurred_map", "continuous") else "does about as well as"
        sentences = [f"A blurred map, made with no satellite, {outcome} the continuous biomes."]
        if beats("continuous", "map_label") and beats("blurred_map", "map_label"):
            sentences.append("Softening the map's edges is enough to improve on its labels.")
        others = {"blend": "the blend", "raw_embedding": "the raw embedding"}
        better = [title for name, title in others.items() if beats(name, "blurred_map")]
        sentences.append(
            f"The satellite still helps through {' and '.join(better)}."
            if better
            else "Neither the blend nor the raw embedding clearly beats the blurred map."
        )
    if not beats("continuous", "coordinates"):
        sentences.append("Continuous biomes do not clearly beat plain coordinates.")
    return sentences


def quartile_means(scores: SpeciesScores) -> pd.DataFrame:
    """By `distance_bin`: `from_km, to_km` and each part's mean over the folds that have one."""
    means = dict.fromkeys(PARTS, "mean")
    return scores.decomposition.groupby("distance_bin").agg(
        {"from_km": "first", "to_km": "first"} | means
    )


def decomposition_finding(scores: SpeciesScores) -> str:
    """How the difference from the map label splits, as the mean of the quartiles' means."""
    total, continuity, reassignment = quartile_means(scores)[list(PARTS)].mean()
    if pd.isna(total):
        return "No fold has enough plots in any distance quartile to score a species there."
    return (
        f"Averaged over the quartiles, continuous biomes {'gain' if total >= 0 else 'lose'} "
        f"{abs(total):.3f} AUC against the map label: {continuity:+.3f} from graded probabilities "
        f"and {reassignment:+.3f} from giving plots another class."
    ).replace(" -", " −")
