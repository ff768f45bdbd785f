"""What all visitors share: studies and running work."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any
from weakref import WeakSet

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.examples.catalogue import (
    EXAMPLE_NAMES,
    describe_example,
    fetch_example,
    missing_bytes,
)
from analysis.pipeline import Pipeline, open_study
from analysis.progress import Cancelled, listening
from analysis.start.studies import remove_study, stored_studies
from analysis.study import Study, read_study, study_file
from app import access


class Job:
    """One call on a thread of its own, with its latest progress report.

    It has the rights of whoever started it. `waiting` holds the Bokeh documents that wait for it.
    """

    _running: dict[tuple[Callable[[], Any], bool], "Job"] = {}  # noqa: RUF012 (one per process)
    _lock = threading.Lock()

    def __init__(self) -> None:
        self.outcome: Future[Any] = Future()
        self.title = "Loading"
        self.fraction: float | None = None
        self.waiting: WeakSet[Any] = WeakSet()
        self._cancelled = False

    @classmethod
    def start(cls, work: Callable[[], Any]) -> "Job":
        """Run `work`, or join the job that is running it: a reloaded page loses no progress."""
        key = work, access.may_change()
        with cls._lock:
            if key not in cls._running:
                cls._running[key] = job = cls()
                threading.Thread(target=job._run, args=key, daemon=True).start()
            cls._running[key]._cancelled = False  # it is wanted again
            return cls._running[key]

    @classmethod
    def cancel_all(cls, patience_s: float) -> bool:
        """Cancel every job, and say whether they all stopped in time."""
        with cls._lock:
            jobs = list(cls._running.values())
        for job in jobs:
            job.cancel()
        return not wait([job.outcome for job in jobs], patience_s).not_done

    @property
    def failed(self) -> bool:
        """Whether the work ended in an error, or was cancelled."""
        return self.outcome.done() and self.outcome.exception() is not None

    def cancel(self) -> None:
        """Stop at the next progress report, for everyone who waits."""
        self._cancelled = True

    def _run(self, work: Callable[[], Any], may_change: bool) -> None:
        access.job_may_change.set(may_change)
        try:
            try:
                with listening(self._note):
                    value = work()
            finally:
                with self._lock:
                    del self._running[work, may_change]
        except Exception as error:
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(value)

    def _note(self, title: str, fraction: float | None) -> None:
        if self._cancelled:
            raise Cancelled
        self.title, self.fraction = title, fraction


class Entry:
    """A study on offer: an example's name or a study file, and its one shared pipeline."""

    def __init__(self, source: str | Path, cache: Cache) -> None:
        self.source, self.cache = source, cache
        self.study = self._describe()
        self._pipeline: Pipeline | None = None

    def missing_bytes(self) -> int:
        """How much must be downloaded before the study can be opened."""
        return missing_bytes(self._example, self.cache) if self._example else 0

    def download(self) -> None:
        """Fetch the files of the example that the study is, or builds on."""
        access.require_change()
        fetch_example(str(self._example), self.cache)

    def pipeline(self) -> Pipeline:
        """The study's stages, planned anew if it or its files changed. Call it through a `Job`."""
        study = self._describe()
        with suppress(InputError):  # a file has gone: the page that needs it will say so
            if self._pipeline and study == self.study and not self._pipeline.is_stale():
                return self._pipeline
        self.study, self._pipeline = study, open_study(self.source, cache=self.cache)
        return self._pipeline

    @property
    def _example(self) -> str | None:
        return self.source if isinstance(self.source, str) else self.study.base

    def _describe(self) -> Study:
        if isinstance(self.source, str):
            return describe_example(self.source)
        return read_study(self.source, examples=describe_example)


class Library:
    """The studies on offer, by the key that addresses hold. An address never names a file.

    `unreadable` says what is wrong with each stored study that cannot be offered.
    """

    def __init__(self, cache: Cache | None = None) -> None:
        self.cache = cache or Cache(may_compute=access.may_change)
        self.entries = {name: Entry(name, self.cache) for name in EXAMPLE_NAMES}
        self.unreadable: list[str] = []
        for path in stored_studies():
            try:
                self.add(str(path))
            except InputError as error:
                self.unreadable.append(str(error))

    def only(self, offered: Collection[Entry]) -> "Library":
        """A library that holds no more than these entries, and tells of no other."""
        part = copy(self)
        part.entries = {key: entry for key, entry in self.entries.items() if entry in offered}
        part.unreadable = []
        return part

    def remove(self, key: str) -> None:
        """Take a stored study off Home; see `remove_study`."""
        access.require_change()
        if entry := self.entries.get(key):  # another tab may have been quicker
            remove_study(Path(entry.source))
            del self.entries[key]

    def add(self, study: str) -> str:
        """Offer an example, a study file or its folder, and return its key."""
        access.require_change()
        if study in EXAMPLE_NAMES:
            return study
        path = study_file(Path(study).expanduser().absolute())
        stem = key = path.parent.name if path.stem == "study" else path.stem
        copies = 1
        while key in self.entries and self.entries[key].source != path:
            copies += 1
            key = f"{stem}-{copies}"
        if key not in self.entries:
            self.entries[key] = Entry(path, self.cache)
        return key
