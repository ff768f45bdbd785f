"""Change in plain sentences, each beside what noise alone would give."""

import numpy as np

from analysis.change.biomass import LARGE_CHANGE, BiomassChange
from analysis.change.biomes import SETTLED_YEARS, BiomeChange
from analysis.words import area_text

FASTEST_GROWTH = 15  # Mg/ha a year, more than nearly any natural forest adds
SAME_YEAR = "Both years are {}: move the slider to compare it with another."


def biome_change_finding(change: BiomeChange, since: int, year: int) -> str:
    """How much of the area has another likeliest class, and how much of that lasted."""
    if since == year:
        return SAME_YEAR.format(year)
    changed = change.share(change.changed(since, year))
    period = f"Between {min(since, year)} and {max(since, year)} the likeliest class changed"
    if not changed:
        return f"{period} nowhere."
    opening = f"{period} on {changed:.1%} of the area"
    if not change.can_last:
        return f"{opening}; {len(change.years)} years are too few to tell real change from noise."
    return (
        f"{opening}. The change lasted on {change.share(change.lasted(since, year)):.1%}; the rest "
        f"may be noise, as {change.usual_step:.1%} changes from one year to the next."
    )


def noise_note(change: BiomeChange) -> str:
    """What lasting means, how much would last by chance, and how the probe's own year differs."""
    sentences = []
    if change.can_last:
        sentences.append(
            f"A change lasts if the class changed just once, with {SETTLED_YEARS} or more years on "
            f"each side. That holds for {change.share(change.changed_in > 0):.2%} of the area, and "
            f"would for {change.lasting_by_chance:.2%} if the years were in random order. A run of "
            "dry years, or a drift in the embeddings, lasts too."
        )
    if fitted := change.fitted_year:
        others = [share for year, share in change.agreement.items() if year != fitted]
        span = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(others), max(others))))
        sentences.append(
            f"The probe was fitted to {fitted}, when it matches the map on "
            f"{change.agreement[fitted]:.0%} of the area, against {span} in other years."
        )
    if missing := int((change.area_km2 == 0).sum()):
        sentences.append(f"Tiles that some year lacks are left out of every year: {missing:,}.")
    return " ".join(sentences)


def class_finding(change: BiomeChange, since: int, year: int) -> str:
    """The class whose area changed most, beside its usual step."""
    if since == year:
        return SAME_YEAR.format(year)
    row = change.class_changes(*sorted([since, year])).iloc[0]
    period = f"between {min(since, year)} and {max(since, year)}"
    if not row["change_km2"]:
        return f"No class changed in area {period}."
    opening = (
        f"{row['class']} changed most {period}: it {'grew' if row['change_km2'] > 0 else 'shrank'} "
        f"by {area_text(abs(row['change_km2']))}"
    )
    if not change.can_last:
        return f"{opening}, which may be noise."
    lasting = np.clip(row["lasting_km2"] / row["change_km2"], 0, 1)
    return (
        f"{opening}, {lasting:.0%} of it by lasting change. It swings by "
        f"{area_text(row['usual_km2'])} in a usual year."
    )


def biomass_change_finding(change: BiomassChange, since: int, year: int) -> str:
    """The mean change and the large ones. A gain faster than trees grow measures the noise."""
    if since == year:
        return SAME_YEAR.format(year)
    since, year = sorted([since, year])
    summary = change.summary(since, year)
    doubt = (
        "which is too fast for growth and so shows the noise"
        if FASTEST_GROWTH * (year - since) < LARGE_CHANGE and summary["gained"]
        else "and the maps' own noise is part of any change"
    )
    return (
        f"From {since} to {year}, mapped biomass in {change.name} went from "
        f"{summary['before']:.0f} to {summary['after']:.0f} Mg/ha: {summary['lost']:.1%} of the "
        f"area lost over {LARGE_CHANGE} Mg/ha and {summary['gained']:.1%} gained as much, {doubt}."
    )
