"""Choosing tiles by a range of probability for each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Selection(NamedTuple):
    """Which of the (n,) tiles are `chosen`, their area, and its share of all the tiles' area."""

    chosen: np.ndarray
    area_km2: float
    share: float


def percent_codes(probabilities: np.ndarray) -> np.ndarray:
    """(K, n) bytes that compare with any whole percentage just as the (n, K) probabilities do.

    A whole percentage p has the code 2p, and everything between p and p + 1 has 2p + 1.
    """
    percent = (100 * column.astype(np.float64) for column in probabilities.T)
    return np.array([(np.floor(row) + np.ceil(row)).astype(np.uint8) for row in percent])


def select_tiles(
    codes: np.ndarray, area_km2: np.ndarray, ranges: Sequence[Sequence[int]]
) -> Selection:
    """The tiles whose probability of every class lies in that class's range of percentages.

    Both ends of a range count as inside it.
    """
    chosen = np.ones(len(area_km2), dtype=bool)
    for row, (low, high) in zip(codes, ranges, strict=True):
        if low > 0:
            chosen &= row >= 2 * low
        if high < 100:
            chosen &= row <= 2 * high
    chosen_km2 = float((area_km2 * chosen).sum())
    return Selection(chosen, chosen_km2, chosen_km2 / float(area_km2.sum()))
