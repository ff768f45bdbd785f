"""Species plots, from stems, occurrences or a wide matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.io.source import Source


class PlotsSource(Source):
    """`[biomes] plots`."""


@dataclass(frozen=True)
class Plots:
    """Which species were recorded where.

    Attributes
    ----------
    name : the input's name, for messages.
    table : one row per plot: `plot_id` (text), `lon` and `lat` in degrees.
    species : the names, sorted.
    presence : (plots, species) bool. A plot surveyed without any species is a row of absences.
    origin : every input row that was used: `source`, `row` and `plot`, a position in `table`.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    table: pd.DataFrame
    species: list[str]
    presence: np.ndarray
    origin: pd.DataFrame
    dropped: pd.DataFrame


def read_plots(source: PlotsSource) -> Plots:
    raise NotImplementedError
