"""`ecotone train` and `ecotone predict`."""

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.biomass.model import load_model
from analysis.biomass.trust.file import load_trust
from analysis.errors import InputError
from analysis.io.rasters import open_raster
from app.cli import cli
from tests.biomass.model_builders import random_model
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


def test_trust_is_mapped_on_request_and_leaves_the_map_as_it_is(tmp_path):
    values = np.random.default_rng(0).normal(0, 0.5, size=(6, 6, 4))
    values[0, :, 0], values[1, 0] = 9, np.nan
    write_layer(tmp_path / "vectors.tif", values)
    predict = "predict model vectors.tif -o agb.tif --trust trust.tif"
    ecotone("train study.toml --head lp -o model")
    with pytest.raises(InputError, match="neither its training samples nor its held-out errors"):
        ecotone(predict)
    ecotone("predict model vectors.tif -o plain.tif")

    assert "90% intervals" in ecotone("train study.toml --head lp -o model --trust")
    ecotone(predict)
    assert (tmp_path / "agb.tif").read_bytes() == (tmp_path / "plain.tif").read_bytes()
    low, high, _, outside = open_raster(tmp_path / "trust.tif").read().transpose(2, 0, 1)
    assert outside[0].all() and not outside[2:].any() and np.isnan([low[1, 0], outside[1, 0]]).all()
    assert (high - low)[2:] == pytest.approx(2 * 1.645 * 5, rel=0.25)  # the planted noise

    for line, cause in [
        ("predict model vectors.tif -o agb.tif --trust AGB.tif", "named for two maps"),
        ("predict model vectors.tif -o agb.tif --trust vectors.tif", "one of the inputs"),
    ]:
        with pytest.raises(InputError, match=cause):
            ecotone(line)
    random_model().save(tmp_path / "model")
    with pytest.raises(InputError, match="is of another model"):
        load_trust(tmp_path / "model")
    (tmp_path / "model.trust").write_bytes((tmp_path / "model.trust").read_bytes()[:-9])
    with pytest.raises(InputError, match="is damaged"):
        load_trust(tmp_path / "model")
