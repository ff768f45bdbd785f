"""The answers in plain sentences, whichever way they came out."""

import pandas as pd

from analysis.biomes.findings import CLEAR_PROBABILITY
from analysis.biomes.settings import StakesSettings
from analysis.decisions.shares import shares_by_class
from analysis.decisions.stakes import Stakes
from analysis.words import area_text

CAVEAT = (
    "This flags places where settling the boundary matters most. It does not overrule the official "
    "map, which rests on field data and expert knowledge that a satellite does not see."
)


def step_unit(settings: StakesSettings) -> str:
    """The unit of a difference between two of the study's numbers."""
    return "percentage points" if settings.unit == "%" else settings.unit


def stakes_finding(stakes: Stakes, settings: StakesSettings) -> str:
    """The first of the ranked places."""
    if stakes.places.empty:
        return f"{settings.name}: no place is in doubt between classes with different numbers."
    first = stakes.places.iloc[0]
    step = f"{first['step']:g} {step_unit(settings)}".strip()
    return (
        f"{settings.name}: the boundary matters most between {first['lower_class']} and "
        f"{first['higher_class']}, a step of {step}. "
        "This flags places; it does not overrule the map."
    )


def area_sentence(area: pd.Series) -> str:
    """One row of `class_shares`."""
    shares, size = shares_by_class(area), area_text(area["area_km2"])
    if shares["map"].isna().all():
        return f"These {size} lie outside the map."
    name = shares["map"].idxmax()
    mapped, likely = shares.loc[name]
    whole = "" if area["coverage_by_map"] > 0.995 else "the mapped part of "
    seen = "" if pd.isna(likely) else f"; seen from space, it is {likely:.0%}"
    return f"The map gives {mapped:.0%} of {whole}these {size} to {name}{seen}."


def biomass_sentence(total: pd.Series) -> str:
    """One row of `biomass_totals`."""
    likely = f", and truly between {total['mean_agb_low']:.0f} and {total['mean_agb_high']:.0f}"
    return (
        f"The {total['covered_ha']:,.0f} mapped hectares hold {total['mean_agb']:.0f} tonnes of "
        f"biomass each by the map{'' if total['no_interval'] else likely + ' nine times in ten'}."
    )


def transect_sentence(transect: pd.DataFrame) -> str:
    """How often the map's class changes along a line, and how much of the line is unclear."""
    labels = transect["map_label"].dropna().cat.codes
    steps = int((labels.diff().dropna() != 0).sum())
    likeliest = transect.filter(regex="^p_").max(axis=1).dropna()
    length_km = transect["distance_km"].iloc[-1]
    along = f"Along these {length_km:,.{0 if length_km >= 10 else 1}f} km"
    if likeliest.empty:
        return f"{along} there are no tiles."
    changes = {0: "never changes class", 1: "changes class once"}.get(steps)
    return (
        f"{along} the map {changes or f'changes class {steps} times'}; seen from space, "
        f"{(likeliest < CLEAR_PROBABILITY).mean():.0%} of the land on it lies between classes."
    )
