"""The probe against scikit-learn's fastest solver, to the same objective."""

import time
import warnings
from contextlib import suppress
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._linear_loss import LinearModelLoss
from sklearn.preprocessing import StandardScaler

from analysis import SoftmaxProbe
from benchmarks.timing import Comparison, timed

OBJECTIVE_TOLERANCE = 1e-5
SAMPLE_VALUES = 96_000_000  # tiles × features × classes
SAGA_VALUES = 30_000_000


class Stop(Exception):
    """Ends a baseline that has arrived, or that a faster solver has already beaten."""


def compare_probe(features: np.ndarray, labels: np.ndarray, device: str) -> Comparison:
    """`labels` are −1 for tiles to leave out. Beyond a size, the baseline is scaled from a sample.

    The baseline is stopped the moment it is within 1e-5 of the optimum, which it could not know
    by itself, and its standardisation is not timed. Ecotone's time is that of its whole `fit`.
    """
    rows = np.flatnonzero(labels >= 0)
    ecotone_s, _ = timed(lambda: SoftmaxProbe(device=device).fit(features, labels[rows], rows))
    scaled, codes, optimum = _sample(features, labels, SAMPLE_VALUES)
    best_s, best = np.inf, ""
    target = optimum * (1 + OBJECTIVE_TOLERANCE) / len(codes)
    for solver in _solvers(scaled.shape[1] * (codes.max() + 1)):
        for dtype in ("float32", "float64"):  # the second only if the first stalls short of it
            spent_s = _seconds_to(target, solver, scaled.astype(dtype), codes, best_s)
            best_s, best = min((best_s, best), (spent_s, f"`{solver}`, {dtype}"))
            if spent_s < np.inf:
                break
    note = best if len(codes) == len(rows) else f"{best}, scaled from {len(codes):,} tiles"
    return Comparison(best_s * len(rows) / len(codes), ecotone_s, note)


def time_saga(features: np.ndarray, labels: np.ndarray) -> tuple[float, str]:
    """The paper's solver with scikit-learn's defaults: scaled seconds, and how close it came."""
    scaled, codes, optimum = _sample(features, labels, SAGA_VALUES)
    model = LogisticRegression(solver="saga", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        spent_s, _ = timed(lambda: model.fit(scaled.astype(np.float32), codes))
    excess = _objective(model, scaled, codes) / optimum - 1
    note = f"`saga`, {model.n_iter_[0]} epochs, scaled from {len(codes):,} tiles"
    return spent_s * np.sum(labels >= 0) / len(
        codes
    ), f"{note}; ends {excess:.0%} above the optimum"


def _sample(
    features: np.ndarray, labels: np.ndarray, values: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Standardised tiles, their class numbers, and the optimum that Ecotone finds on them."""
    rows = np.flatnonzero(labels >= 0)
    count = values // (features.shape[1] * len(np.unique(labels[rows])))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:count])
    scaled = StandardScaler().fit_transform(features[rows].astype(np.float64))
    codes = np.unique(labels[rows], return_inverse=True)[1]
    return scaled, codes, _objective(SoftmaxProbe().fit(scaled, codes), scaled, codes)


def _objective(model: Any, scaled: np.ndarray, codes: np.ndarray) -> float:
    logits = scaled @ model.coef_.T + model.intercept_
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    loss = logsumexp(logits, axis=1) - logits[np.arange(len(codes)), codes]
    return float(loss.sum() + np.square(model.coef_).sum() / 2)


def _solvers(unknowns: int) -> list[str]:
    """The likeliest winner first, so that the others can be cut short."""
    dense = ["newton-cholesky"] if unknowns < 7000 else []  # beyond, its Hessian takes gigabytes
    return [*dense, "lbfgs", "newton-cg"]


def _seconds_to(
    target: float, solver: str, scaled: np.ndarray, codes: np.ndarray, limit_s: float
) -> float:
    """When the solver's own mean objective reaches `target`, or passes the limit; else infinite."""
    original, arrived_s = LinearModelLoss.loss_gradient, np.inf

    def watched(*arguments: Any, **options: Any) -> Any:
        nonlocal arrived_s
        loss, gradient = original(*arguments, **options)
        spent_s = time.perf_counter() - start
        if loss <= target or spent_s > limit_s:
            arrived_s = spent_s
            raise Stop
        return loss, gradient

    model = LogisticRegression(solver=solver, tol=1e-12, max_iter=100_000)
    watching = patch.object(LinearModelLoss, "loss_gradient", watched)
    with watching, suppress(Stop), warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        model.fit(scaled, codes)
    return arrived_s
