"""A publisher's host on 127.0.0.1: files, ranges, paged S3 listings, and faults on demand."""

import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

import pytest


class Host:
    """`files` by key. Each GET whose key holds one of `faults` takes the next of its list.

    A fault is a status, "cut" (half the body), "silent" (none), "other" (wrong bytes), "whole"
    (ignores the range) or None. `sent` logs key, start and stop; `listed` each page's prefix.
    """

    def __init__(self):
        self.files, self.faults, self.sent, self.listed, self.asked = {}, {}, [], [], []
        self.address = ""

    def sent_bytes(self, word=""):
        return sum(stop - start for key, start, stop in self.sent if word in key)

    def sent_keys(self):
        return {key for key, _, _ in self.sent}

    def etag(self, key):
        return f'"{zlib.crc32(self.files[key][:1000])}"'

    def page(self, query):
        prefix, start = query["prefix"][0], int(query.get("continuation-token", [0])[0])
        self.listed.append(prefix)
        keys = sorted(key for key in self.files if key.startswith(prefix))
        entries = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{len(self.files[key])}</Size>"
            f"<ETag>{self.etag(key)}</ETag></Contents>"
            for key in keys[start : start + 2]
        )
        if keys[start + 2 :]:
            entries += f"<NextContinuationToken>{start + 2}</NextContinuationToken>"
        space = "http://s3.amazonaws.com/doc/2006-03-01/"
        return f'<ListBucketResult xmlns="{space}">{entries}</ListBucketResult>'.encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        host, address = self.server.host, urlsplit(self.path)
        key = unquote(address.path).removeprefix("/root").lstrip("/")
        host.asked.append(key)
        queues = (queue for word, queue in host.faults.items() if word in (key or "listing"))
        queue = next(queues, None) if self.command == "GET" else None
        fault = queue.pop(0) if queue else None
        if isinstance(fault, int) or (key and key not in host.files):
            self.answer(fault or 404, b"")
        elif not key:
            self.answer(200, host.page(parse_qs(address.query)), fault)
        else:
            content, headers = host.files[key], {"ETag": host.etag(key)}
            start, stop, status = 0, len(content), 200
            if "Range" in self.headers and fault != "whole":
                start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                stop, status = min(last + 1, stop), 206
                headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(content)}"
            if self.command == "GET":
                host.sent.append((key, start, start + len(spoil(content[start:stop], fault))))
            self.answer(status, content[start:stop], fault, headers)

    def answer(self, status, body, fault=None, headers=()):
        self.send_response(status)
        for name, value in (dict(headers) | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = fault in ("cut", "silent")
        if self.command == "GET":
            self.wfile.write(spoil(body, fault))

    def log_message(self, *arguments):
        pass


def spoil(body, fault):
    if fault == "other":
        return bytes(len(body))
    return body[: {"cut": len(body) // 2, "silent": 0}.get(fault)]


@contextmanager
def hosting():
    """A running host that stands in for every publisher, with no pauses between tries."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        server.host = host = Host()
        server.handle_error = lambda *arguments: None  # clients hang up when they are stopped
        host.address = f"http://127.0.0.1:{server.server_port}/root"
        for name in ("CLAY", "AEF", "TESSERA", "CCI", "IBGE"):
            patch.setenv(f"ECOTONE_{name}_ROOT", host.address)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr("analysis.fetch.remote.PAUSES_S", (0, 0, 0, 0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield host
        finally:
            server.shutdown()
