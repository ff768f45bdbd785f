import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from analysis.errors import InputError
from analysis.io.dropped import dropped_cells
from analysis.study import Study
from app.cli import cli
from app.report import provenance, write


def report(*arguments):
    return CliRunner().invoke(cli, ["report", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory, write_gradient):
    """A study without plots that names its inputs by absolute paths."""
    folder = tmp_path_factory.mktemp("confidential")
    path = write_gradient(folder).rename(folder / "my study's.toml")
    inputs = {"embeddings": folder / "tiles.csv", "map": folder / "map.geojson"}
    lines = [f"{key} = {json.dumps(str(file))}" for key, file in inputs.items()]
    path.write_text("\n".join(["notes = ['Few tiles.']", "[biomes]", *lines, "probe_c = 0.25"]))
    return path


def test_a_report_tells_its_settings_but_no_folder_and_replaces_a_report(study, tmp_path):
    out = tmp_path / "new" / "report.html"
    out.parent.mkdir()
    out.write_bytes(write.MARK)
    report(study, "-o", out)
    page = out.read_text("utf-8")
    assert "confidential" not in page and str(tmp_path) not in page
    assert "Few tiles." in page and "(C = 0.25)" in page and "probe_c = 0.25" in page
    assert re.search(
        r"tiles\.csv</td>.{0,20}tile lies outside the class map</td>.{0,20}>100<", page
    )
    assert "Simulated data<" not in page and write.MARK in page.encode()[:1000]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("name", ["page.html", "folder.html", "link.html", "tiles.csv", "new.pdf"])
def test_nothing_but_a_report_is_replaced(study, tmp_path, name):
    (tmp_path / "page.html").write_text("<p>Mine</p>")
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "link.html").symlink_to(study)
    out = study.with_name(name) if name == "tiles.csv" else tmp_path / name
    before = out.is_file() and out.read_bytes()
    with pytest.raises(InputError, match=r"will not be overwritten|ends in \.html"):
        report(study, "-o", out)
    assert (out.is_file() and out.read_bytes()) == before


def test_a_failure_leaves_the_earlier_report(study, tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise OSError("no room")

    (out := tmp_path / "report.html").write_bytes(write.MARK)
    monkeypatch.setattr("app.report.document.render", lambda *chapters, **matter: "new")
    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(OSError, match="no room"):
        report(study, "-o", out)
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == write.MARK


@pytest.mark.parametrize("name", ["a b.toml", "$(rm x);'.toml", "-x.toml"])
def test_the_command_survives_a_shell(name):
    command = provenance.command(Study(title="", base="brazil"), Path("/home/me", name), "a&b.html")
    fetch, run = map(shlex.split, command.splitlines())
    assert fetch == ["ecotone", "fetch", "brazil"]
    assert run == ["ecotone", "report", "./" * (name[0] == "-") + name, "-o", "a&b.html"]


def test_only_paths_inside_the_study_are_shown_whole():
    hidden = ["/home/me/a.tif", "~/me/a.tif", "../me/a.tif", r"C:\me\a.tif", r"\\host\me\a.tif"]
    assert {provenance.public_name(path) for path in hidden} == {"a.tif"}
    assert provenance.public_name("tiles/2020/*.tif") == "tiles/2020/*.tif"


def test_left_out_names_every_file_and_no_folder_outside_the_study():
    ledger = dropped_cells("2019/a.tif, /secret/b.tif", 3, "no data")
    table = provenance.left_out(SimpleNamespace(dropped=lambda: ledger))
    assert table.values.tolist() == [["2019/a.tif, b.tif", "no data", 3]]
