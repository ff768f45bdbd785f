"""The examples' published files: fetched on request, and never used unchecked."""

import csv
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from analysis import progress
from analysis.cache import Cache
from analysis.errors import InputError

RETRIES = 2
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
        return cache.folder / "ecotone-downloads" / self.example / self.name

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
        size = megabytes(sum(file.size_bytes for file in lacking))
        raise InputError(f"{example}: download its files ({size}) with `ecotone fetch {example}`.")
    for file in downloads:
        if not file.is_whole(cache):
            path = file.path(cache)
            cause = "differs from the published file" if path.exists() else "is missing"
            raise InputError(f"{path} {cause}; mend the mirror, or unset ECOTONE_MIRROR.")
    return {file.name: file.path(cache) for file in downloads}


def download(downloads: list[Download], cache: Cache) -> None:
    """Fetch the files. Each appears under its name only once it matches its checksum."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    meter = _Meter(sum(file.size_bytes for file in downloads))
    for file in downloads:
        store = pooch.Pooch(
            file.path(cache).parent,
            base_url="",
            registry={file.name: f"sha256:{file.sha256}"},
            urls={file.name: file.address},
            retry_if_failed=RETRIES,
        )
        meter.start(file.size_bytes)
        try:
            store.fetch(file.name, downloader=pooch.HTTPDownloader(meter, chunk_size=2**16))
        except (ValueError, OSError) as error:
            raise InputError(
                f"{file.address} could not be downloaded ({_cause(error)}); "
                "the files that did arrive are kept for the next try."
            ) from error


def megabytes(size_bytes: int) -> str:
    """A download's size for people."""
    return f"{max(size_bytes / 1e6, 0.1):,.1f} MB"


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, OSError):
        return error.strerror or "the connection failed"
    return "it does not match its checksum"


class _Meter:
    """Passes pooch's progress on. Pooch counts whole chunks, and a retry's bytes again."""

    def __init__(self, all_bytes: int) -> None:
        self.all_bytes, self.done, self.file_end = all_bytes, 0, 0

    def start(self, size_bytes: int) -> None:
        self.done, self.file_end = self.file_end, self.file_end + size_bytes

    def update(self, size_bytes: int) -> None:
        self.done = min(self.done + size_bytes, self.file_end)
        progress.report(self.done / self.all_bytes)

    def reset(self) -> None:
        """Part of pooch's interface, with nothing to do."""

    close = reset
