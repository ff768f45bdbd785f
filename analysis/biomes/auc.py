"""The area under the ROC curve, for thousands of species at once."""

import numpy as np
from numpy.typing import ArrayLike


def species_auc(presence: ArrayLike, scores: ArrayLike) -> np.ndarray:
    """The chance that a presence outscores an absence, a tie counting one half.

    Parameters
    ----------
    presence : (plots, species) of 0 and 1.
    scores : (plots, species). Pass logits: probabilities saturate, which makes false ties.

    Returns
    -------
    (species,) AUCs, NaN for a species without both presences and absences, or with a NaN score.

    Examples
    --------
    >>> species_auc([[0], [0], [1], [1]], [[0.1], [0.5], [0.5], [0.9]])
    array([0.875])
    """
    presence, scores = as_presence(presence), np.asarray(scores)
    if presence.shape != scores.shape:
        raise ValueError(f"presence is {presence.shape}, but scores are {scores.shape}.")
    plot_count, species_count = presence.shape
    plot, species = np.divmod(np.flatnonzero(presence), species_count)
    ordered = np.array(scores.T, order="C")
    ordered.sort(axis=1)

    # Mann–Whitney: only presences need a rank, and they are few.
    own = scores[plot, species]
    below = _count_in_rows(ordered, species, own, np.less)
    up_to = _count_in_rows(ordered, species, own, np.less_equal)
    rank_sums = np.bincount(species, (below + up_to + 1) / 2, species_count)
    present = np.bincount(species, minlength=species_count)
    pairs = present * (plot_count - present)
    defined = (pairs > 0) & ~np.isnan(ordered[:, -1:]).any(axis=1)
    return np.where(defined, rank_sums - present * (present + 1) / 2, np.nan) / pairs.clip(min=1)


def as_presence(presence: ArrayLike) -> np.ndarray:
    """A checked (plots, species) bool matrix."""
    presence = np.asarray(presence)
    if presence.ndim != 2:
        raise ValueError(f"presence must be plots × species, not of shape {presence.shape}.")
    if presence.dtype != bool and not ((presence == 0) | (presence == 1)).all():
        raise ValueError("presence must hold only 0 and 1.")
    return presence.astype(bool, copy=False)


def evaluable(presence: np.ndarray) -> np.ndarray:
    """(species,) whether each has both presences and absences."""
    return np.logical_and(presence.any(axis=0), ~presence.all(axis=0))


def _count_in_rows(
    ordered: np.ndarray, rows: np.ndarray, values: np.ndarray, compare: np.ufunc
) -> np.ndarray:
    """`searchsorted` of each value in its own row."""
    flat, remaining = ordered.ravel(), ordered.shape[1]
    start = rows * remaining
    position = start.copy()
    while remaining > 1:
        half = remaining // 2
        position += half * compare(flat[position + half - 1], values)
        remaining -= half
    return position - start + compare(flat[position], values)
