"""Who may change things. Like Panel's log-in settings, this holds for the whole process."""

from collections.abc import Collection
from contextvars import ContextVar

import panel as pn

from analysis.errors import InputError

users: Collection[str] | None = None
"""On a hosted server, those who may, once they have logged in. None lets everyone."""

job_may_change: ContextVar[bool] = ContextVar("job_may_change")
"""Set on a job's thread, which belongs to no browser tab."""


class ReadOnly(InputError):
    """A read-only visitor tried to change something."""


def may_change() -> bool:
    """Whether the present tab or job may upload, compute, download, name files and save."""
    return users is None or job_may_change.get(False) or pn.state.user in users


def require_change() -> None:
    """Refuse a read-only visitor."""
    if not may_change():
        raise ReadOnly(f"This dashboard is read-only{' until you log in' * bool(users)}.")
