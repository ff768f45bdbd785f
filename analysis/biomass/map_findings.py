"""One map of a scene in words that need no statistics, whichever way it came out."""

import numpy as np
import pandas as pd

from analysis.biomass.results import Scene
from analysis.biomass.scenes import held_out_pairs
from analysis.biomass.trust.intervals import PERCENT, Calibration
from analysis.biomass.trust.scenes import MapTrust
from analysis.saturation import reads, saturation
from analysis.words import PLAIN_UNIT, counted, share_text

NOTABLE_SHARE = 0.05  # a little of any map is outside by chance


def saturation_sentence(scene: Scene, title: str, held_out: pd.DataFrame) -> str:
    """On the scene's own footprints or, if they are too few, on all of the map's `held_out`."""
    here = held_out_pairs(scene, title)
    for pairs, noun in ((here, "these footprint"), (held_out, "the study's test sample")):
        if found := saturation(pairs["observed"], pairs["predicted"]):
            return f"{found.where(noun)}, {title} {reads(found.bias)}."
    return ""


def map_sentence(scene: Scene, title: str) -> str:
    """What the map shows, and how far off it is."""
    lead = f"This map of {scene.name} shows {scene.map(title).mean_agb:.0f} {PLAIN_UNIT} of biomass"
    score = scene.scores().set_index("map").loc[title]
    if not (count := int(score["n"])):
        return f"{lead}, on average. No measurement here can check it."
    spots = counted(count, "measured spot")
    checked = f"At {spots} kept for checking, it is typically off by {score['mae']:.0f}."
    return f"{lead}, on average. {checked}"


def difference_sentence(scene: Scene, title: str, other: str) -> str:
    """How far two maps are apart."""
    gaps = np.abs(scene.difference(title, other))
    if np.isnan(gaps).all():
        return f"These two maps of {scene.name} cover no place in common."
    return (
        f"These two maps of {scene.name} typically differ by {np.nanmean(gaps):.0f} {PLAIN_UNIT}."
    )


def interval_sentence(scene: Scene, title: str, trust: MapTrust) -> str:
    """The range around a usual value of the map, or why it has none."""
    if not trust.calibration:
        return trust.no_intervals
    usual = np.nanmedian(scene.map(title).agb)
    low, high = trust.calibration.intervals.around(usual)
    sentence = (
        f"Where this map says {usual:.0f} {PLAIN_UNIT}, {PERCENT} in 100 measurements would lie "
        f"between {low:.0f} and {high:.0f}."
    )
    if trust.share_outside >= NOTABLE_SHARE:
        share = share_text(trust.share_outside)
        return f"{sentence} That may fail in the {share} that is new to the model."
    return sentence


def coverage_sentence(calibration: Calibration) -> str:
    """How often the ranges held."""
    return (
        f"Each estimate has a range that should hold the measured value {PERCENT} times in 100. "
        f"In places kept for checking, it did {100 * calibration.overall['covered']:.0f} times."
    )


def applicability_sentence(scene: Scene, trust: MapTrust) -> str:
    """How much of the map is extrapolated, or why that is unknown."""
    if trust.no_applicability:
        return trust.no_applicability
    if not trust.share_outside:
        return f"All of this map of {scene.name} looks like places that the model learnt from."
    return (
        f"{share_text(trust.share_outside)} of this map of {scene.name} looks unlike the places "
        "that the model learnt from. There, its measured accuracy does not apply."
    )
