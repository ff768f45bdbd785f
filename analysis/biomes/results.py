"""What the biome stages hand to tables and pages."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.spatial.tiles import Tiles

REPRESENTATIONS = {
    "map_label": "Map label",
    "predicted_label": "Predicted label",
    "continuous": "Continuous",
    "raw_embedding": "Raw embedding",
    "coordinates": "Coordinates",
    "blurred_map": "Blurred map",
    "blend": "Blend",
}
CONTROLS = ("coordinates", "blurred_map", "blend")


@dataclass(frozen=True)
class BiomeMap:
    """The probe's view of the n tiles that lie on the map, for K classes.

    Attributes
    ----------
    classes : the K names; classes that label no tile are absent.
    counted_km2 : (n,) the tiles' areas, with shared ground counted once. Any total uses these.
    embedding_rows : (n,) each tile's row among the embeddings that were read.
    map_label, predicted_label : (n,) positions in `classes`.
    probabilities : (n, K) float32.
    entropy : (n,) float32, normalised to 0–1.
    principal_rgb : (n, 3) uint8, the embedding's first three principal components.
    moments : each feature's (width,) mean and scale, which standardise it.
    weights : (K, width + 1) of the probe, intercept last; a single row for two classes.
    converged : whether the probe reached its optimum.
    dropped : tiles outside the map; see `analysis.io.dropped`.
    """

    classes: list[str]
    tiles: Tiles
    counted_km2: np.ndarray
    embedding_rows: np.ndarray
    map_label: np.ndarray
    predicted_label: np.ndarray
    probabilities: np.ndarray
    entropy: np.ndarray
    principal_rgb: np.ndarray
    moments: tuple[np.ndarray, np.ndarray]
    weights: np.ndarray
    converged: bool
    dropped: pd.DataFrame

    @property
    def feature_count(self) -> int:
        """The embedding's width."""
        return self.weights.shape[1] - 1

    @property
    def accuracy(self) -> float:
        """The share of tiles whose predicted label is their map label."""
        return float(np.mean(self.map_label == self.predicted_label))

    @property
    def mean_entropy(self) -> float:
        return float(self.entropy.mean(dtype=np.float64))


@dataclass(frozen=True)
class MatchedPlots:
    """The plots that lie on the map and near a tile.

    Attributes
    ----------
    name : the input's name, for messages.
    table : `plot_id, lon, lat, map_label, predicted_label` (names), `entropy, boundary_km`,
        `species_count` and `tile`, a position in the biome map.
    classes : the probe's K classes.
    map_classes : every class of the map, also those that label no tile.
    class_distance_km : (plots, map classes), 0 inside the class.
    probabilities : (plots, K) of each plot's tile.
    embedding : (plots, width) of each plot's tile.
    presence : (plots, species) bool.
    dropped : the rows of the other plots; see `analysis.io.dropped`.
    """

    name: str
    table: pd.DataFrame
    classes: list[str]
    map_classes: list[str]
    class_distance_km: np.ndarray
    probabilities: np.ndarray
    embedding: np.ndarray
    species: list[str]
    presence: np.ndarray
    dropped: pd.DataFrame


@dataclass(frozen=True)
class FoldScores:
    """One fold's share of `SpeciesScores`.

    Attributes
    ----------
    choices : per `representation`, its `dimensions, c, blur_km, blend_weight, unconverged`.
    auc : a column per representation, indexed by the position of each evaluable species.
    """

    choices: pd.DataFrame
    auc: pd.DataFrame
    decomposition: pd.DataFrame
    weights: np.ndarray


@dataclass(frozen=True)
class SpeciesScores:
    """How well each representation predicts species on held-out spatial folds.

    Attributes
    ----------
    fold : (plots,) each matched plot's fold, from 1.
    summary : `representation, dimensions, mean, sd, folds`, in the order of `REPRESENTATIONS`.
    by_fold : `fold, representation, auc, species, plots`, the chosen `c`, `blur_km` and
        `blend_weight`, and the number of `unconverged` models.
    by_species : `species, fold, representation, auc`, where the AUC is defined.
    species_table : one row per species in the plots' order: `species, plots, folds` (scored), its
        mean AUC under each representation, and `gain`, continuous − map label.
    decomposition : `fold, distance_bin` (1–4), `from_km, to_km, plots, species, total,
        continuity, reassignment`, one row per fold and quartile, NaN where nothing is evaluable.
    weights : (folds + 1, species, K + 1) of the continuous representation, intercept last.
        Entry 0 is fitted on all plots; entry f without fold f. The intercept is infinite for a
        species that is in none, or all, of the training plots.
    """

    fold: np.ndarray
    summary: pd.DataFrame
    by_fold: pd.DataFrame
    by_species: pd.DataFrame
    species_table: pd.DataFrame
    decomposition: pd.DataFrame
    weights: np.ndarray

    def held_out(self, plots: MatchedPlots, plot: int) -> np.ndarray:
        """(species,) chances of presence at one plot, from models that never saw its fold."""
        weights = self.weights[self.fold[plot]]
        return expit(weights[:, :-1] @ plots.probabilities[plot] + weights[:, -1])

    def suitability(self, biome_map: BiomeMap, species: int) -> np.ndarray:
        """(tiles,) chances that a plot on each tile holds one species, fitted on all plots."""
        weights = self.weights[0, species]
        return expit(biome_map.probabilities @ weights[:-1] + weights[-1])
