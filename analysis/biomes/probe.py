"""The linear probe that turns embeddings into class probabilities."""

import warnings
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from analysis.biomes.probe_solver import solve_probe
from analysis.biomes.standardised import StandardisedRows
from analysis.device import choose_device

FLOATS = [np.float32, np.float64]


class SoftmaxProbe(ClassifierMixin, BaseEstimator):
    """Multinomial logistic regression on standardised features, read in blocks.

    It reaches the optimum of scikit-learn's `LogisticRegression(C)` after a `StandardScaler`:
    `C · Σ cross-entropy + ½‖W‖²` with a free intercept, and one weight vector for two classes.
    `X` may be a `numpy.memmap` larger than memory.

    Parameters
    ----------
    C : the inverse strength of the penalty.
    tolerance : the fit ends when a step moves no probability by more than this.
    max_passes : passes over the tiles before it gives up with a `ConvergenceWarning`.
    device : `auto`, `cpu`, `cuda` or `cuda:N`.

    Attributes
    ----------
    classes_ : the sorted labels, in the order of `predict_proba`'s columns.
    mean_, scale_ : (features,) the standardisation.
    coef_, intercept_ : on standardised features, shaped as scikit-learn's.
    n_iter_, converged_ : the passes over all tiles, and whether they reached the optimum.

    Examples
    --------
    >>> probe = SoftmaxProbe().fit([[0.0], [1.0], [3.0], [4.0]], ["dry", "dry", "wet", "wet"])
    >>> probe.predict_proba([[2.0]]).round(3)
    array([[0.5, 0.5]])
    """

    def __init__(
        self, C: float = 1.0, tolerance: float = 1e-4, max_passes: int = 500, device: str = "auto"
    ) -> None:
        self.C, self.tolerance, self.max_passes, self.device = C, tolerance, max_passes, device

    def fit(self, X: ArrayLike, labels: ArrayLike, rows: np.ndarray | None = None) -> Self:
        """Fit to (tiles, features) `X`, or without copying to its ascending `rows`."""
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be positive and finite, not {self.C}.")
        data = self._read(X, rows, fitting=True)
        self.classes_, codes = np.unique(column_or_1d(labels), return_inverse=True)
        if len(codes) != len(data):
            raise ValueError(f"There are {len(data)} rows of features but {len(codes)} labels.")
        if len(self.classes_) < 2 or (self.classes_ != self.classes_).any():
            raise ValueError("The labels must hold at least two classes, and no NaN.")

        # Two opposite vectors ±w/2 carry half the penalty of the single vector w.
        binary = len(self.classes_) == 2
        weights, self.n_iter_, self.converged_ = solve_probe(
            data,
            torch.from_numpy(codes).to(data.device),
            self.C / 2 if binary else self.C,
            self.tolerance,
            self.max_passes,
        )
        solution = (weights[1:] - weights[:1] if binary else weights).cpu().numpy()
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        self.mean_, self.scale_ = data.moments
        if not self.converged_:
            message = f"The probe did not converge in {self.max_passes} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: ArrayLike, rows: np.ndarray | None = None) -> np.ndarray:
        """(tiles, classes) probabilities of `X`, or of its ascending `rows`."""
        check_is_fitted(self)
        data = self._read(X, rows, fitting=False)
        return apply_weights(data, np.column_stack([self.coef_, self.intercept_]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(tiles,) the most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def _read(self, X: ArrayLike, rows: np.ndarray | None, fitting: bool) -> StandardisedRows:
        features = validate_data(self, X, reset=fitting, dtype=FLOATS, ensure_all_finite=False)
        rows = np.arange(len(features)) if rows is None else np.asarray(rows)
        if (np.diff(rows) <= 0).any():
            raise ValueError("rows must ascend.")
        moments = None if fitting else (self.mean_, self.scale_)
        return StandardisedRows(features, rows, choose_device(self.device), moments)


def apply_weights(data: StandardisedRows, solution: np.ndarray) -> np.ndarray:
    """(rows, classes) probabilities from a probe's `coef_`, with `intercept_` as a last column."""
    weights = torch.tensor(solution, device=data.device)
    if len(weights) == 1:
        weights = torch.cat([-weights, weights]) / 2
    probabilities = np.empty((len(data), len(weights)))

    def predict(span: slice, block: torch.Tensor) -> None:
        # In float64, equal rows stay equal to well within float32, wherever they lie.
        logits = torch.addmm(weights[:, -1:], weights[:, :-1], block.double().T)
        probabilities[span] = logits.softmax(dim=0).T.cpu().numpy()

    data.map_blocks(predict)
    if not np.isfinite(probabilities).all():
        raise ValueError("The features hold NaN or infinite values.")
    return probabilities
