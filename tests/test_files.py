import errno
import subprocess
import sys

import pytest

from analysis import files
from analysis.files import replacing

WRITER = """
import sys
from pathlib import Path
from analysis.files import replacing
with replacing(Path(sys.argv[1])) as scratch:
    scratch.write_text("theirs")
    print(flush=True)
    input()
"""


def test_a_killed_writers_scratch_goes_and_a_living_ones_stays(tmp_path):
    (tmp_path / "killed").write_text("before")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "killed"], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "living"], **pipes) as living,
    ):
        assert killed.stdout.readline() and living.stdout.readline()
        killed.kill()
        killed.wait()
        with replacing(tmp_path / "next") as scratch:
            scratch.write_text("mine")
        living.communicate(b"\n")
    left = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert left == {"killed": "before", "living": "theirs", "next": "mine"}


def test_a_file_that_filled_the_disk_replaces_nothing(tmp_path, monkeypatch):
    def full(dir):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "map.tif").write_text("before")
    monkeypatch.setattr(files, "TemporaryFile", full)
    with pytest.raises(OSError, match="is full"), replacing(path) as scratch:
        scratch.write_text("cut sh")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]
