"""An assessment in words for people who have never heard of RMSE, whichever way it came out."""

import numpy as np

from analysis.saturation import saturation
from analysis.validation.assessment import MOST_NAMED, Assessment
from analysis.words import PLAIN_UNIT, counted, joined


def accuracy_sentence(assessment: Assessment) -> str:
    """The typical error (MAE) of the best maps, and the verdict of their RMSEs."""
    if not len(assessment.rows):
        return assessment.finding()
    titles = assessment.comparison.titles
    best, *others = assessment.ranking.itertuples()
    text = (
        f"Where field plots average {assessment.observed.mean():.0f} {PLAIN_UNIT}, "
        f"{titles[best.map]} is typically off by {best.mae:.0f}"
    )
    if not others:
        return f"{text}."
    pair = assessment.leading_pair()
    if np.isnan(pair["low"]):
        verdict = "there are too few places to rank them"
    elif pair["low"] <= 0 <= pair["high"]:
        verdict = f"overall {'the best two' if others[1:] else 'they'} are too close to call"
    else:
        verdict = f"overall, {titles[best.map]} is the {'most' if others[1:] else 'more'} accurate"
    rest = [f"{titles[one.map]} by {one.mae:.0f}" for one in others[: MOST_NAMED - 1]]
    return f"{joined([text, *rest])}; {verdict}."


def saturation_sentence(assessment: Assessment) -> str:
    """How each map reads in the tenth of the places with most biomass."""
    readings: list[str] = []
    for name, predicted in assessment.predicted.items():
        if found := saturation(assessment.observed, predicted):
            side = "low" if found.bias < 0 else "high"
            unit = f" {PLAIN_UNIT}" * (not readings)
            title, from_agb = assessment.comparison.titles[str(name)], found.from_agb
            readings.append(f"{title} reads {abs(found.bias):.0f}{unit} too {side}")
    if not readings:
        return "There are too few places to tell how the maps read where biomass is highest."
    return f"In the tenth of places with most biomass (over {from_agb:.0f}), {joined(readings)}."


def places_sentence(assessment: Assessment, name: str | None) -> str:
    """What the dots of a map say, coloured by a map's error or, with None, by the reference."""
    if not (count := len(assessment.rows)):
        return assessment.finding()
    places = counted(count, "place")
    if name is None:
        return f"Field plots give the biomass at {places}, and the maps are tested against these."
    errors = assessment.predicted[name].to_numpy() - assessment.observed
    return (
        f"Of {places} with field plots, {assessment.comparison.titles[name]} reads too high at "
        f"{np.mean(errors > 0):.0%} (blue) and too low at {np.mean(errors < 0):.0%} (brown)."
    )
