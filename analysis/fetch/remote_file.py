"""A remote file that pyarrow and GDAL can read, so that they find its parts and decode them."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import rasterio
from rasterio.errors import RasterioError

from analysis.errors import InputError
from analysis.fetch.remote import Piece, Remote

Reader = Callable[[int, int], bytes | bytearray]
"""Gives a number of bytes from an offset in a piece."""


class RemoteFile:
    """Keeps what was read of it, and downloads at least `read_ahead_bytes` of anything else."""

    def __init__(self, remote: Remote, read_ahead_bytes: int = 0) -> None:
        self.remote, self.read_ahead_bytes = remote, read_ahead_bytes
        self._held: list[tuple[Piece, Reader]] = []

    def read(self, start: int, size: int) -> bytes:
        stop, parts = min(start + size, self.remote.size_bytes), []
        while start < stop:
            known = (held for held in self._held if held[0].start <= start < held[0].stop)
            piece, read = next(known, None) or self._download(start, stop)
            parts.append(read(start - piece.start, min(stop, piece.stop) - start))
            start = piece.stop
        return b"".join(parts)

    def _download(self, start: int, stop: int) -> tuple[Piece, Reader]:
        (piece,) = self.remote.pieces([(start, max(stop, start + self.read_ahead_bytes))])
        content = bytearray()
        piece.copy(content.extend)
        self._held.append((piece, lambda offset, size: content[offset : offset + size]))
        return self._held[-1]

    def holding(self, part: Path, pieces: Sequence[Piece]) -> "RemoteFile":
        """A copy that reads its share of `pieces` from `part`, where all lie end to end."""

        def read(start: int, offset: int, size: int) -> bytes:
            with part.open("rb") as stream:
                stream.seek(start + offset)
                return stream.read(size)

        file = RemoteFile(self.remote, self.read_ahead_bytes)
        file._held = self._held + [
            (piece, partial(read, start))
            for piece, start in zip(pieces, accumulate(map(len, pieces), initial=0), strict=False)
            if piece.remote == self.remote
        ]
        return file

    @contextmanager
    def as_parquet(self) -> Iterator[pq.ParquetFile]:
        with self.naming_damage(pa.ArrowException, OSError, KeyError):
            yield pq.ParquetFile(Stream(self), buffer_size=2**23, pre_buffer=False)

    @contextmanager
    def as_raster(self, **options: int) -> Iterator[rasterio.DatasetReader]:
        failures: list[BaseException] = []

        def opener(name: str, mode: str = "rb") -> Stream:
            if name != "remote.tif":  # GDAL looks for side files
                raise FileNotFoundError(name)
            return Stream(self, failures)

        try:
            with (
                self.naming_damage(RasterioError),
                rasterio.open("remote.tif", driver="GTiff", opener=opener, **options) as dataset,
            ):
                yield dataset
        finally:
            if failures:
                raise failures[0]

    @contextmanager
    def naming_damage(self, *errors: type[Exception]) -> Iterator[None]:
        """Turn a decoder's errors into a message."""
        try:
            yield
        except errors as error:
            if isinstance(error, InputError) or getattr(error, "errno", None):  # a full disk, say
                raise
            cause = "is damaged, or not laid out as its publisher documents"
            raise InputError(f"{self.remote.address} {cause}.") from error


class Stream(io.RawIOBase):
    """A position in a `RemoteFile`. GDAL loses exceptions, so they can be put in `failures`."""

    def __init__(self, file: RemoteFile, failures: list[BaseException] | None = None) -> None:
        self.file, self.failures, self.position = file, failures, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def read(self, size: int = -1) -> bytes:
        if self.failures:
            return b""
        try:
            content = self.file.read(self.position, self._size if size < 0 else size)
        except BaseException as error:
            if self.failures is None:
                raise
            self.failures.append(error)
            return b""
        self.position += len(content)
        return content

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self._size)[whence]
        return self.position

    @property
    def _size(self) -> int:
        return self.file.remote.size_bytes
