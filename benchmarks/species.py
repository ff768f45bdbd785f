"""One fold of the species evaluation against a scikit-learn loop on every core."""

import os
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from analysis import species_auc
from analysis.biomes.settings import ScoringSettings
from analysis.biomes.tuning import Fold, Split
from analysis.device import choose_device
from benchmarks.timing import Comparison, timed

C_GRID = ScoringSettings().c_grid
# The loosest that keeps a rare species' AUC; scikit-learn's default of 1e-4 stops far too early.
TOLERANCE = 1e-7
SAMPLE_VALUES = 60_000_000


def compare_species(
    features: np.ndarray, presence: np.ndarray, held_out: np.ndarray, device: str
) -> Comparison:
    """Tune C, refit and score. Both sides use the same splits and skip the same species."""

    def evaluate() -> tuple[Fold, float, np.ndarray]:
        fold = Fold(presence, held_out, 0.2, np.random.default_rng(0), choose_device(device))
        fit = fold.fit(features, C_GRID)
        return fold, fit.c, species_auc(fold.outer.scored_presence, fit.scores)

    ecotone_s, (fold, c, aucs) = timed(evaluate)
    cores = os.cpu_count() or 1
    count = max(3 * cores, min(24 * cores, SAMPLE_VALUES // features.size))
    with Parallel(cores) as pool:
        solver = _fastest_solver(pool, features, fold.inner, cores)
        tuning_s, _, _ = _loop(pool, solver, features, fold.inner, C_GRID, count)
        refit_s, sample, expected = _loop(pool, solver, features, fold.outer, [c], count)
    gap = np.abs(expected - aucs[sample]).max()
    note = f"`{solver}`, scaled from {len(sample)} species; AUCs differ by {gap:.0e} at most"
    return Comparison(tuning_s + refit_s, ecotone_s, note)


def _fastest_solver(pool: Parallel, features: np.ndarray, split: Split, count: int) -> str:
    _loop(pool, "lbfgs", features[:, :1], split, [1], count)  # starts the workers
    solvers = ["newton-cholesky", "newton-cg", "lbfgs"]
    return min(solvers, key=lambda solver: _loop(pool, solver, features, split, C_GRID, count)[0])


def _loop(
    pool: Parallel, solver: str, features: np.ndarray, split: Split, c_path: list, count: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Seconds scaled to all species, a sample that spans their prevalence, and its last AUCs."""
    order = split.training_presence.sum(axis=0).argsort()
    count = min(count, len(order))
    sample = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]
    training, scored = features[split.training], features[split.scored]

    def fit(found: np.ndarray, truth: np.ndarray) -> float:
        model = LogisticRegression(solver=solver, tol=TOLERANCE, max_iter=10_000, warm_start=True)
        for c in c_path:
            with warnings.catch_warnings(action="ignore"):
                model.set_params(C=c).fit(training, found)
            auc = roc_auc_score(truth, model.decision_function(scored))
        return auc

    # Each fit is timed in its worker, as if the cores were always busy and data moved for free.
    columns = zip(split.training_presence.T[sample], split.scored_presence.T[sample], strict=True)
    results = np.array(pool(delayed(timed)(lambda pair=pair: fit(*pair)) for pair in columns))
    return results[:, 0].mean() * len(order) / pool.n_jobs, sample, results[:, 1]
