"""Arrays that grow on disk and are walked in chunks, so that their length costs no memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

CHUNK_ROWS = 65_536


def chunks(length: int, rows: int | None = None) -> Iterator[slice]:
    """Consecutive slices that cover `length` rows."""
    rows = rows or CHUNK_ROWS
    return (slice(start, min(start + rows, length)) for start in range(0, length, rows))


class ArrayFile:
    """A file to append rows to. It starts empty, whatever an interrupted run left there."""

    def __init__(self, path: Path, dtype: DTypeLike) -> None:
        self.path, self.dtype = path, np.dtype(dtype)
        self.shape: tuple[int, ...] = (0,)
        path.write_bytes(b"")

    def append(self, values: ArrayLike) -> None:
        values = np.asarray(values, self.dtype)
        self.shape = (self.shape[0] + len(values), *values.shape[1:])
        with self.path.open("ab") as stream:
            values.tofile(stream)

    def mapped(self) -> np.ndarray:
        """All the rows so far. A stage may return this."""
        if not self.shape[0]:
            return np.empty(self.shape, self.dtype)
        return np.memmap(self.path, self.dtype, "r+", shape=self.shape)
