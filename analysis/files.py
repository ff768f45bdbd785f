"""Writing files so that none is ever seen half-written, or written by two at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from analysis import progress


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file against other threads and processes. The wait for it can be cancelled."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.25)
        except Timeout:
            progress.check()
    try:
        yield
    finally:
        lock.release()
