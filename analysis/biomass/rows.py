"""Sets of samples as rising row numbers, kept on disk and worked on a chunk at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from analysis.io import disk_arrays

Rows = np.ndarray | range
PerRow = Callable[[np.ndarray], np.ndarray]
"""Gives one value for each of some row numbers."""


def in_chunks(rows: Rows, size: int | None = None) -> Iterator[np.ndarray]:
    """`rows`, in order, as arrays in memory."""
    for chunk in disk_arrays.chunks(len(rows), size):
        part = rows[chunk]
        yield np.arange(part.start, part.stop) if isinstance(part, range) else np.array(part)


def select(rows: Rows, keep: PerRow, folder: Path) -> np.ndarray:
    """The rows to `keep`. A long result lies in a nameless file in `folder`."""
    with TemporaryFile(dir=folder) as stream:
        for part in in_chunks(rows):
            stream.write(part[keep(part)].astype(np.int64).tobytes())
        is_short = stream.tell() <= 8 * disk_arrays.CHUNK_ROWS
        stream.seek(0)
        return np.fromfile(stream, np.int64) if is_short else np.memmap(stream, np.int64, "r")


def count(rows: Rows, key: PerRow) -> tuple[np.ndarray, np.ndarray]:
    """The distinct integer keys of `rows`, sorted, and how often each occurs."""
    keys, counts = np.empty(0, np.int64), np.empty(0, np.int64)
    for part in in_chunks(rows):
        new_keys, new_counts = np.unique(key(part), return_counts=True)
        keys, positions = np.unique(np.append(keys, new_keys), return_inverse=True)
        counts = np.bincount(positions, np.append(counts, new_counts)).astype(np.int64)
    return keys, counts


def draw(
    rows: Rows,
    stratum: PerRow,
    quotas: Callable[[np.ndarray, np.ndarray], np.ndarray],
    seed: int,
    folder: Path,
) -> np.ndarray:
    """A random subset with exactly `quotas(strata, counts)` rows of each stratum."""
    random = np.random.default_rng(seed)
    strata, left = count(rows, stratum)
    wanted = np.array(quotas(strata, left), np.int64)

    def keep(part: np.ndarray) -> np.ndarray:
        owner = np.searchsorted(strata, stratum(part))
        present, here = np.unique(owner, return_counts=True)
        taken = random.hypergeometric(wanted[present], (left - wanted)[present], here)
        wanted[present] -= taken
        left[present] -= here
        order = np.lexsort((random.random(len(part)), owner))
        rank = np.arange(len(part)) - np.repeat(np.cumsum(here) - here, here)
        return (rank < np.repeat(taken, here))[np.argsort(order)]

    return select(rows, keep, folder)


def draw_at_most(rows: np.ndarray, size: int, seed: int, folder: Path) -> np.ndarray:
    """A random subset of `size` rows, or all of them."""
    if len(rows) <= size:
        return rows
    return draw(rows, np.zeros_like, lambda strata, counts: np.array([size]), seed, folder)
