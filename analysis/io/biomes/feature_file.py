"""A matrix of embeddings that grows on disk, so that it need never fit in memory."""

from pathlib import Path

import numpy as np

from analysis.errors import InputError

MOST_TILES = 20_000_000
CHUNK_VALUES = 2**23


class FeatureFile:
    """Rows of float32. `name` is the input's, for messages."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.rows = self.width = 0
        self._first_row: np.ndarray | None = None
        self._varies = False
        self._ever_known: np.ndarray | None = None
        path.write_bytes(b"")

    def append(self, features: np.ndarray, file: str) -> np.ndarray:
        """Add those of the (n, width) rows of `file` that are complete, and say which they are."""
        known = ~np.isnan(features)
        if not known.any():
            return np.zeros(len(features), dtype=bool)
        if self._ever_known is None:
            self.width, self._ever_known = features.shape[1], known.any(axis=0)
        if features.shape[1] != self.width:
            raise InputError(
                f"{file}: its embeddings have {features.shape[1]} values, but those before it "
                f"have {self.width}; they cannot come from one model."
            )
        self._ever_known |= known.any(axis=0)
        complete = known.all(axis=1)
        if self.width >= 32:  # no model gives all zeros: that is how exports fill gaps
            complete &= features.any(axis=1)
        features = features if complete.all() else features[complete]
        if len(features) and not self._varies:
            self._first_row = features[0].copy() if self._first_row is None else self._first_row
            self._varies = bool((features != self._first_row).any())
        self.rows += len(features)
        if self.rows > MOST_TILES:
            raise InputError(f"{self.name}: it has more than the limit of {MOST_TILES:,} tiles.")
        with self.path.open("ab") as stream:
            stream.write(np.ascontiguousarray(features, np.float32).data)
        return complete

    def check(self) -> None:
        """Refuse a matrix from which nothing can be learnt."""
        if self._ever_known is not None and not self._ever_known.all():
            number = self._ever_known.argmin() + 1
            raise InputError(
                f"{self.name}: feature {number} of {self.width} has no value anywhere."
            )
        if not self.rows:
            raise InputError(f"{self.name}: no tile has both a place and a complete embedding.")
        if not self._varies:
            raise InputError(f"{self.name}: every feature is constant, the same in all tiles.")

    def keep(self, kept: np.ndarray) -> None:
        """Remove the rows where `kept` is false."""
        step, written = max(1, CHUNK_VALUES // self.width), 0
        with self.path.open("r+b") as stream:
            for start in range(0, self.rows, step):
                stream.seek(start * self.width * 4)
                chunk = np.frombuffer(stream.read(step * self.width * 4), np.float32)
                stream.seek(written)
                written += stream.write(chunk.reshape(-1, self.width)[kept[start : start + step]])
            stream.truncate(written)
        self.rows = int(kept.sum())

    def mapped(self) -> np.memmap:
        """The (rows, width) matrix."""
        return np.memmap(self.path, np.float32, "r+", shape=(self.rows, self.width))
