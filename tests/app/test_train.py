"""`ecotone train` and `ecotone predict`."""

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.biomass.model import load_model
from analysis.errors import InputError
from analysis.io.rasters import open_raster
from app.cli import cli
from tests.biomass.study_builders import SLOPES, vector_table, write_layer


def ecotone(line):
    result = CliRunner().invoke(cli, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vector_table().rename(columns={"agb": "agbd"}).to_csv("footprints.csv", index=False)
    (tmp_path / "study.toml").write_text(
        '[biomass]\nsamples = { path = "footprints.csv", agb = "agbd" }'
    )


def test_a_model_is_trained_on_everything_and_maps_a_raster(tmp_path):
    for _ in range(2):  # a model may replace a model
        assert "900 samples" in ecotone("train study.toml --head lp -o model.safetensors")
    assert load_model(tmp_path / "model.safetensors").description.trained_on.years == (2019, 2020)
    values = np.random.default_rng(0).normal(size=(6, 6, 4))
    write_layer(tmp_path / "vectors.tif", values)
    ecotone("predict model.safetensors vectors.tif -o agb.tif")
    assert open_raster(tmp_path / "agb.tif").read()[..., 0] == pytest.approx(
        200 + values @ SLOPES, abs=2
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train study.toml --head fcn_film -o model", "needs patches"),
        ("train study.toml --head lp --input aef -o model", "no input 'aef'"),
        ("train study.toml --head lp -o footprints.csv", "is not a model"),
        ("train study.toml --head lp -o .", "is not a model"),
        ("predict model a.tif --layer dem.tif -o agb.tif", "NAME=PATH"),
    ],
)
def test_mistakes_are_explained_and_lose_nothing(tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        ecotone(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
