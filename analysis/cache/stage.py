"""A stage is one cached call of a function; its arguments may be other stages."""

import inspect
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Generic, TypeVar

import platformdirs
from pydantic import BaseModel

from analysis import progress
from analysis.cache import storage
from analysis.cache.keys import code_version, digest, file_checksum
from analysis.cluster import spread, task_slots
from analysis.errors import InputError
from analysis.files import discard_unless_locked, locked, refusing_full_disk, sweep_scratch
from analysis.io.source import Source

Result = TypeVar("Result")
RESUMABLE_FOR_S = 14 * 24 * 3600


class NotComputed(InputError):
    """The result is not in the cache, and whoever asks for it may not compute."""


class Cache:
    """The folder of computed results: `folder`, else `ECOTONE_CACHE`, else the user's cache.

    Where `may_compute` is given, it is asked before any stage is computed.
    """

    def __init__(
        self, folder: Path | None = None, may_compute: Callable[[], bool] | None = None
    ) -> None:
        chosen = folder or os.environ.get("ECOTONE_CACHE") or platformdirs.user_cache_dir("ecotone")
        self.folder = Path(chosen).expanduser().resolve()
        self.results = self.folder / "ecotone-results"
        self.may_compute = may_compute
        self.computed: list[str] = []  # titles of the stages that had to be computed

    def stage(
        self, title: str, function: Callable[..., Result], /, **arguments: Any
    ) -> "Stage[Result]":
        """Plan `function(**arguments)` without running it.

        Arguments are stages (passed on as their results), settings and sources, plain values, or
        lists and dicts of these. `device` is left out of the key. A function with a `folder`
        parameter is given a folder for files of its own; what an interrupted call left there is
        still there, so that it can resume.
        """
        return Stage(self, title, function, arguments)

    def checksum(self, path: Path) -> str:
        """A file's SHA-256."""
        return file_checksum(path, self.results / "checksums")

    def size_bytes(self) -> int:
        """The disk space that results take."""
        return sum(path.stat().st_size for path in self.results.rglob("*") if path.is_file())

    def clear(self) -> None:
        """Delete every result, and nothing else that the folder holds."""
        if self.results.exists():
            shutil.rmtree(self.results)

    def discard_abandoned(self) -> None:
        """Delete the interrupted stages that nobody has resumed for a fortnight."""
        for folder in self.results.glob("*.unfinished"):
            with suppress(FileNotFoundError):  # finished meanwhile
                if folder.stat().st_mtime < time.time() - RESUMABLE_FOR_S:
                    discard_unless_locked(folder)


class Stage(Generic[Result]):
    """One step of a study. `result()` loads or computes it, from any thread or process."""

    def __init__(
        self, cache: Cache, title: str, function: Callable[..., Result], arguments: dict[str, Any]
    ) -> None:
        self.cache, self.title, self.function, self.arguments = cache, title, function, arguments
        self._loaded: list[Result] = []

    @cached_property
    def key(self) -> str:
        """Covers the inputs' content, the settings and the code, of this and earlier stages."""
        return self._current_key()

    @property
    def folder(self) -> Path:
        return self.cache.results / f"{self.function.__name__}-{self.key}"

    def is_stale(self) -> bool:
        """Whether an input file that this stage reads has changed since its key was taken."""
        return self.key != self._current_key()

    def is_cached(self) -> bool:
        """Whether `result()` is expected to compute nothing."""
        return bool(self._loaded) or (self.folder / storage.MANIFEST).exists()

    def result(self) -> Result:
        """The function's value. It is shared between callers: do not change it."""
        if not self._loaded:
            with suppress(storage.DamagedEntry):
                self._loaded.append(storage.load(self.folder))
        if not self._loaded:
            self._loaded.append(self._compute())
        return self._loaded[0]

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent the plan and its key, and reads results from the cache itself."""
        return vars(self) | {"key": self.key, "_loaded": []}

    def _compute(self) -> Result:
        if self.cache.may_compute and not self.cache.may_compute():
            raise NotComputed(f"'{self.title}' has not been computed.")
        arguments = _resolve(self.arguments)
        with progress.step(self.title), locked(self.folder.with_suffix(".lock")):
            with suppress(storage.DamagedEntry):  # another process may have been quicker
                return storage.load(self.folder)
            if not self.cache.computed:
                self.cache.discard_abandoned()
            unfinished = self.folder.with_suffix(".unfinished")
            unfinished.mkdir(exist_ok=True)
            sweep_scratch(unfinished)
            if "folder" in inspect.signature(self.function).parameters:
                arguments["folder"] = unfinished
            with refusing_full_disk(self.cache.results):
                storage.save(self.function(**arguments), unfinished)
            if self.is_stale():
                shutil.rmtree(unfinished)
                raise InputError(f"An input changed during '{self.title}': run the study again.")
            shutil.rmtree(self.folder, ignore_errors=True)
            unfinished.rename(self.folder)
            self.cache.computed.append(self.title)
            return storage.load(self.folder)

    def _current_key(self) -> str:
        keyed = {name: value for name, value in self.arguments.items() if name != "device"}
        code = [self.function.__qualname__, code_version(self.function.__module__)]
        return digest([code, self._describe(keyed)])

    def _describe(self, value: Any) -> Any:
        match value:
            case Stage():
                return value.key
            case Source():
                paths = value.content_files()  # their names count: a folder's may give a year
                files = [[value.file_name(path), self.cache.checksum(path)] for path in paths]
                options = {name: entry for name, entry in value if name != "folder"}
                return [files, self._describe(options)]
            case BaseModel():
                return self._describe(dict(value))
            case dict():
                return [[str(name), self._describe(entry)] for name, entry in value.items()]
            case list() | tuple():
                return [self._describe(entry) for entry in value]
        return value


def compute(stages: Iterable[Stage]) -> None:
    """Make sure that each stage is cached. A cluster shares out like stages, such as folds."""
    for _, like in groupby(stages, key=lambda stage: stage.function):
        due = [stage for stage in like if not stage.is_cached()]
        if len(due) < 2 or not task_slots():
            for stage in due:
                stage.result()
            continue
        _resolve([stage.arguments for stage in due])
        for stage, _ in zip(due, spread(_cache, zip(due)), strict=True):
            with progress.step(stage.title):
                stage.cache.computed.append(stage.title)


def _cache(stage: Stage) -> None:
    if stage.is_stale():
        raise InputError("A worker has another version of Ecotone, or sees other input files.")
    stage.result()


def _resolve(value: Any) -> Any:
    match value:
        case Stage():
            return value.result()
        case dict():
            return {name: _resolve(entry) for name, entry in value.items()}
        case list():
            return [_resolve(entry) for entry in value]
    return value
