"""Finding plots by what someone types: an id, a species or a place."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.biomes.results import MatchedPlots
from analysis.io.columns import fold
from analysis.io.names import holds_words
from analysis.io.typed_places import Place, read_places
from analysis.spatial.sphere import distance_km

NEAREST_PLOTS = 20


class Found(NamedTuple):
    """Plots, best first and indexed by their position.

    For a `place`, the table holds `distance_km`; otherwise a matching `species`, if any.
    """

    table: pd.DataFrame
    place: Place | None = None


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
