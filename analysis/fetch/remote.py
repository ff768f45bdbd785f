"""Asking a server: sizes, listings and byte ranges, each tried again when it fails."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import TypeVar
from urllib.parse import quote
from xml.etree import ElementTree

import requests

from analysis import progress
from analysis.errors import InputError

CONNECTIONS = 8
PAUSES_S = (1, 2, 4, 8)
TIMEOUT_S = 60
Item = TypeVar("Item")
Result = TypeVar("Result")
_thread = threading.local()


class Absent(InputError):
    """The server has no such file."""


@dataclass(frozen=True)
class Remote:
    """One version of a published file."""

    address: str
    size_bytes: int
    etag: str = ""

    def whole(self) -> "Piece":
        return Piece(self, 0, self.size_bytes)

    def pieces(self, spans: Iterable[tuple[int, int]], gap_bytes: int = 0) -> list["Piece"]:
        """Spans of bytes in rising order, joined where no more than `gap_bytes` part them."""
        joined: list[list[int]] = []
        for start, stop in sorted(spans):
            if joined and start <= joined[-1][1] + gap_bytes:
                joined[-1][1] = max(joined[-1][1], stop)
            else:
                joined.append([start, stop])
        return [Piece(self, start, min(stop, self.size_bytes)) for start, stop in joined]


@dataclass(frozen=True)
class Piece:
    """The bytes of a file from `start` up to `stop`."""

    remote: Remote
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def copy(self, write: Callable[[bytes], object], skip: int = 0) -> None:
        """Pass all but the first `skip` bytes to `write`, going on where a connection is cut."""
        position = self.start + skip

        def attempt() -> None:
            nonlocal position
            before, wanted = position, {"Range": f"bytes={position}-{self.stop - 1}"}
            try:
                with _ask("GET", self.remote.address, headers=wanted, stream=True) as response:
                    offset = self._first_byte(response, position)
                    response.raw.enforce_content_length = False  # or a cut chunk is lost
                    for chunk in response.iter_content(2**16):
                        fresh = chunk[position - offset : self.stop - offset]
                        write(fresh)
                        position, offset = position + len(fresh), offset + len(chunk)
                        if offset > self.stop:
                            return
                if position < self.stop:
                    raise requests.ConnectionError("cut short")
            except requests.RequestException:
                if position == before:  # an attempt that brought something is no failure
                    raise

        while position < self.stop:
            _retrying(self.remote.address, attempt)

    def _first_byte(self, response: requests.Response, position: int) -> int:
        """Where the answer starts, if it comes from the same version of the file."""
        remote, headers = self.remote, response.headers
        partial = response.status_code == 206
        size = headers.get("Content-Range" if partial else "Content-Length", "").rpartition("/")[2]
        other_size = size.isdigit() and int(size) != remote.size_bytes
        if other_size or (remote.etag and headers.get("ETag", remote.etag) != remote.etag):
            raise failure(remote.address, "it has changed on the server")
        if partial and headers.get("Content-Range", "").startswith(f"bytes {position}-"):
            return position
        if partial or self.start > 0:
            raise failure(remote.address, "the server does not send parts of files")
        return 0


def look_up(address: str) -> Remote:
    """The file at `address`. Raises `Absent` if there is none."""
    headers = _retrying(address, lambda: _ask("HEAD", address)).headers
    if not headers.get("Content-Length", "").isdigit():
        raise failure(address, "the server does not state its size")
    return Remote(address, int(headers["Content-Length"]), headers.get("ETag", ""))


def list_bucket(bucket: str, prefix: str) -> dict[str, Remote]:
    """The files of a public S3 bucket whose keys start with `prefix`, by the rest of the key."""
    query, files = {"list-type": "2", "prefix": prefix}, {}
    while True:
        answer = _retrying(bucket, lambda: _ask("GET", bucket, params=query))
        try:
            page = ElementTree.fromstring(answer.content)
        except ElementTree.ParseError:
            page = ElementTree.Element("")
        if not page.tag.endswith("ListBucketResult"):
            raise failure(bucket, "the answer is no S3 listing")
        for entry in page.iterfind("{*}Contents"):
            key, size, etag = (entry.findtext(f"{{*}}{tag}", "") for tag in ("Key", "Size", "ETag"))
            files[key.removeprefix(prefix)] = Remote(address_of(bucket, key), int(size), etag)
        if not (token := page.findtext("{*}NextContinuationToken")):
            return files
        query["continuation-token"] = token


def address_of(bucket: str, key: str) -> str:
    """The address of a key that a listing or an index names."""
    if ".." in key.split("/"):
        raise InputError(f"{bucket} lists {key[:200]!r}, which leads out of its folder.")
    return f"{bucket}/{quote(key, safe='/=')}"


def in_parallel(ask: Callable[[Item], Result], items: Collection[Item]) -> list[Result]:
    """`ask` of each item, over several connections and with progress."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        return [future.result() for future in progress.track([pool.submit(ask, i) for i in items])]
    finally:
        pool.shutdown(cancel_futures=True)


def failure(address: str, cause: str) -> InputError:
    """The error for a file that did not arrive."""
    return InputError(
        f"{address} could not be downloaded ({cause}); what did arrive is kept for the next try."
    )


def _ask(method: str, address: str, **options: object) -> requests.Response:
    if not hasattr(_thread, "session"):
        _thread.session = requests.Session()
        # Sizes and ranges must count the file's own bytes.
        _thread.session.headers.update({"Accept-Encoding": "identity", "User-Agent": "Ecotone"})
    response = _thread.session.request(method, address, timeout=TIMEOUT_S, **options)
    response.raise_for_status()
    return response


def _retrying(address: str, attempt: Callable[[], Result]) -> Result:
    failures = count()
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            status = getattr(error.response, "status_code", None)
            if status == 404:
                raise Absent(f"{address}: the server has no such file.") from error
            lasting = status is not None and status < 500 and status not in (408, 429)
            if lasting or (failed := next(failures)) == len(PAUSES_S):
                cause = f"the server answered {status}" if status else "the connection failed"
                raise failure(address, cause) from error
            time.sleep(PAUSES_S[failed])
