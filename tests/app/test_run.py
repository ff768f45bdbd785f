import json
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from typer.testing import CliRunner

from analysis import InputError
from analysis.study import read_study
from app.cli import cli

COLUMNS = {
    "probe": "tiles classes accuracy mean_entropy",
    "plots": "plot_id lon lat map_label predicted_label entropy fold boundary_km",
    "auc_summary": "representation mean sd",
    "auc_species": "species fold representation auc",
    "decomposition": "fold distance_bin species total continuity reassignment",
    "dropped": "source row reason",
}


def run(*arguments):
    return CliRunner().invoke(cli, ["run", *map(str, arguments)], catch_exceptions=False).stdout


def in_new_process(*arguments):
    """Runs the command, and prints last whether it imported PyTorch."""
    program = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules));"
        "from app.cli import main; main()"
    )
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_run_writes_the_tables_and_a_second_run_computes_nothing(write_gradient, tmp_path):
    study, out = write_gradient(tmp_path), tmp_path / "out"
    assert "Left out 1 of plots.csv: plot lies outside the class map." in run(study, "--out", out)
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(pd.read_csv(out / f"{name}.csv"))
    assert set(pd.read_csv(out / "plots.csv")["map_label"]) == {"Dry", "Mid", "'=Wet"}
    tiles = gpd.read_parquet(out / "biomes.parquet")
    assert (tiles.loc[tiles.geometry.x < 0.5, "p_Dry"] > 0.5).all()
    record = json.loads((out / "run.json").read_text())
    assert len(record["inputs"]) == 3 and record["study"]["biomes"]["scoring"]["folds"] == 3

    second = in_new_process("run", study, "--out", out)
    assert "Computed nothing" in second.stdout and second.stdout.endswith("False\n")


def test_results_replace_earlier_results_but_never_other_files(write_gradient, tmp_path):
    study = write_gradient(tmp_path)
    plots = (tmp_path / "plots.csv").read_bytes()
    with pytest.raises(InputError, match=r"plots\.csv: this is not an earlier result"):
        run(study, "--out", tmp_path)
    assert (tmp_path / "plots.csv").read_bytes() == plots

    run(study, "--out", tmp_path / "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    study.write_text(study.read_text().replace('plots = "plots.csv"', ""))
    run(study, "--out", tmp_path / "out")
    left = {path.name for path in (tmp_path / "out").iterdir()}
    assert left == {"notes.txt", "probe.csv", "dropped.csv", "biomes.parquet", "run.json"}


def test_help_does_not_import_pytorch():
    assert in_new_process("--help").stdout.endswith("False\n")


def test_bad_input_is_one_sentence_and_a_failure(write_gradient, tmp_path):
    study = write_gradient(tmp_path)
    (tmp_path / "plots.csv").unlink()
    result = in_new_process("run", study)
    assert result.returncode == 1
    assert result.stderr == f"Error: plots.csv: no such file in {tmp_path}.\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[biomes", "not valid TOML"),
        ("title = 'x'", r"add a \[biomes\]"),
        ("[biomes]\nmap = 'a'", "biomes.embeddings is missing"),
        ("[biomes]\nmap = 'a'\nembeddings = 'b'\nplot = 'c'", "biomes.plot is not a known setting"),
        ("format = 2", "format 2 needs a newer Ecotone"),
    ],
)
def test_a_bad_study_names_its_file_and_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.toml: {cause}"):
        read_study(tmp_path / "mine.toml")


# Mean AUCs from an independent script with fixed C, labels at tile centres and its own folds.
CHECK_VALUES = {
    "brazil": (0.838, 1968, [0.546, 0.540, 0.569, 0.570, 0.582, 0.606]),
    "us-birds": (0.957, 2614, [0.714, 0.712, 0.754, 0.803, 0.632, 0.755]),
}


@pytest.mark.parametrize("name", [pytest.param("brazil", marks=pytest.mark.slow), "us-birds"])
def test_real_examples_agree_with_an_independent_script(mirror, tmp_path, name):
    accuracy, plot_count, aucs = CHECK_VALUES[name]
    assert "a blurred map that uses no satellite data does" in run(name, "--out", tmp_path)
    assert pd.read_csv(tmp_path / "probe.csv")["accuracy"][0] == pytest.approx(accuracy, abs=0.01)
    plots = pd.read_csv(tmp_path / "plots.csv")
    assert len(plots) == pytest.approx(plot_count, rel=0.02)  # coastal plots lie off the map
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "auc_summary.csv")["mean"][:6], aucs, atol=0.03
    )
    if name == "brazil":
        with rasterio.open(tmp_path / "biomes.tif") as written:
            entropy = np.array(list(written.sample(plots[["lon", "lat"]].to_numpy())))[:, -1]
        assert np.isclose(entropy, plots["entropy"], atol=1e-5).mean() > 0.98


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "title = 'Amazônia e Mata Atlântica'\r\n[biomes]\r\nmap = 'a'\r\nembeddings = 'b'"
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    assert read_study(tmp_path / "study.toml").title == "Amazônia e Mata Atlântica"
