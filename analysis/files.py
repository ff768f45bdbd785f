"""Writing files so that none is ever seen half-written, or written by two at once."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, Timeout

from analysis import progress

SCRATCH = ".ecotone-writing-"
SPARE_BYTES = 2**16


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds."""
    with scratch_folder(path.parent) as scratch:
        with refusing_full_disk(path.parent):
            yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that goes with the block or, if this process is killed, with the next."""
    sweep_scratch(parent)
    folder = parent / f"{SCRATCH}{secrets.token_hex(8)}"
    try:
        with locked(folder.with_suffix(".lock")):
            folder.mkdir()
            yield folder
    finally:
        _discard(folder)


@contextmanager
def refusing_full_disk(folder: Path) -> Iterator[None]:
    """Fail if the block has filled the disk: GDAL can cut a file short and report nothing."""
    full = OSError(f"The disk of {folder} is full: make room, and run again.")
    try:
        yield
    except Exception as error:  # each library has its own kind, and some free the space again
        if os.strerror(errno.ENOSPC) in str(error) or _is_full(folder):
            raise full from error
        raise
    if _is_full(folder):
        raise full


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock file against other threads and processes. The wait for it can be cancelled."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.25)
        except Timeout:
            progress.check()
    try:
        yield
    finally:
        lock.release()


def file_sha256(path: Path) -> str:
    """In hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def discard_unless_locked(folder: Path) -> None:
    """Delete `folder` and the lock of its name, unless someone holds that."""
    with suppress(OSError), FileLock(folder.with_suffix(".lock"), timeout=0):
        _discard(folder)


@lru_cache  # once is enough, and a folder may hold a great many files
def sweep_scratch(parent: Path) -> None:
    """Delete the scratch folders that killed processes left in `parent`."""
    for left in {path.with_suffix("") for path in parent.glob(f"{SCRATCH}*")}:
        discard_unless_locked(left)


def _discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()


def _is_full(folder: Path) -> bool:
    try:
        with TemporaryFile(dir=folder) as probe:  # free space would not show a quota
            probe.write(bytes(SPARE_BYTES))
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False
