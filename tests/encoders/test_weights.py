import hashlib
import shutil
import sys
from pathlib import Path
from types import ModuleType

import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from analysis.biomass.encoders.architectures import build
from analysis.biomass.encoders.frozen import first_open, reopen
from analysis.biomass.encoders.table import ENCODERS, L2A_BANDS
from analysis.biomass.encoders.weights import download, load_strictly
from analysis.errors import InputError
from tests.encoders.builders import CPU

NAME = "timm/test_resnet"


@pytest.fixture
def tensors():
    return timm.create_model("test_resnet").state_dict()


def open_file(path):
    return first_open(NAME, path, L2A_BANDS, CPU, 25, 32)


@pytest.mark.parametrize("wrapper", [None, "model", "state_dict"])
def test_every_tensor_comes_from_the_file(tmp_path, tensors, wrapper):
    path = tmp_path / "own.pth"
    torch.save({wrapper: tensors, "epoch": 3} if wrapper else tensors, path)
    encoder = open_file(path)
    for name, tensor in encoder.architecture.network.state_dict().items():
        assert torch.equal(tensor, tensors[name])
    assert encoder.record.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"layer2.0.conv1.weight": None}, r"it lacks layer2\.0\.conv1\.weight"),
        ({"bn1.running_var": None}, r"it lacks bn1\.running_var"),
        ({"bn1.bias": torch.zeros(1)}, r"bn1\.bias is \[1\], not \[32\]"),
        ({"bn1.bias": torch.full([32], torch.nan)}, r"bn1\.bias holds values that are not"),
        ({"layer1.5.bn1.bias": torch.zeros(32)}, r"it has layer1\.5\.bn1\.bias, so it is of a"),
    ],
)
def test_a_misfit_is_an_error_that_names_the_tensor(tmp_path, tensors, change, cause):
    changed = {name: one for name, one in (tensors | change).items() if one is not None}
    save_file(changed, tmp_path / "own.safetensors")
    with pytest.raises(InputError, match=rf"own\.safetensors does not hold {NAME}'s .*{cause}"):
        open_file(tmp_path / "own.safetensors")


def test_a_deep_classifier_is_not_taken_for_further_blocks(tmp_path):
    save_file(timm.create_model("efficientvit_b0").state_dict(), path := tmp_path / "a.safetensors")
    assert first_open("timm/efficientvit_b0", path, L2A_BANDS, CPU, 25, 64).record.weights == "file"


def test_dinov2_without_a_key_is_refused(tmp_path, dinov2_file):
    tensors = load_file(dinov2_file)
    del tensors["encoder.layer.4.attention.attention.key.bias"]
    save_file(tensors, tmp_path / "own.safetensors")
    with pytest.raises(InputError, match=r"lacks encoder\.layer\.4\.attention\.attention\.key"):
        load_strictly(build("facebook/dinov2-small"), "DINOv2", tmp_path / "own.safetensors")


class LeavesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_code_in_a_file_runs_and_damaged_files_are_refused(tmp_path, tensors):
    torch.save(tensors | {"extra": LeavesAFile(tmp_path / "ran")}, tmp_path / "code.pt")
    torch.save([1], tmp_path / "list.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "code.pt").read_bytes()[:5000])
    (tmp_path / "empty.pt").touch()
    (tmp_path / "page.safetensors").write_text("<html>")
    for path in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match=f"{path.name} is damaged, or holds more than"):
            open_file(path)
    assert not (tmp_path / "ran").exists()


def test_gfms_layout_is_read(tmp_path, monkeypatch):
    """SimMIM's: a student beside its teacher, the original Swin's names, and pickled settings."""
    module = ModuleType("yacs.config")
    module.CfgNode = type("CfgNode", (dict,), {"__module__": "yacs.config"})
    monkeypatch.setitem(sys.modules, "yacs", ModuleType("yacs"))
    monkeypatch.setitem(sys.modules, "yacs.config", module)
    settings = module.CfgNode(MODEL=module.CfgNode(TYPE="swin"))
    settings.__dict__["__immutable__"] = True
    with torch.device("meta"):
        architecture = build("GFM-Swin")
    network, saved = architecture.network.to_empty(device="cpu"), {}
    values = {name: number for number, name in enumerate(network.state_dict())}
    for name, tensor in network.state_dict().items():
        theirs = name
        for stage in (1, 2, 3):
            theirs = theirs.replace(f"layers.{stage}.downsample", f"layers.{stage - 1}.downsample")
        saved[f"encoder.{theirs}"] = torch.tensor(float(values[name])).expand(tensor.shape)
        saved[f"teacher.{theirs}"] = torch.tensor(-1.0).expand(tensor.shape)
    saved["encoder.mask_token"] = torch.zeros(1, 1, 128)
    torch.save({"model": saved, "config": settings}, tmp_path / "gfm.pth")
    load_strictly(architecture, "GFM-Swin", tmp_path / "gfm.pth")
    assert all((one == values[name]).all() for name, one in network.state_dict().items())


def test_only_the_weights_of_training_are_opened_again(tmp_path, tensors, monkeypatch):
    path = tmp_path / "own.safetensors"
    save_file(tensors, path)
    record = open_file(path).record
    (tmp_path / "moved").mkdir()
    shutil.copy(path, tmp_path / "moved" / "renamed.safetensors")
    save_file(timm.create_model("test_resnet").state_dict(), path)
    with pytest.raises(InputError, match=f"SHA-256 {record.sha256[:12]}.*ECOTONE_WEIGHTS"):
        reopen(record, L2A_BANDS, CPU)
    monkeypatch.setenv("ECOTONE_WEIGHTS", str(tmp_path))
    network = reopen(record, L2A_BANDS, CPU).architecture.network
    assert torch.equal(network.conv1[0].weight, tensors["conv1.0.weight"])


def test_weights_that_cannot_be_had_are_never_replaced_by_random_ones(monkeypatch):
    def refuse(**options):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(InputError, match=r"could not be had from huggingface\.co/timm/test_res"):
        open_file("hub")
    with pytest.raises(InputError, match=r"no weights on Hugging Face: get gfm\.pth"):
        download("GFM-Swin", ENCODERS["GFM-Swin"].weights)
