"""Presence models for all species on one set of features."""

import warnings
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from analysis.biomes.auc import as_presence, evaluable
from analysis.biomes.species_design import Design, distinct_rows
from analysis.biomes.species_solver import solve_species
from analysis.device import choose_device

TOLERANCE = 1e-5


class SpeciesModels(BaseEstimator):
    """One L2 logistic regression per species, all fitted together.

    Each is the optimum of scikit-learn's `LogisticRegression(C)` on `X` as given.

    Parameters
    ----------
    C : the inverse strength of the penalty.
    device : `auto`, `cpu`, `cuda` or `cuda:N`.

    Attributes
    ----------
    coef_ : (species, features).
    intercept_ : (species,). A species in no plot gets −inf, and one in every plot +inf.
    converged_ : (species,) bool.

    Examples
    --------
    >>> models = SpeciesModels().fit([[0.0], [1.0], [2.0], [3.0]], [[0, 1], [0, 1], [1, 0], [1, 0]])
    >>> models.decision_function([[3.0]]) > 0
    array([[ True, False]])
    """

    def __init__(self, C: float = 1.0, device: str = "auto") -> None:
        self.C, self.device = C, device

    def fit(self, X: ArrayLike, presence: ArrayLike) -> Self:
        """Fit to (plots, features) `X` and (plots, species) `presence` of 0 and 1."""
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be positive and finite, not {self.C}.")
        features, presence = validate_data(self, X, dtype=np.float64), as_presence(presence)
        if len(features) != len(presence):
            raise ValueError(f"X has {len(features)} plots but presence has {len(presence)}.")
        fitted = evaluable(presence)
        design = Design(features, choose_device(self.device))
        weights, converged = solve_species(design, presence[:, fitted], [self.C], TOLERANCE)

        self.coef_ = np.zeros((presence.shape[1], features.shape[1]))
        self.intercept_ = np.where(presence.any(axis=0), np.inf, -np.inf)
        self.converged_ = np.ones(presence.shape[1], bool)
        self.coef_[fitted], self.intercept_[fitted] = weights[0, :, :-1], weights[0, :, -1]
        self.converged_[fitted] = converged[0]
        if not converged.all():
            message = f"The models of {np.sum(~converged)} species did not converge."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(plots, species) logits. Plots with equal features get exactly equal logits."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        return tied_scores(*distinct_rows(features), self.coef_) + self.intercept_

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(plots, species) chances of presence."""
        return expit(self.decision_function(X))


def tied_scores(distinct: np.ndarray, position: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """(plots, species) products of the plots' `distinct_rows` and (species, d) slopes.

    A matrix product may round equal rows differently, which would turn ties into wins and losses,
    so each distinct row is scored once.
    """
    # In PyTorch, since NumPy's threads would fight the solver's for the cores.
    scores = torch.from_numpy(slopes) @ torch.from_numpy(distinct).T
    return scores.numpy().take(position, axis=1).T
