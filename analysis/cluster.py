"""Running the same functions here or on a Dask cluster.

Workers share the study's files and the cache, and keep nothing between tasks, so the work of one
that dies is simply done again by another.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from analysis import progress
from analysis.errors import InputError

Result = TypeVar("Result")
CONNECT_TIMEOUT_S = 10

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(scheduler: str | None, shared_folder: Path) -> Iterator[None]:
    """Send this thread's `spread` work to the Dask scheduler at that address, if there is one."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask: pip install '.[cluster]'.") from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers at this address.") from error
    with client:
        shared_folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=shared_folder) as mark:
            seen = client.run(Path.exists, Path(mark.name))
        if not seen or not all(seen.values()):
            cause = f"not every worker can see {shared_folder}" if seen else "it has no workers"
            raise InputError(f"{scheduler}: {cause}.")
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def task_slots() -> int:
    """How many tasks the cluster runs at once; 0 without a cluster."""
    client = _client.get()
    return max(1, sum(client.nthreads().values())) if client else 0


def spread(function: Callable[..., Result], tasks: Iterable[tuple]) -> Iterator[Result]:
    """`function(*task)` for each task, in order: on the cluster if there is one, else here."""
    client, slots = _client.get(), task_slots()
    if client is None:
        yield from (function(*task) for task in tasks)
        return
    pending: deque[Any] = deque()  # few at a time, so that results do not pile up in memory
    for task in tasks:
        pending.append(client.submit(function, *task, pure=False))
        if len(pending) >= 2 * slots:
            yield _await(pending.popleft())
    while pending:
        yield _await(pending.popleft())


def _await(future: Any) -> Any:
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.status == "error":  # the task's own, not the wait's
                raise
            progress.check()
