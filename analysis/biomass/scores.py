"""Scores and residual summaries of any number of predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.biomass.results import ALL_REGIONS, Benchmark
from analysis.io.biomass.predictions import Predictions

METRICS = ["features", "head", "protocol", "region", "n", "rmse", "mae", "me", "r", "r2"]
AGB_BIN_MG_HA, LAST_BIN_MG_HA = 50, 500
PERCENTILES = (10, 25, 50, 75, 90)


class Tally:
    """Running sums that give the scores of `analysis.metrics.regression_scores`, by region."""

    def __init__(self, regions: Sequence[str]) -> None:
        self._regions = regions
        self._sums = np.zeros((len(regions) + 1, 7))

    def add(self, observed: np.ndarray, predicted: np.ndarray, region: np.ndarray) -> None:
        """`region` holds positions in `regions`; −1 counts towards the total alone."""
        observed, predicted = observed.astype(float), predicted.astype(float)
        error = predicted - observed
        terms = None, observed, predicted, observed**2, predicted**2, error**2, np.abs(error)
        for index, term in enumerate(terms):
            self._sums[:, index] += np.bincount(region + 1, term, len(self._sums))

    def metrics(self, features: str, head: str, protocol: str) -> pd.DataFrame:
        """A row for all regions together, then one for each."""
        regions = sorted(zip(self._regions, self._sums[1:], strict=True))
        rows = [
            (features, head, protocol, region, *_scores(*sums))
            for region, sums in [(ALL_REGIONS, self._sums.sum(axis=0)), *regions]
            if sums[0]
        ]
        return pd.DataFrame(rows, columns=METRICS)


def _scores(count: float, *sums: float) -> tuple[float, ...]:
    observed, predicted, observed_2, predicted_2, squared_error, absolute = np.divide(sums, count)

    def variance(mean: float, mean_square: float) -> float:
        return spread if (spread := mean_square - mean**2) > 1e-12 * mean_square else np.nan

    spreads = variance(observed, observed_2), variance(predicted, predicted_2)
    covariance = (sum(spreads) + (predicted - observed) ** 2 - squared_error) / 2
    r = covariance / np.sqrt(spreads[0] * spreads[1])
    r2 = 1 - squared_error / spreads[0]
    return int(count), squared_error**0.5, absolute, predicted - observed, r, r2


def agb_bins(agb: np.ndarray | pd.Series) -> pd.Categorical:
    """The named bin of each value: "0–50", "50–100" and so on to "≥ 500"."""
    starts = range(0, LAST_BIN_MG_HA + 1, AGB_BIN_MG_HA)
    names = [f"{start}–{start + AGB_BIN_MG_HA}" for start in starts[:-1]] + [f"≥ {starts[-1]}"]
    return pd.cut(np.asarray(agb), [*starts, np.inf], right=False, labels=names)


def summarise_residuals(predictions: pd.DataFrame) -> pd.DataFrame:
    """See `Benchmark.residuals`. The bins are of observed biomass."""
    groups = {
        "agb": agb_bins(predictions["observed"]),
        "region": predictions["region"],
        "land_cover": predictions["land_cover"],
    }
    residuals = (predictions["predicted"] - predictions["observed"]).astype(float)
    rows = [
        (
            by,
            group,
            len(part),
            part.mean(),
            (part**2).mean() ** 0.5,
            *np.percentile(part, PERCENTILES),
        )
        for by, labels in groups.items()
        for group, part in residuals.groupby(labels, observed=True)
    ]
    columns = ["by", "group", "n", "me", "rmse", *(f"p{share}" for share in PERCENTILES)]
    return pd.DataFrame(rows, columns=columns)


def score_ready_made(pairs: Predictions, features: str, head: str, credit: str) -> Benchmark:
    """Score predictions that were made elsewhere, as they are."""
    frame = pairs.frame
    region, names = pd.factorize(frame["region"])
    tally = Tally(names.tolist())
    tally.add(frame["observed"].to_numpy(), frame["predicted"].to_numpy(), region)
    metrics = tally.metrics(features, head, "given_split").assign(credit=credit)
    curves = pd.DataFrame(columns=["epoch", "training_rmse", "validation_rmse", "chosen", "fold"])
    return Benchmark(
        features, head, metrics, frame, summarise_residuals(frame), curves, credit=credit
    )
