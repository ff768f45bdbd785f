"""How far a model can be trusted: its area of applicability and its prediction intervals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.biomass.experiments import Experiment
from analysis.biomass.model import Model
from analysis.biomass.results import Benchmark
from analysis.biomass.rows import draw_at_most
from analysis.biomass.training import Fit
from analysis.biomass.trust.applicability import (
    Applicability,
    channel_importance,
    fit_applicability,
)
from analysis.biomass.trust.intervals import Calibration, calibrate

IMPORTANCE_VECTORS, IMPORTANCE_PATCHES, IMPORTANCE_ENCODED_PATCHES = 2000, 64, 16


@dataclass(frozen=True)
class Trust:
    """What a map of one model needs in order to show its limits.

    Attributes
    ----------
    calibration : None if too few samples were held out.
    """

    applicability: Applicability
    calibration: Calibration | None


def assess_model(
    setup: dict[str, Any],
    fit: Fit,
    without_folds: list[int],
    benchmark: Benchmark,
    most_samples: int,
    folder: Path,
    device: str,
) -> Trust:
    """`fit` is to all but `without_folds`; `benchmark` holds its head's test errors."""
    experiment = Experiment(**setup, folder=folder, device=device)
    model, blocks, splits = fit.model, experiment.blocks, experiment.splits
    pool = experiment.protocols.pool(without_folds)
    rows = np.array(draw_at_most(pool, most_samples, splits.seed, folder))
    folds = blocks.fold[blocks.of(rows)]
    if len(np.unique(folds)) < 2:  # a given split, or one of two folds: deal the blocks anew
        folds = np.unique(blocks.of(rows), return_inverse=True)[1] % splits.folds
    vectors = model.description.standardise(experiment.samples.centres(rows))
    applicability = fit_applicability(vectors, _importance(experiment, model, rows), folds, device)
    return Trust(applicability, calibrate_by_block(benchmark.predictions, blocks.degrees))


def calibrate_by_block(held_out: pd.DataFrame, degrees: float) -> Calibration | None:
    """`calibrate` on `lon, lat, observed, predicted`, in blocks of that many degrees."""
    cells = [(held_out["lon"] + 180) // degrees, (held_out["lat"] + 90) // degrees]
    pairs = held_out[["observed", "predicted"]].to_numpy(float)
    return calibrate(pairs[:, 0], pairs[:, 1], held_out.groupby(cells).ngroup().to_numpy())


def _importance(experiment: Experiment, model: Model, rows: np.ndarray) -> np.ndarray:
    from analysis.biomass.predictor import predictor_for
    from analysis.device import choose_device

    description, samples = model.description, experiment.samples
    predictor = predictor_for(model, choose_device(experiment.device))
    most = IMPORTANCE_PATCHES if description.radius else IMPORTANCE_VECTORS
    most = IMPORTANCE_ENCODED_PATCHES if description.encoder else most
    some = draw_at_most(rows, most, experiment.splits.seed, experiment.folder)
    inputs = samples.patches(some) if description.radius else samples.centres(some)
    return channel_importance(predictor.at_centres, description.standardise(inputs))
