"""Finding reference cells: by what someone types, by a link's text, or by the size of an error."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.io.columns import fold
from analysis.io.names import holds_words
from analysis.io.typed_places import read_places
from analysis.spatial.sphere import distance_km
from analysis.validation.comparison import Comparison

NEAREST_CELLS = 12


class CellIndex:
    """Every method gives positions among the comparison's cells."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._cells = comparison, comparison.cells

    def find(self, text: str) -> tuple[np.ndarray, float | None]:
        """The cells nearest to a place, and the km to the first; else those named so, and None."""
        names = self._cells["cell_id"]
        is_exact = (names.str.casefold() == text.strip().casefold()).to_numpy()
        if not is_exact.any() and (places := read_places(text)):
            gaps_km = min((self._gaps_km(place) for place in places), key=np.min)
            return np.argsort(gaps_km, kind="stable")[:NEAREST_CELLS], float(gaps_km.min())
        named = np.flatnonzero(holds_words(self._folded_names, text))
        return pd.unique(np.r_[np.flatnonzero(is_exact), named]), None

    def key(self, position: int) -> str:
        """A text for a cell that fits no other place, even after its file has changed."""
        lat, lon, row = self._cells[["lat", "lon", "row"]].iloc[position]
        return f"{lat:.5f},{lon:.5f},{row:.0f}"

    def with_key(self, key: str) -> int | None:
        """The cell that has this `key`, if any still has."""
        on_row = np.flatnonzero(self._cells["row"].astype(str) == key.rpartition(",")[2]).tolist()
        return next((position for position in on_row if self.key(position) == key), None)

    def by_error(self, rows: np.ndarray, name: str) -> np.ndarray:
        """`rows` from the largest absolute error of a map down."""
        errors = self._comparison.errors[name].to_numpy()[rows]
        return rows[np.argsort(-np.abs(errors), kind="stable")]

    @cached_property
    def _folded_names(self) -> pd.Series:
        return self._cells["cell_id"].map(fold).astype("str")

    def _gaps_km(self, place: Sequence[float]) -> np.ndarray:
        return distance_km(*np.broadcast_arrays(*place, self._cells["lon"], self._cells["lat"]))
