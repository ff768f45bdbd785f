"""Coordinates as people type or paste them into a search field."""

import re

import numpy as np

from analysis.io.coordinates import SEXAGESIMAL
from analysis.spatial.sphere import wrap_degrees

Place = tuple[float, float]
"""Longitude and latitude."""


def read_places(text: str) -> list[Place]:
    """What a pair of coordinates can mean: two places if nothing says which is the latitude.

    >>> read_places("23°30'S 46°15'W")
    [(-46.25, -23.5)]
    >>> read_places("-23,5; -46,25")
    [(-46.25, -23.5), (-23.5, -46.25)]
    """
    if re.search(r"\d-\d", text):  # an id or a date
        return []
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
