"""Finding an encoder's weights, and loading them so that no layer is left random."""

import hashlib
import os
import pickle
import re
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from analysis.biomass.encoders.architectures import Architecture, Tensors
from analysis.biomass.encoders.record import EncoderRecord
from analysis.biomass.encoders.table import Weights
from analysis.errors import InputError
from analysis.files import file_sha256

WEIGHTS_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin")


def download(name: str, weights: Weights) -> Path:
    """The publisher's file, from Hugging Face's folder on this machine if it is there."""
    from huggingface_hub import hf_hub_download

    remedy = f"get {weights.file} from its publisher and name its folder with `weights`"
    if not weights.repository:
        raise InputError(f"{name} has no weights on Hugging Face: {remedy}.")
    where = {"repo_id": weights.repository, "filename": weights.file, "revision": weights.revision}
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(**where, local_files_only=True))
    try:
        return Path(hf_hub_download(**where))
    except Exception as error:  # a broken download raises the errors of the hub's HTTP client
        raise InputError(
            f"{name}'s weights could not be had from huggingface.co/{weights.repository}: "
            f"check the network, or {remedy}."
        ) from error


def find_again(record: EncoderRecord, published: Weights) -> Path:
    """The very file that a decoder was trained with: at its `path`, or in `ECOTONE_WEIGHTS`."""
    candidates = [Path(record.path)] if record.path else []
    if folder := os.environ.get("ECOTONE_WEIGHTS"):
        files = (path for path in Path(folder).rglob("*") if path.suffix in WEIGHTS_SUFFIXES)
        candidates += sorted(files, key=lambda path: path.name != published.file)
    for path in candidates:
        if path.is_file() and file_sha256(path) == record.sha256:
            return path
    if record.weights == "hub":
        with suppress(InputError):
            if file_sha256(path := download(record.name, published)) == record.sha256:
                return path
    fault = f"huggingface.co/{published.repository} does not give them now:"
    if record.path:
        fault = f"finds no such file: put {Path(record.path).name} beside the model, or"
    raise InputError(
        f"The model needs the {record.name} weights with SHA-256 {record.sha256[:12]}…, and "
        f"{fault} set ECOTONE_WEIGHTS to a folder that holds that file."
    )


def tensors_digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for parameter in network.parameters():
        digest.update(parameter.detach().contiguous().numpy().data)
    return digest.hexdigest()


def load_strictly(architecture: Architecture, name: str, path: Path) -> None:
    """Give every tensor of the network its value from the file, or say which one cannot have it.

    Other parts of a file, such as a classifier, are ignored, but not further blocks of the encoder.
    """
    refusal = f"{path.name} does not hold {name}'s weights"
    content = _read(path)
    try:
        given = architecture.rename(content)
    except KeyError as error:
        raise InputError(f"{refusal}: it lacks {error.args[0]}.") from error
    except (AttributeError, RuntimeError, ValueError) as error:
        raise InputError(f"{refusal}: its tensors are of another network.") from error
    needed = {
        key: tensor
        for key, tensor in architecture.network.state_dict().items()
        if key not in architecture.specification.computed and "num_batches_tracked" not in key
    }
    for key, tensor in needed.items():
        if not isinstance(found := given.get(key), torch.Tensor):
            raise InputError(f"{refusal}: it lacks {key}.")
        if found.shape != tensor.shape:
            raise InputError(f"{refusal}: {key} is {list(found.shape)}, not {list(tensor.shape)}.")
        if not tensor.copy_(found).isfinite().all():
            raise InputError(f"{refusal}: {key} holds values that are not numbers.")
    body = tuple(level.lstrip("<").split(".")[0] for level in architecture.specification.levels)
    kinds = {_without_numbers(key) for key in needed if key.startswith(body)}
    if deeper := [key for key in given if key not in needed and _without_numbers(key) in kinds]:
        raise InputError(f"{refusal}: it has {deeper[0]}, so it is of a deeper network.")


def _without_numbers(key: str) -> str:
    return re.sub(r"\.\d+\.", ".#.", key)


def _read(path: Path) -> Tensors:
    """A file's tensors by name. PyTorch's restricted reader runs none of a file's code."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        # GFM's trainer saves its settings beside the weights; they are read as a plain mapping.
        with torch.serialization.safe_globals([(OrderedDict, "yacs.config.CfgNode")]):
            content = torch.load(path, map_location="cpu", weights_only=True)
        return dict(content.get("model", content.get("state_dict", content)))
    except (
        SafetensorError,
        pickle.UnpicklingError,
        AttributeError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path.name} is damaged, or holds more than tensors and so is not safe to open."
        ) from error
