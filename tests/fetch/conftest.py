import pytest
from typer.testing import CliRunner

from analysis.study import read_study
from app.commands.fetch import commands
from tests.fetch.host import hosting


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """Always running, so that no test can reach a publisher."""
    monkeypatch.chdir(tmp_path)
    with hosting() as running:
        yield running


@pytest.fixture
def fetch(host):
    """Runs `ecotone fetch` in the test's folder, and returns what it prints."""

    def run(arguments, answer=None):
        result = CliRunner().invoke(commands, arguments.split(), answer, catch_exceptions=False)
        return result.stdout

    return run


@pytest.fixture
def study_from(tmp_path):
    """The study that the printed lines make, once the missing setting follows each heading."""

    def read(output):
        lines = output.partition("in that folder:")[2]
        for heading, added in {
            "[biomes]\nemb": '[biomes]\nmap = "m"\nemb',
            "[biomes]\nmap = {": '[biomes]\nembeddings = "e"\nmap = {',
            "[biomass.layers]": '[biomass]\nsamples = "s"\n[biomass.layers]',
            "[validation]": '[validation]\nreference = "r"',
        }.items():
            lines = lines.replace(heading, added)
        (tmp_path / "study.toml").write_text(lines, encoding="utf-8")
        return read_study(tmp_path / "study.toml")

    return read
