"""Running downloads. A file appears under its name only once it is whole."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from analysis import progress
from analysis.cache.stage import RESUMABLE_FOR_S
from analysis.errors import InputError
from analysis.fetch.remote import CONNECTIONS, Piece, failure
from analysis.files import file_sha256, locked, replacing

WORKSHOP = ".ecotone-partial"


@dataclass(frozen=True)
class Job:
    """One file to make.

    Attributes
    ----------
    pieces : what to download, end to end.
    convert : makes the file (second argument) from those bytes (first); else they are the file.
    sha256 : their checksum, if it is known.
    rows : the points whose vectors the file holds, if it samples a table.
    """

    path: Path
    pieces: Sequence[Piece]
    convert: Callable[[Path, Path], None] | None = None
    sha256: str = ""
    rows: Sequence[int] = ()

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.pieces))

    def is_done(self) -> bool:
        """Whether the file is there. Another file under its name is an error, and is left alone."""
        if not (self.path.exists() or self.path.is_symlink()):
            return False
        if self.path.is_file() and (self.convert or self.path.stat().st_size == self.size_bytes):
            return True
        raise InputError(f"{self.path} is not the published file: move it, or fetch elsewhere.")

    def part(self, folder: Path) -> Path:
        """Where the bytes gather. Another version of a remote file gathers elsewhere."""
        name = self.path.relative_to(folder).as_posix()  # two years may share a remote file
        return folder / WORKSHOP / f"{fingerprint(name, self.pieces)}.part"

    def arrived_bytes(self, folder: Path) -> int:
        part = self.part(folder)
        return part.stat().st_size if part.exists() else 0


def fingerprint(*parts: object) -> str:
    """A short name for what a file was made from."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def size_text(size_bytes: int) -> str:
    """A download's size for people."""
    if size_bytes >= 1e9:
        return f"{size_bytes / 1e9:,.1f} GB"
    return f"{max(size_bytes / 1e6, 0.1):.1f} MB" if size_bytes else "nothing"


def remaining_bytes(jobs: Sequence[Job], folder: Path) -> int:
    """How much `run_jobs` would download."""
    return sum(job.size_bytes - job.arrived_bytes(folder) for job in jobs if not job.is_done())


def run_jobs(jobs: Sequence[Job], folder: Path) -> None:
    """Make the files that are not there yet, going on from the bytes that `folder` holds."""
    stop, received = threading.Event(), [0] * len(jobs)

    def download(number: int) -> Job:
        job = jobs[number]
        with job.part(folder).open("ab") as part:

            def write(chunk: bytes) -> None:
                received[number] += part.write(chunk)
                if stop.is_set():
                    raise progress.Cancelled

            skip = part.tell()
            for piece in job.pieces:
                piece.copy(write, skip)
                skip = max(0, skip - len(piece))
        return job

    # Another download into this folder would append to the same parts.
    with locked(folder / WORKSHOP / "lock"), ThreadPoolExecutor(CONNECTIONS) as pool:
        _tidy(jobs, folder)
        total = remaining_bytes(jobs, folder)
        waiting = [number for number, job in enumerate(jobs) if not job.is_done()][::-1]
        running: set[Future[Job]] = set()
        try:
            while waiting or running:
                # Few at a time, so that unconverted bytes never pile up on the disk.
                while waiting and len(running) < CONNECTIONS:
                    running.add(pool.submit(download, waiting.pop()))
                ended, running = wait(running, 0.1, FIRST_COMPLETED)
                for future in ended:
                    _finish(future.result(), folder)
                progress.report(sum(received) / max(total, 1))
        finally:
            stop.set()


def _tidy(jobs: Sequence[Job], folder: Path) -> None:
    """Delete what killed downloads left: the bytes of finished files, and what nobody resumes."""
    for job in jobs:
        if job.is_done():
            job.part(folder).unlink(missing_ok=True)
    wanted = {path for job in jobs for path in (job.path, job.part(folder))}
    for path in {*folder.glob(f"{WORKSHOP}/*.part"), *folder.glob(f"{WORKSHOP}/*.npy")} - wanted:
        if path.stat().st_mtime < time.time() - RESUMABLE_FOR_S:
            path.unlink()


def _finish(job: Job, folder: Path) -> None:
    part = job.part(folder)
    try:
        if job.sha256 and file_sha256(part) != job.sha256:
            raise failure(job.pieces[0].remote.address, "it does not match its checksum")
        if not job.is_done():
            with replacing(job.path) as scratch:
                (job.convert or Path.replace)(part, scratch)
    except InputError:
        part.unlink()  # these bytes would fail again
        raise
    part.unlink(missing_ok=True)
