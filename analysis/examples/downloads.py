"""The examples' published files: fetched on request, and never used unchecked."""

import csv
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.fetch.remote import Remote
from analysis.fetch.transfer import Job, run_jobs, size_text

FOLDER = "ecotone-downloads"
Downloads = dict[str, Path]
"""Checked files by name, as a recipe receives them."""


@dataclass(frozen=True)
class Download:
    """One published file."""

    example: str
    address: str
    size_bytes: int
    sha256: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.address).name

    def path(self, cache: Cache) -> Path:
        """Where the file is, or will be: in the mirror if there is one."""
        if folder := mirror():
            return folder / urlsplit(self.address).path.lstrip("/")
        return cache.folder / FOLDER / self.example / self.name

    def is_whole(self, cache: Cache) -> bool:
        path = self.path(cache)
        return path.is_file() and cache.checksum(path) == self.sha256


def mirror() -> Path | None:
    """The folder that replaces the network, if `ECOTONE_MIRROR` names one."""
    folder = os.environ.get("ECOTONE_MIRROR")
    return Path(folder).expanduser().resolve() if folder else None


def registered(example: str) -> list[Download]:
    """The example's files."""
    lines = (files("ecotone_data") / "downloads.csv").read_text(encoding="utf-8").splitlines()
    return [
        Download(example, entry["address"], int(entry["bytes"]), entry["sha256"])
        for entry in csv.DictReader(lines)
        if entry["example"] == example
    ]


def missing(example: str, cache: Cache) -> list[Download]:
    """The files that must be downloaded; none if a mirror stands in."""
    return [] if mirror() else [file for file in registered(example) if not file.is_whole(cache)]


def checked_files(example: str, cache: Cache) -> Downloads:
    """The example's files, each equal to its checksum."""
    downloads = registered(example)
    if lacking := missing(example, cache):
        size = size_text(sum(file.size_bytes for file in lacking))
        raise InputError(f"{example}: download its files ({size}) with `ecotone fetch {example}`.")
    for file in downloads:
        if not file.is_whole(cache):
            path = file.path(cache)
            cause = "differs from the published file" if path.exists() else "is missing"
            raise InputError(f"{path} {cause}; mend the mirror, or unset ECOTONE_MIRROR.")
    return {file.name: file.path(cache) for file in downloads}


def download(downloads: list[Download], cache: Cache) -> None:
    """Fetch the files. Each appears under its name only once it matches its checksum."""
    jobs = []
    for file in downloads:
        if not file.is_whole(cache):
            file.path(cache).unlink(missing_ok=True)
        whole = Remote(file.address, file.size_bytes).whole()
        jobs.append(Job(file.path(cache), [whole], sha256=file.sha256))
    run_jobs(jobs, cache.folder / FOLDER)
