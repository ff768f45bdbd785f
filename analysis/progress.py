"""Progress reports and cancellation, without an extra argument on every function."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, float | None], None]
"""Called with a step's title and the fraction done (None if unknown). May raise `Cancelled`."""

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda title, fraction: None)
_title: ContextVar[str] = ContextVar("title", default="Working")
_fraction: ContextVar[float | None] = ContextVar("fraction", default=None)


class Cancelled(Exception):
    """Raised by a listener to stop the work at its next report."""


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Name the work inside the block, and report its start and end."""
    token = _title.set(title)
    try:
        report(None)
        yield
        report(1.0)
    finally:
        _title.reset(token)


def report(fraction: float | None) -> None:
    """Say how much of the current step is done."""
    _fraction.set(fraction)
    _listener.get()(_title.get(), fraction)


def check() -> None:
    """Repeat the last report, which lets long work between two reports be cancelled."""
    report(_fraction.get())


def track(items: Collection[Item]) -> Iterator[Item]:
    """Yield `items`, reporting each as an equal share of the current step."""
    for index, item in enumerate(items):
        report(index / len(items))
        yield item
