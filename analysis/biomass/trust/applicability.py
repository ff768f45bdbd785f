"""The area of applicability of Meyer and Pebesma (2021): where inputs resemble the training data.

Vectors are (n, channels), as `Description.standardise` gives them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis import progress

DISTANCES_AT_ONCE = {"cpu": 2**19, "cuda": 2**27}
LEAST_VARYING = 1e-6


@dataclass(frozen=True)
class Applicability:
    """The training samples in a space where distance is what matters to the model.

    Attributes
    ----------
    centre, factors : (channels,); a vector's place in that space is (vector − centre) × factors.
        The unit is the mean distance between two training samples.
    reference : (samples, channels), the training samples' places.
    threshold : a dissimilarity above it is outside the area of applicability.
    """

    centre: np.ndarray
    factors: np.ndarray
    reference: np.ndarray
    threshold: float

    def dissimilarity(self, vectors: np.ndarray, device: str = "auto") -> np.ndarray:
        """(n,) the dissimilarity index: the distance to the nearest training sample."""
        return nearest_distance((vectors - self.centre) * self.factors, self.reference, device)


def fit_applicability(
    vectors: np.ndarray, importance: np.ndarray, folds: np.ndarray, device: str = "auto"
) -> Applicability:
    """`importance` weighs the standardised channels. `folds` (n,) must hold two or more.

    The threshold is CAST's: of each sample's dissimilarity to the other folds, the upper quartile
    plus 1.5 interquartile ranges, but no more than the largest.
    """
    from scipy.spatial.distance import pdist

    centre, deviation = vectors.mean(axis=0, dtype=float), vectors.std(axis=0, dtype=float)
    varies = deviation > LEAST_VARYING
    weights = importance if importance[varies].any() else 1  # a constant model prefers none
    factors = varies * weights / np.maximum(deviation, LEAST_VARYING)
    factors /= pdist((vectors - centre) * factors).mean() or 1
    reference = ((vectors - centre) * factors).astype(np.float32)
    across = np.concatenate(
        [
            nearest_distance(reference[folds == fold], reference[folds != fold], device)
            for fold in np.unique(folds)
        ]
    )
    lower, upper = np.percentile(across, [25, 75])
    threshold = float(min(upper + 1.5 * (upper - lower), across.max()))
    # What never varied in training has no importance to measure. A step of 1 in it, as for a
    # land cover that no sample had, is outside.
    factors[~varies] = 2 * threshold or 1
    return Applicability(
        centre.astype(np.float32), factors.astype(np.float32), reference, threshold
    )


def nearest_distance(places: np.ndarray, reference: np.ndarray, device: str) -> np.ndarray:
    """(n,) float32, each place's Euclidean distance to the nearest of `reference`."""
    import torch

    from analysis.device import choose_device, on_cores

    chosen = choose_device(device)
    known = torch.tensor(reference, dtype=torch.float32, device=chosen)
    # |p − r|² less |p|², which is the same for every r, is one product with a column of ones.
    terms = torch.cat([-2 * known, known.square().sum(dim=1, keepdim=True)], dim=1).T.contiguous()

    def nearest(part: torch.Tensor) -> torch.Tensor:
        least = (torch.nn.functional.pad(part, (0, 1), value=1) @ terms).amin(dim=1)
        return (least + part.square().sum(dim=1)).clamp_min(0).sqrt()

    rows = max(1, DISTANCES_AT_ONCE[chosen.type] // len(known))
    parts = torch.tensor(places, dtype=torch.float32, device=chosen).split(rows)
    return torch.cat(on_cores(nearest, parts, chosen)).cpu().numpy()


def channel_importance(
    predict: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray, seed: int = 0
) -> np.ndarray:
    """(channels,) the RMS change in the prediction when samples swap one channel.

    `inputs` is (n, ..., channels). For a linear model this is in proportion to the sizes of the
    standardised coefficients.
    """
    inputs = np.random.default_rng(seed).permutation(inputs)
    before, importance = predict(inputs), np.empty(inputs.shape[-1])
    for channel in progress.track(range(len(importance))):
        kept = inputs[..., channel].copy()
        inputs[..., channel] = np.roll(kept, 1, axis=0)
        importance[channel] = np.sqrt(np.mean((predict(inputs) - before) ** 2))
        inputs[..., channel] = kept
    return importance
