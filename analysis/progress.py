"""Progress reports and cancellation, without an extra argument on every function."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, float | None], None]
"""Called with a step's title and the fraction done (None if unknown). May raise `Cancelled`."""

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda title, fraction: None)
_title: ContextVar[str] = ContextVar("title", default="Working")
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))
_fraction: ContextVar[float | None] = ContextVar("fraction", default=None)


class Cancelled(Exception):
    """Raised by a listener to stop the work at its next report."""


def listening(listener: Listener) -> AbstractContextManager[None]:
    """Send this thread's reports to `listener`."""
    return _setting(_listener, listener)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Name the work inside the block, and report its start and end."""
    with _setting(_title, title), _setting(_span, (0.0, 1.0)):
        report(None)
        yield
        report(1.0)


def share(start: float, width: float) -> AbstractContextManager[None]:
    """Let the reports inside the block, from 0 to 1, fill this part of the current step."""
    outer_start, outer_width = _span.get()
    return _setting(_span, (outer_start + start * outer_width, width * outer_width))


def report(fraction: float | None) -> None:
    """Say how much of the current step is done."""
    start, width = _span.get()
    _fraction.set(None if fraction is None else start + width * fraction)
    check()


def check() -> None:
    """Repeat the last report, which lets long work between two reports be cancelled."""
    _listener.get()(_title.get(), _fraction.get())


def track(items: Collection[Item]) -> Iterator[Item]:
    """Yield `items`, reporting each as an equal share of the current step."""
    for index, item in enumerate(items):
        report(index / len(items))
        yield item


@contextmanager
def _setting(variable: ContextVar[Item], value: Item) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
