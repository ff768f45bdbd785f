"""Vectors and imagery as colours."""

import numpy as np


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """(n, width) -> (width, 3): the leading components, which repeat if there are fewer."""
    from scipy.linalg import eigh

    width = centred.shape[1]
    leading = eigh(centred.T @ centred, subset_by_index=(max(width - 3, 0), width - 1))[1]
    axes = leading[:, ::-1][:, np.arange(3) % width]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(3)])  # the same on any machine


def score_colours(scores: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """(n, 3) -> uint8: each component stretched over the middle 96% of its `sample`."""
    return _bytes(_shares(scores, *np.percentile(sample, [2, 98], axis=0)))


def principal_colours(vectors: np.ndarray) -> np.ndarray:
    """(n, width) -> (n, 3) uint8. Like colours mean like vectors; hues mean nothing."""
    centred = vectors - vectors.mean(axis=0)
    scores = centred @ principal_axes(centred)
    return score_colours(scores, scores)


def true_colours(rgb: np.ndarray, gamma: float = 1) -> np.ndarray:
    """(..., 3) -> uint8. One stretch for the three bands keeps their balance. Nodata is white."""
    shares = _shares(rgb, *np.nanpercentile(rgb, [1, 99]))
    return _bytes(np.nan_to_num(shares, nan=1) ** gamma)


def _shares(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.clip((values - low) / np.maximum(high - low, 1e-12), 0, 1)


def _bytes(shares: np.ndarray) -> np.ndarray:
    return np.round(255 * shares).astype(np.uint8)
