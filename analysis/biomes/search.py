"""Finding plots by what someone types: an id, a species or a place."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.biomes.results import MatchedPlots
from analysis.io.columns import fold
from analysis.io.coordinates import SEXAGESIMAL
from analysis.spatial.sphere import distance_km, wrap_degrees

NEAREST_PLOTS = 20
Place = tuple[float, float]
"""Longitude and latitude."""


class Found(NamedTuple):
    """Plots, best first and indexed by their position.

    For a `place`, the table holds `distance_km`; otherwise a matching `species`, if any.
    """

    table: pd.DataFrame
    place: Place | None = None


def holds_words(folded_names: pd.Series, text: str) -> np.ndarray:
    """Which names hold every word of `text`, whatever its case, accents and punctuation."""
    found = np.full(len(folded_names), bool(fold(text)) or not text.strip())
    for word in text.split():
        found &= folded_names.str.contains(fold(word), regex=False).to_numpy()
    return found


class PlotIndex:
    """The plots' ids and species, ready to be searched at each key."""

    def __init__(self, plots: MatchedPlots) -> None:
        self._plots, self._species = plots, pd.Series(plots.species, dtype="str")
        self._folded_ids = plots.table["plot_id"].map(fold)
        self._folded_species = self._species.map(fold)

    def find(self, text: str) -> Found:
        """The plots nearest to a place; else those whose id holds the words, then their species."""
        ids = self._plots.table["plot_id"]
        is_exact = (ids.str.casefold() == text.strip().casefold()).to_numpy()
        if not is_exact.any() and (places := read_places(text)):
            return min(map(self._nearest, places), key=lambda found: found.table.iloc[0, 0])
        named = np.flatnonzero(holds_words(self._folded_ids, text))
        named = named[np.argsort(ids.str.len().to_numpy()[named], kind="stable")]
        species = pd.Series("", ids.index)
        if len(columns := np.flatnonzero(holds_words(self._folded_species, text))):
            presence = self._plots.presence[:, columns]
            first = self._species.to_numpy()[columns[presence.argmax(axis=1)]]
            species = species.mask(presence.any(axis=1), first)
        order = pd.unique(np.r_[np.flatnonzero(is_exact), named, np.flatnonzero(species != "")])
        return Found(species.iloc[order].to_frame("species"))

    def _nearest(self, place: Place) -> Found:
        table = self._plots.table
        gaps_km = distance_km(*np.broadcast_arrays(*place, table["lon"], table["lat"]))
        return Found(pd.Series(gaps_km).nsmallest(NEAREST_PLOTS).to_frame("distance_km"), place)


def read_places(text: str) -> list[Place]:
    """What a pair of coordinates can mean: two places if nothing says which is the latitude.

    >>> read_places("23°30'S 46°15'W")
    [(-46.25, -23.5)]
    >>> read_places("-23,5; -46,25")
    [(-46.25, -23.5), (-23.5, -46.25)]
    """
    text = re.sub(r"LAT[A-Z]*[\s:=]*", "N", text.upper().strip(" ()[]"))
    text = re.sub(r"(LON|LNG)[A-Z]*[\s:=]*", "E", text)
    if re.match("[NSEWOL]", text):  # the hemispheres come first
        text = re.sub(r"([NSEWOL])\s*([^A-Z]*[^A-Z\s,;/])", r"\2\1", text)
    text = re.sub(r"(\d+) (\d\d?) ([\d.,]+) ?(?=[NSEWOL])", "\\1°\\2'\\3\"", text)
    for spelling in (text, re.sub(r"(?<=\d),(?=\d)", ".", text)):
        angles = list(re.finditer(SEXAGESIMAL, spelling))
        if len(angles) == 2 and not re.sub(SEXAGESIMAL, "", spelling).strip(" \t,;/+"):
            return [
                (float(wrap_degrees(_degrees(lon))), float(_degrees(lat)))
                for lat, lon in (angles, angles[::-1])
                if (lat["side"] or "N") in "NS" and (lon["side"] or "E") in "EWOL"
                if abs(_degrees(lat)) <= 90 and abs(_degrees(lon)) <= 360
            ]
    return []


def _degrees(angle: re.Match[str]) -> np.ndarray:
    parts = [float(angle[part] or 0) for part in ("degrees", "minutes", "seconds")]
    sign = -1 if angle["minus"] or angle["side"] in ("S", "W", "O") else 1
    return sign * np.dot(parts, [1, 1 / 60, 1 / 3600])
