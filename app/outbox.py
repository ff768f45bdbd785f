"""The address that browsers download from. A file is made only when it is asked for."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar
from urllib.parse import quote
from weakref import WeakValueDictionary

import pandas as pd
from tornado.iostream import StreamClosedError
from tornado.web import RequestHandler

from analysis.errors import InputError
from analysis.export import table_as_csv
from analysis.progress import Cancelled
from app import access
from app.state import Job

ROUTE = r"/download/([\w-]+)"
PIECE_BYTES = 2**20
MOST_AT_ONCE = 2  # a map of a million tiles takes a core and some memory

Writer = Callable[[Path], Path]
"""Writes one file into the empty folder that it is given, and returns the file."""


class Offer:
    """A file that one page offers. Only that page is told the `token`, which lasts as it does."""

    open: ClassVar[WeakValueDictionary[str, "Offer"]] = WeakValueDictionary()

    def __init__(self, write: Writer) -> None:
        self.write, self.token = write, secrets.token_urlsafe()
        self.may_change = access.may_change()
        self.open[self.token] = self


def offer_table(frame: Callable[[], pd.DataFrame]) -> Offer:
    """All the rows of what `frame()` then returns, as CSV."""

    def write(folder: Path) -> Path:
        (path := folder / "table.csv").write_bytes(table_as_csv(frame()))
        return path

    return Offer(write)


class DownloadHandler(RequestHandler):
    """`GET /download/TOKEN` gives the file, or one sentence on why not."""

    _turns: ClassVar = asyncio.Semaphore(MOST_AT_ONCE)
    _job: Job | None = None

    async def get(self, token: str) -> None:
        self.set_header("Cache-Control", "no-store")
        if (offer := Offer.open.get(token)) is None:
            return self._refuse(404, "This page has expired. Reload it, and try again.")
        access.job_may_change.set(offer.may_change)  # each request has a context of its own
        with TemporaryDirectory(prefix="ecotone-") as folder:
            try:
                async with self._turns:
                    self._job = Job.start(partial(offer.write, Path(folder)))
                    path = await asyncio.wrap_future(self._job.outcome)
                await self._send(path)
            except StreamClosedError:
                pass
            except Cancelled:
                self._refuse(409, "The work was cancelled.")
            except Exception as error:
                status = 409 if isinstance(error, InputError | OSError) else 500
                self._refuse(status, access.explain(error))

    def on_connection_close(self) -> None:
        if self._job:
            self._job.cancel()

    async def _send(self, path: Path) -> None:
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(path.name)}")
        self.set_header("Content-Length", path.stat().st_size)
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                self.write(piece)
                await self.flush()

    def _refuse(self, status: int, reason: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.write(reason)
