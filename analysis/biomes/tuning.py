"""One fold of the species evaluation: choose settings on its training plots, refit, and score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from analysis.biomes.auc import evaluable, species_auc
from analysis.biomes.species_design import Design
from analysis.biomes.species_models import TOLERANCE, tied_scores
from analysis.biomes.species_solver import solve_species

# Tuning only ranks settings by a mean over many species, which rough fits already settle.
TUNING_TOLERANCE = 1e-2


class Split:
    """Plots to fit on and plots to score, with the species that both can evaluate."""

    def __init__(self, presence: np.ndarray, training: np.ndarray, scored: np.ndarray) -> None:
        self.training, self.scored = training, scored
        self.species = np.flatnonzero(evaluable(presence[training]) & evaluable(presence[scored]))
        self.training_presence = presence[training][:, self.species]
        self.scored_presence = presence[scored][:, self.species]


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
        scores = (tied_scores(features[inner.scored], weights[:, :-1]) for weights in path)
        return np.array([species_auc(inner.scored_presence, each).mean() for each in scores])

    def fit(self, features: np.ndarray, c_grid: Sequence[float]) -> HeldOutFit:
        """Choose C for (plots, d) `features`, the smallest among equals, and refit with it."""
        c_path, outer = sorted(c_grid), self.outer
        c = c_path[self.tuning_auc(features, c_path).argmax() if len(c_path) > 1 else 0]
        design = Design(features[outer.training], self.device)
        path, converged = solve_species(design, outer.training_presence, [c], TOLERANCE)
        scores = tied_scores(features[outer.scored], path[0, :, :-1])
        return HeldOutFit(c, scores, int(np.sum(~converged)))
