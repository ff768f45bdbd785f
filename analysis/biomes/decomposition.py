"""Where the continuous representation's gain comes from, by distance to a class boundary."""

import numpy as np
import pandas as pd

from analysis.biomes.auc import evaluable, species_auc


def quartile_edges_km(boundary_km: np.ndarray) -> np.ndarray:
    """The five edges of the distance quartiles, over all plots."""
    return np.quantile(boundary_km, [0, 0.25, 0.5, 0.75, 1])


def decompose(
    presence: np.ndarray,
    scores: dict[str, np.ndarray],
    boundary_km: np.ndarray,
    edges_km: np.ndarray,
) -> pd.DataFrame:
    """Split one fold's gain in mean AUC, within each distance quartile.

    `presence` and the `scores` of each representation are (held-out plots, species). `total`,
    continuous − map label, is the sum of `continuity`, continuous − predicted label, and
    `reassignment`, predicted label − map label. They are NaN where no species is evaluable.
    """
    quartile = np.searchsorted(edges_km[1:-1], boundary_km)
    rows = []
    for index in range(4):
        inside = quartile == index
        species = evaluable(presence[inside])
        cell = np.ix_(inside, species)
        mapped, predicted, continuous = (
            species_auc(presence[cell], scores[name][cell]).mean() if species.any() else np.nan
            for name in ("map_label", "predicted_label", "continuous")
        )
        rows.append(
            {
                "distance_bin": index + 1,
                "from_km": edges_km[index],
                "to_km": edges_km[index + 1],
                "plots": inside.sum(),
                "species": species.sum(),
                "total": continuous - mapped,
                "continuity": continuous - predicted,
                "reassignment": predicted - mapped,
            }
        )
    return pd.DataFrame(rows)
