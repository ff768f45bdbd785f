import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file

from analysis.biomass.model import load_model
from analysis.biomass.predictor import Predictor
from analysis.errors import InputError
from tests.biomass.model_builders import random_model

FORMAT_1 = Path(__file__).with_name("format-1.safetensors")


@pytest.mark.parametrize("head", ["lp", "mlp", "fcn_film"])
def test_a_model_survives_its_file(tmp_path, head):
    model = random_model(head)
    model.save(tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.description == model.description
    for name, weight in loaded.network().state_dict().items():
        assert_array_equal(weight, model.weights[name])


def test_a_file_of_format_1_still_predicts_what_it_did():
    model = load_model(FORMAT_1)
    values = model.description.standardise(np.linspace(0, 1, 12, dtype="float32").reshape(2, 3, 2))
    assert model.description.trained_on.regions == ("Europe",)
    assert_allclose(
        Predictor(model, torch.device("cpu"))(values)[0, :, 0],
        [195.0401, 225.9274, 270.6123],
        atol=1e-3,
    )


def test_a_model_file_names_no_folder_of_the_trainer(tmp_path):
    model = load_model(FORMAT_1.with_name("format-2.safetensors"))
    encoder = replace(model.description.encoder, weights="file", path="/home/ada/secret/own.pth")
    replace(model, description=replace(model.description, encoder=encoder)).save(tmp_path / "model")
    assert b"own.pth" in (content := (tmp_path / "model").read_bytes())
    assert b"secret" not in content
    assert load_model(tmp_path / "model").description.encoder.path == str(tmp_path / "own.pth")


def test_reading_a_model_imports_no_torch():
    code = (
        "import sys, pathlib, analysis.biomass.model as model;"
        "model.load_model(pathlib.Path(sys.argv[1])); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, FORMAT_1], check=False).returncode == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "newer Ecotone"),
        ({"head": "forest"}, "damaged"),
        ({"head": "upernet"}, "damaged"),
        ({"mean": [0.0]}, "damaged"),
        ({"scale": [1.0, 0.0]}, "damaged"),
        ({"width": 10**6}, "damaged"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, change, cause):
    with safe_open(FORMAT_1, "numpy") as file:
        record = json.loads(file.metadata()["ecotone"]) | change
    path = tmp_path / "bad.safetensors"
    save_file(load_model(FORMAT_1).weights, path, {"ecotone": json.dumps(record)})
    with pytest.raises(InputError, match=f"bad.safetensors.*{cause}"):
        load_model(path)


def test_other_files_are_refused(tmp_path):
    torch.save({}, tmp_path / "pickle.pt")
    save_file({"weight": np.ones(2)}, tmp_path / "foreign.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(FORMAT_1.read_bytes()[:-10])
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a model saved by Ecotone"):
            load_model(path)
    with pytest.raises(InputError, match="do not fit"):
        replace(random_model(), weights=random_model(width=4).weights).network()
