import sys

import pytest

from app.cli import main


@pytest.fixture
def folder(write_gradient, tmp_path):
    """Tiles, a class map and a species matrix, without a study."""
    (folder := tmp_path / "edge").mkdir()
    write_gradient(folder).unlink()
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ECOTONE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def ecotone(monkeypatch, capsys):
    """Runs the command in this process, and returns what it printed and its error, if any."""

    def ecotone(*arguments):
        monkeypatch.setattr(sys, "argv", ["ecotone", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return capsys.readouterr().out, ending.value.code or ""

    return ecotone
