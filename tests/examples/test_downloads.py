import hashlib

import pytest
from typer.testing import CliRunner

from analysis.cache import Cache
from analysis.errors import InputError
from analysis.examples import downloads
from analysis.examples.catalogue import fetch_example, missing_bytes, prepare_example
from app.commands.fetch import commands
from tests.fetch.host import hosting

FILES = {"owner/a.bin": b"a" * 300_000, "owner/b.bin": b"b" * 900_000}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_CACHE", str(tmp_path / "cache"))
    return Cache()


@pytest.fixture
def server(monkeypatch):
    """Stands in for brazil's host."""
    with hosting() as host:
        host.files = FILES
        registry = [
            downloads.Download(
                "brazil", f"{host.address}/{key}", len(body), hashlib.sha256(body).hexdigest()
            )
            for key, body in FILES.items()
        ]
        monkeypatch.setattr(downloads, "registered", lambda example: registry)
        monkeypatch.delenv("ECOTONE_MIRROR", raising=False)
        yield host


def kept(cache):
    return {
        path.name: path.read_bytes() for path in cache.folder.glob("ecotone-downloads/brazil/*")
    }


def test_the_command_states_the_size_and_downloads_once(server, cache):
    first, second = (CliRunner().invoke(commands, ["brazil"]) for _ in range(2))
    assert first.stdout.startswith("brazil: 1.2 MB to download.")
    assert second.stdout.startswith("brazil: nothing to download.")
    assert sorted(server.asked) == list(FILES)
    assert kept(cache) == {path[-5:]: body for path, body in FILES.items()}


def test_nothing_is_downloaded_unasked(server, cache):
    assert missing_bytes("brazil", cache) == 1_200_000
    with pytest.raises(InputError, match=r"\(1.2 MB\) with `ecotone fetch brazil`"):
        prepare_example("brazil", cache)
    assert "not an example" in str(CliRunner().invoke(commands, ["brazil", "peru"]).exception)
    assert server.asked == []


@pytest.mark.parametrize(
    ("faults", "cause"),
    [(["cut", *["silent"] * 5], "connection failed"), ([503] * 5, "503"), (["other"], "checksum")],
)
def test_a_failed_file_is_never_kept(server, cache, faults, cause):
    server.faults["b.bin"] = faults.copy()
    with pytest.raises(InputError, match=f"b.bin could not be downloaded .*{cause}"):
        fetch_example("brazil", cache)
    assert "b.bin" not in kept(cache)
    fetch_example("brazil", cache)
    assert missing_bytes("brazil", cache) == 0
    assert server.sent_bytes("b.bin") == 900_000 * (1 + (cause == "checksum"))


def test_a_damaged_file_is_fetched_again(server, cache):
    fetch_example("brazil", cache)
    downloads.checked_files("brazil", cache)["a.bin"].write_bytes(b"x" * 300_000)
    assert missing_bytes("brazil", cache) == 300_000
    fetch_example("brazil", cache)
    assert kept(cache)["a.bin"] == FILES["owner/a.bin"]


def test_a_mirror_is_checked_and_read_in_place(server, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_MIRROR", str(tmp_path))
    tmp_path /= "root"
    (tmp_path / "owner").mkdir(parents=True)
    (tmp_path / "owner/a.bin").write_bytes(FILES["owner/a.bin"])
    assert missing_bytes("brazil", cache) == 0
    with pytest.raises(InputError, match=r"b.bin is missing"):
        fetch_example("brazil", cache)
    (tmp_path / "owner/b.bin").write_bytes(b"other")
    with pytest.raises(InputError, match=r"b.bin differs from the published file"):
        prepare_example("brazil", cache)
    (tmp_path / "owner/b.bin").write_bytes(FILES["owner/b.bin"])
    assert downloads.checked_files("brazil", cache)["b.bin"] == tmp_path / "owner/b.bin"
    assert (server.asked, kept(cache)) == ([], {})
