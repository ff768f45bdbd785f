"""Who may change things. Like Panel's log-in settings, this holds for the whole process."""

import logging
import re
from collections.abc import Collection
from contextvars import ContextVar

import panel as pn

from analysis.cache import NotComputed
from analysis.errors import InputError

SERVER_PATH = re.compile(r"(?<![\w)])[/\\~]\S|\w:[/\\]")

users: Collection[str] | None = None
"""On a hosted server, those who may, once they have logged in. None lets everyone."""

job_may_change: ContextVar[bool] = ContextVar("job_may_change")
"""Set for work that belongs to no browser tab: a job, or the making of a download."""

_log = logging.getLogger(__name__)


class ReadOnly(InputError):
    """A read-only visitor tried to change something."""


def may_change() -> bool:
    """Whether the present tab or job may upload, compute, download, name files and save."""
    return users is None or job_may_change.get(False) or pn.state.user in users


def require_change() -> None:
    """Refuse a read-only visitor."""
    if not may_change():
        raise ReadOnly(f"This dashboard is read-only{' until you log in' * bool(users)}.")


def explain(error: Exception) -> str:
    """What went wrong, for the present visitor. One who is read-only is told no path."""
    if isinstance(error, NotComputed):
        _log.warning("A visitor was refused: %s `ecotone run` computes a study.", error)
        return "This has not been computed yet, and visitors cannot start work on this server."
    is_expected = isinstance(error, InputError | OSError)
    if is_expected and (may_change() or not SERVER_PATH.search(str(error))):
        return str(error)
    _log.error("A visitor's request failed", exc_info=error)
    if may_change():
        return f"Ecotone failed here ({error!r}). The terminal has the details."
    return "This cannot be shown just now. The server's log tells its owner why."
