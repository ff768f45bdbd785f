import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from analysis import progress
from analysis.cache import Cache
from analysis.errors import InputError
from analysis.examples import downloads
from analysis.examples.catalogue import fetch_example, missing_bytes, prepare_example
from app.commands.fetch import commands

FILES = {"/owner/a.bin": b"a" * 300_000, "/owner/b.bin": b"b" * 900_000}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_CACHE", str(tmp_path / "cache"))
    return Cache()


@pytest.fixture
def server(monkeypatch):
    """Stands in for brazil's host. Each request for b.bin takes the next of `faults`, if any."""
    state = SimpleNamespace(requests=[], faults=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = FILES[self.path]
            fault = state.faults.pop() if state.faults and "b.bin" in self.path else None
            self.send_response(503 if fault == "error" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(
                {"cut": body[:1000], "error": b"", "other": body.upper()}.get(fault, body)
            )

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        registry = [
            downloads.Download(
                "brazil",
                f"http://127.0.0.1:{host.server_port}{path}",
                len(body),
                hashlib.sha256(body).hexdigest(),
            )
            for path, body in FILES.items()
        ]
        monkeypatch.setattr(downloads, "registered", lambda example: registry)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ECOTONE_MIRROR", raising=False)
        yield state
        host.shutdown()


def kept(cache):
    return {path.name: path.read_bytes() for path in cache.folder.glob("ecotone-downloads/*/*")}


def test_the_command_states_the_size_and_downloads_once(server, cache):
    first, second = (CliRunner().invoke(commands, ["brazil"]) for _ in range(2))
    assert first.stdout.startswith("brazil: 1.2 MB to download.")
    assert second.stdout.startswith("brazil: nothing to download.")
    assert server.requests == list(FILES)
    assert kept(cache) == {path[-5:]: body for path, body in FILES.items()}


def test_nothing_is_downloaded_unasked(server, cache):
    assert missing_bytes("brazil", cache) == 1_200_000
    with pytest.raises(InputError, match=r"\(1.2 MB\) with `ecotone fetch brazil`"):
        prepare_example("brazil", cache)
    assert "not an example" in str(CliRunner().invoke(commands, ["brazil", "peru"]).exception)
    assert server.requests == []


@pytest.mark.parametrize(
    ("fault", "cause"), [("cut", "connection failed"), ("error", "503"), ("other", "checksum")]
)
def test_a_failed_file_is_retried_and_never_kept(server, cache, fault, cause):
    server.faults = [fault] * (downloads.RETRIES + 2)
    with pytest.raises(InputError, match=f"b.bin could not be downloaded .*{cause}"):
        fetch_example("brazil", cache)
    assert list(kept(cache)) == ["a.bin"]
    assert missing_bytes("brazil", cache) == 900_000
    fetch_example("brazil", cache)
    assert missing_bytes("brazil", cache) == 0
    assert server.requests.count("/owner/a.bin") == 1


def test_progress_rises_and_can_cancel(server, cache):
    seen = []

    def listener(title, fraction):
        seen.append(fraction or 0)
        if seen[-1] > 0.5:
            raise progress.Cancelled

    with progress.listening(listener), pytest.raises(progress.Cancelled):
        fetch_example("brazil", cache)
    assert seen == sorted(seen) and seen[-1] < 0.6
    assert list(kept(cache)) == ["a.bin"]


def test_a_damaged_file_is_fetched_again(server, cache):
    fetch_example("brazil", cache)
    downloads.checked_files("brazil", cache)["a.bin"].write_bytes(b"x" * 300_000)
    assert missing_bytes("brazil", cache) == 300_000
    fetch_example("brazil", cache)
    assert kept(cache)["a.bin"] == FILES["/owner/a.bin"]


def test_a_mirror_is_checked_and_read_in_place(server, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_MIRROR", str(tmp_path))
    (tmp_path / "owner").mkdir()
    (tmp_path / "owner/a.bin").write_bytes(FILES["/owner/a.bin"])
    assert missing_bytes("brazil", cache) == 0
    with pytest.raises(InputError, match=r"b.bin is missing"):
        fetch_example("brazil", cache)
    (tmp_path / "owner/b.bin").write_bytes(b"other")
    with pytest.raises(InputError, match=r"b.bin differs from the published file"):
        prepare_example("brazil", cache)
    (tmp_path / "owner/b.bin").write_bytes(FILES["/owner/b.bin"])
    assert downloads.checked_files("brazil", cache)["b.bin"] == tmp_path / "owner/b.bin"
    assert (server.requests, kept(cache)) == ([], {})
