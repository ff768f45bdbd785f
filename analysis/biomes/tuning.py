"""One fold of the species evaluation: choose settings on its training plots, refit, and score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from analysis.biomes.auc import evaluable, species_auc
from analysis.biomes.species_design import Design, distinct_rows
from analysis.biomes.species_models import TOLERANCE, tied_scores
from analysis.biomes.species_solver import solve_species
from analysis.device import on_cores

# Tuning only ranks settings by a mean over many species, which rough fits already settle.
TUNING_TOLERANCE = 1e-2
SCORED_VALUES = 2**18  # at a time, so that they stay in the processor's cache


class Split:
    """Plots to fit on and plots to score, with the species that both can evaluate."""

    def __init__(self, presence: np.ndarray, training: np.ndarray, scored: np.ndarray) -> None:
        self.training, self.scored = training, scored
        self.species = np.flatnonzero(evaluable(presence[training]) & evaluable(presence[scored]))
        # Species by species in memory, as the solver reads them.
        by_species = presence.T[self.species]
        self.training_presence = by_species.take(training, axis=1).T
        self.scored_presence = by_species.take(scored, axis=1).T


@dataclass(frozen=True)
class HeldOutFit:
    """The chosen C, and the (held-out plots, evaluable species) scores of the refitted models."""

    c: float
    scores: np.ndarray
    unconverged: int


class Fold:
    """Holds out the plots in the (plots,) bool `held_out`; they inform no choice and no fit."""

    def __init__(
        self,
        presence: np.ndarray,
        held_out: np.ndarray,
        tuning_fraction: float,
        generator: np.random.Generator,
        device: torch.device,
    ) -> None:
        training = np.flatnonzero(~held_out)
        shuffled = generator.permutation(training)
        cut = min(max(1, round(tuning_fraction * len(training))), len(training) - 1)
        self.outer = Split(presence, training, np.flatnonzero(held_out))
        self.inner = Split(presence, np.sort(shuffled[cut:]), np.sort(shuffled[:cut]))
        self.device = device

    def tuning_auc(self, features: np.ndarray, c_path: Sequence[float]) -> np.ndarray:
        """The mean AUC on the tuning plots for each of the ascending `c_path`.

        With no species to tune on, the middle of the path is best.
        """
        inner = self.inner
        if not len(inner.species):
            return -np.abs(np.arange(len(c_path)) - len(c_path) // 2)
        design = Design(features[inner.training], self.device, rough=True)
        path, _ = solve_species(design, inner.training_presence, c_path, TUNING_TOLERANCE)
        rows = distinct_rows(features[inner.scored])

        def sum_aucs(species: slice) -> list[float]:
            presence = np.ascontiguousarray(inner.scored_presence[:, species])
            scores = (tied_scores(*rows, slopes) for slopes in path[:, species, :-1])
            return [species_auc(presence, each).sum() for each in scores]

        size = max(1, SCORED_VALUES // len(inner.scored))
        blocks = [slice(start, start + size) for start in range(0, len(inner.species), size)]
        return np.sum(on_cores(sum_aucs, blocks, torch.device("cpu")), axis=0) / len(inner.species)

    def fit(self, features: np.ndarray, c_grid: Sequence[float]) -> HeldOutFit:
        """Choose C for (plots, d) `features`, the smallest among equals, and refit with it."""
        c_path, outer = sorted(c_grid), self.outer
        c = c_path[self.tuning_auc(features, c_path).argmax() if len(c_path) > 1 else 0]
        design = Design(features[outer.training], self.device)
        path, converged = solve_species(design, outer.training_presence, [c], TOLERANCE)
        scores = tied_scores(*distinct_rows(features[outer.scored]), path[0, :, :-1])
        return HeldOutFit(c, scores, int(np.sum(~converged)))
