"""Files from the browser. They arrive in a `Delivery`, and wait in `uploads` to become a study."""

import bz2
import filecmp
import gzip
import lzma
import re
import shutil
import threading
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import IO, Any

from rich.filesize import decimal

from analysis import progress
from analysis.errors import InputError
from analysis.files import scratch_folder
from analysis.home import home_folder
from analysis.io.formats.catalogue import format_of
from analysis.io.formats.delimited import DAMAGED_ARCHIVE
from analysis.io.formats.vetting import vet
from analysis.io.side_files import own_side_files
from analysis.start.survey import is_land_mask

MOST_BYTES = 20 * 10**9  # of one delivery, as sent and again as unpacked
MOST_FILES = 10_000
MOST_BYTES_IN_MEMORY = 2 * 10**9  # of a file that is read whole, once unpacked
SPARE_DISK_BYTES = 500 * 10**6
PACKINGS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open}
PACKINGS[b"\xfd7"] = lzma.open
DAMAGED = (*DAMAGED_ARCHIVE, OSError)

_moving = threading.Lock()  # or two deliveries could both find one name free


def uploads_folder() -> Path:
    """Where uploads wait, also over a restart, until they are run as a study or removed."""
    (folder := home_folder() / "uploads").mkdir(parents=True, exist_ok=True)
    return folder


def remove_upload(files: list[Path]) -> None:
    """Delete waiting files, with their side files."""
    for path in files:
        for part in [path, *own_side_files(path)]:
            part.unlink(missing_ok=True)
    # A TESSERA land mask serves its tile in every year, so it goes with the last of them.
    gone = {path.stem for path in files if path.suffix == ".npy"}
    gone -= {path.stem for path in uploads_folder().rglob("*.npy")}
    for path in [*uploads_folder().rglob("*.tiff")]:
        if path.stem in gone and is_land_mask(path):
            path.unlink()


class Delivery:
    """The files of one drop. None joins the uploads before all are whole, unpacked and vetted."""

    def __init__(self) -> None:
        self._scratch = ExitStack()
        self._folder = self._scratch.enter_context(scratch_folder(uploads_folder().parent))
        self._bytes = self._files = 0

    def create(self, name: str, size_bytes: int = 0) -> IO[bytes]:
        """A new file to `write` to. `name` may hold folders; `size_bytes` is what it claims."""
        self._files += 1
        if self._files > MOST_FILES:
            raise InputError(f"An upload may hold {MOST_FILES:,} files at most.")
        self._refuse_beyond(size_bytes)
        path = self._folder / _safe_path(name)
        if size_bytes + SPARE_DISK_BYTES > shutil.disk_usage(self._folder).free:
            raise InputError(f"{path.name}: there is not enough room in {home_folder()}.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("xb")
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{path.name}: two files of one upload have this name.") from error

    def write(self, file: IO[bytes], chunk: bytes) -> None:
        """Add to a file, within the limit."""
        self._refuse_beyond(len(chunk))
        self._bytes += len(chunk)
        file.write(chunk)

    def admit(self) -> list[str]:
        """Move the files to the uploads, and return a sentence on each that was refused."""
        with self._scratch, progress.step("Unpacking"):
            self._bytes = 0
            for path in self._paths():
                self._unpack(path)
            refusals = []
            for path in progress.track(self._paths()):
                try:
                    vet(path)
                except InputError as error:
                    refusals.append(f"{path.name} was not taken: {error}.")
                    path.unlink()
            with _moving:
                self._move()
        return refusals

    def discard(self) -> None:
        """Delete what has arrived."""
        self._scratch.close()

    def _paths(self) -> list[Path]:
        return sorted(path for path in self._folder.rglob("*") if path.is_file())

    def _refuse_beyond(self, more_bytes: int) -> None:
        if self._bytes + more_bytes > MOST_BYTES:
            raise InputError(
                f"An upload may be {decimal(MOST_BYTES)} at most, also once unpacked; "
                "for more, use `ecotone init` on the files' folder."
            )

    def _unpack(self, path: Path) -> None:
        suffix = path.suffix.lower()
        inside = path.relative_to(self._folder).with_suffix("").as_posix()
        try:
            if suffix == ".zip":
                with zipfile.ZipFile(path) as archive:
                    self._unzip(archive, inside)
            elif suffix == ".gz":
                with gzip.open(path) as stream:
                    self._copy(stream, inside)
            else:
                self._bytes += path.stat().st_size
                _refuse_inflation(path)
                return
        except DAMAGED as error:
            raise InputError(f"{path.name} could not be unpacked ({error}).") from error
        path.unlink()

    def _unzip(self, archive: zipfile.ZipFile, inside: str) -> None:
        members = [one for one in archive.infolist() if not (one.is_dir() or _is_hidden(one))]
        # A Darwin Core Archive has the same records again, as their publishers wrote them.
        members = [one for one in members if one.filename == "occurrence.txt"] or members
        self._refuse_beyond(sum(member.file_size for member in members))
        for member in progress.track(members):
            with archive.open(member) as stream:
                self._copy(stream, f"{inside}/{member.filename}", member.file_size)

    def _copy(self, stream: Any, name: str, size_bytes: int = 0) -> None:
        with self.create(name, size_bytes) as file:
            while chunk := stream.read(2**22):
                self.write(file, chunk)
                progress.check()
        _refuse_inflation(Path(file.name))

    def _move(self) -> None:
        """If any name is taken by other content, all go to a new folder: parts stay together."""
        uploads = uploads_folder()
        names = [path.relative_to(self._folder) for path in self._paths()]

        def fits(name: Path) -> bool:
            if (uploads / name).is_file():
                return filecmp.cmp(uploads / name, self._folder / name, shallow=False)
            return not (uploads / name).exists() and not any(
                (uploads / parent).is_file() for parent in name.parents
            )

        if not all(map(fits, names)):
            uploads = next(one for n in count(2) if not (one := uploads / f"upload-{n}").exists())
        for name in names:
            (uploads / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).replace(uploads / name)


def _is_hidden(member: zipfile.ZipInfo) -> bool:
    return bool(re.search(r"(^|/)(__MACOSX/|\.[^./\\]|~\$)", member.filename))


def _safe_path(name: str) -> Path:
    """A relative path whose parts mean nothing to a shell, a pattern, GDAL or Windows."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if not parts or ".." in parts or len(parts) > 12 or max(len(p.encode()) for p in parts) > 200:
        raise InputError(f"{name[:80]!r} is not allowed as the name of an uploaded file.")
    return Path(*(re.sub(r"[^\w .,()+=&'-]|^[. ]|[. ]$", "_", part) for part in parts))


def _refuse_inflation(path: Path) -> None:
    """Workbooks and R files are packed too, and are read whole."""
    if not format_of(path).read_whole:
        return
    size_bytes = path.stat().st_size
    with path.open("rb") as file:
        packing = PACKINGS.get(file.read(2))
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size_bytes = sum(member.file_size for member in archive.infolist())
            if size_bytes <= MOST_BYTES_IN_MEMORY and archive.testzip():
                raise zipfile.BadZipFile("its parts are not as it states")
    elif packing:
        with packing(path) as stream:
            size_bytes = stream.seek(MOST_BYTES_IN_MEMORY + 1)
    if size_bytes > MOST_BYTES_IN_MEMORY:
        raise InputError(
            f"{path.name}: such a file may be {decimal(MOST_BYTES_IN_MEMORY)} at most once "
            "unpacked; save it as Parquet."
        )
