"""Fitting a head to one split. Nothing outside the split is read, not even for normalisation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomass.encoders.stored import EncodedSamples
from analysis.biomass.features import COORDINATES, STACK_LAYERS
from analysis.biomass.heads.table import (
    HeadSettings,
    NetworkSettings,
    RidgeSettings,
    UperNetSettings,
)
from analysis.biomass.model import Description, Model, Provenance
from analysis.biomass.protocols import Split
from analysis.biomass.rows import in_chunks
from analysis.biomass.samples import Samples

# Ridge penalties per sample, on standardised channels.
PENALTIES = 10.0 ** np.arange(-7, 2.1, 0.5)
CURVE_TYPES = {"epoch": int, "training_rmse": float, "validation_rmse": float, "chosen": bool}
VECTORS_PER_READ = 16_384


@dataclass(frozen=True)
class Fit:
    """A model, and its learning curve: `epoch, training_rmse, validation_rmse, chosen`."""

    model: Model
    curve: pd.DataFrame


def fit_head(
    samples: Samples,
    split: Split,
    head: str,
    settings: HeadSettings,
    checkpoints: Path,
    device: str = "auto",
    report: Callable[[float], None] = progress.report,
) -> Fit:
    """Fit `head`. A network that finds its `checkpoints` in that folder goes on from there."""
    description = describe(samples, split.pool, head, settings)
    epochs: list[tuple[float, float]] = []
    if isinstance(settings, RidgeSettings):
        model = fit_ridge(samples, split, description)
    else:
        from analysis.biomass.network_training import train_network

        assert isinstance(settings, NetworkSettings)
        model, epochs = train_network(
            samples, split, description, settings, checkpoints, device, report
        )
    curve = pd.DataFrame(epochs, columns=["training_rmse", "validation_rmse"])
    curve.insert(0, "epoch", curve.index + 1)
    curve["chosen"] = curve["validation_rmse"][::-1].rank(method="first") == 1
    return Fit(model, curve.astype(CURVE_TYPES))


def describe(samples: Samples, pool: np.ndarray, head: str, settings: HeadSettings) -> Description:
    """The head's shape, with the normalisation and the provenance of the pool's samples."""
    footprints, channels = samples.footprints, samples.stack.channels
    origin = _columns(samples, pool[:1])[0]  # sums of squares about it lose no digits
    sums, squares = np.zeros((2, len(origin)))
    low, high, regions, years = [180.0, 90.0], [-180.0, -90.0], set(), set()
    for rows in _reads(pool):
        values = _columns(samples, rows) - origin
        sums += values.sum(axis=0)
        squares += np.square(values).sum(axis=0)
        places = np.array([footprints.lon[rows], footprints.lat[rows]])
        low = np.minimum(low, places.min(axis=1)).tolist()
        high = np.maximum(high, places.max(axis=1)).tolist()
        regions |= set(np.unique(footprints.region[rows]).tolist())
        years |= set(np.unique(footprints.year[rows]).tolist())
    total = len(pool)
    mean = origin + sums / total
    scale = np.sqrt(np.maximum(squares / total - (sums / total) ** 2, 0))
    scale[scale <= 1e-6 * np.abs(mean) + 1e-12] = 1
    if samples.stack.name in STACK_LAYERS:
        # These are of order 1 already. Scaled up, a rare class or a place outside a small study
        # would become an extreme input.
        natural = [name in COORDINATES or name.startswith("land cover ") for name in channels]
        scale[:-1][natural] = 1
    trained_on = Provenance(
        ", ".join(Path(pattern).name for pattern in footprints.name.split(", ")),
        total,
        (low[0], low[1], high[0], high[1]),
        tuple(sorted(footprints.regions[region] for region in regions - {-1})),
        tuple(sorted(years - {0})),
    )
    return Description(
        head,
        samples.stack,
        tuple(mean[:-1].tolist()),
        tuple(scale[:-1].tolist()),
        float(mean[-1]),
        float(scale[-1]),
        pixel_m=samples.inputs.pixel_m,
        trained_on=trained_on,
        encoder=samples.encoded.record if isinstance(samples, EncodedSamples) else None,
        step=settings.map_step_pixels if isinstance(settings, UperNetSettings) else 1,
        **settings.model_dump(include={"members", "width", "blocks"}),
    )


def fit_ridge(samples: Samples, split: Split, description: Description) -> Model:
    """The linear probe in closed form, from sums of products.

    The penalty that does best on the validation samples is used to fit the whole pool.
    """
    training, validation, pool = (
        _products(samples, rows, description)
        for rows in (split.training, split.validation, split.pool)
    )
    residuals = np.vstack([_solve(training), -np.ones(len(PENALTIES))])
    best = np.einsum("ip,ij,jp->p", residuals, validation, residuals, optimize=True).argmin()
    solution = _solve(pool)[:, best].astype(np.float32)
    weights = {"output.weight": solution[None, 1:].copy(), "output.bias": solution[:1].copy()}
    return Model(description, weights)


def _products(samples: Samples, rows: np.ndarray, description: Description) -> np.ndarray:
    """XᵀX for the columns 1, the standardised channels and the standardised biomass."""
    mean = np.array([*description.mean, description.agb_mean])
    scale = np.array([*description.scale, description.agb_scale])
    products = np.zeros((len(mean) + 1,) * 2)
    for part in _reads(rows):
        values = np.column_stack([np.ones(len(part)), (_columns(samples, part) - mean) / scale])
        products += values.T @ values
    return products


def _solve(products: np.ndarray) -> np.ndarray:
    """(1 + channels, penalties): the intercept, which is not penalised, and the weights."""
    mean = products[0, 1:] / products[0, 0]
    covariance = products[1:, 1:] / products[0, 0] - np.outer(mean, mean)
    variances, axes = np.linalg.eigh(covariance[:-1, :-1])
    weights = axes @ ((axes.T @ covariance[:-1, -1:]) / (variances[:, None] + PENALTIES))
    return np.vstack([mean[-1] - mean[:-1] @ weights, weights])


def _reads(rows: np.ndarray) -> Iterator[np.ndarray]:
    for part in in_chunks(rows, VECTORS_PER_READ):
        progress.check()
        yield part


def _columns(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """(rows, channels + 1) float64, with the biomass last."""
    return np.hstack([samples.centres(rows), samples.footprints.agb[rows, None]], dtype=np.float64)
