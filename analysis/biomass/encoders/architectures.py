"""Each encoder's network, from its library, and how its publisher's file names the tensors."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from analysis.biomass.encoders import table
from analysis.biomass.encoders.record import require_libraries
from analysis.biomass.encoders.table import ENCODERS, Specification, Weights
from analysis.errors import InputError

LARGEST_USUAL_PIXELS = 256  # a patch has far fewer, so a larger input only costs time
Tensors = dict[str, Any]


@dataclass(frozen=True)
class Architecture:
    """A network with random weights.

    Attributes
    ----------
    run : takes images through all the levels.
    rename : from a published file's content to the network's tensors.
    """

    network: nn.Module
    specification: Specification
    run: Callable[[Tensor], Any]
    rename: Callable[[Tensors], Tensors] = dict
    channels_last: bool = False


def build(name: str, pixels: int | None = None) -> Architecture:
    """`pixels` changes the input size of a timm backbone."""
    require_libraries("timm")
    if name not in ENCODERS:
        return _backbone(name, pixels)
    import timm

    specification = ENCODERS[name]
    match name:
        case "CROMA":
            network = _library("torchgeo", "models").croma_large(modalities=["optical"])
            network.s2_GAP_FFN = nn.Identity()
            return Architecture(
                network, specification, lambda images: network(x_optical=images), _croma_names
            )
        case "DOFA":
            network = _library("torchgeo", "models").dofa_base_patch16_224(num_classes=0)
            network.fc_norm = nn.Identity()
            run = partial(network.forward_features, wavelengths=list(table.WAVELENGTHS_UM))
            return Architecture(network, specification, run)
        case "GFM-Swin":
            network = timm.create_model(
                "swin_base_patch4_window7_224", img_size=192, window_size=6, num_classes=0
            )
            return _from_timm(network, specification, _within("encoder."))
        case "Prithvi" | "Prithvi-2":
            variant = "prithvi_eo_v1_100" if name == "Prithvi" else "prithvi_eo_v2_100_tl"
            network = _library("terratorch", "registry").BACKBONE_REGISTRY.build(variant)
            return Architecture(
                network, specification, network.forward_features, _within("encoder.")
            )
        case "RemoteCLIP":  # the image half of OpenCLIP's ViT-B-32
            network = timm.create_model("vit_base_patch32_clip_224", num_classes=0)
            return _from_timm(network, specification)
        case "SatlasNet":
            network = _library("torchvision", "models").swin_v2_b()
            network.features[0][0] = nn.Conv2d(len(specification.bands), 128, 4, stride=4)
            network.norm = network.head = nn.Identity()
            return Architecture(network, specification, network.features, channels_last=True)
        case "ScaleMAE":
            network = _library("torchgeo", "models").scalemae_large_patch16(num_classes=0)
            network.norm, network.pos_embed = nn.Identity(), None  # it computes its positions
            return Architecture(network, specification, network.forward_features)
        case "SSL4EO-MoCo":
            network = timm.create_model("vit_small_patch16_224", in_chans=13, num_classes=0)
            network.norm = nn.Identity()
            return _from_timm(network, specification)
    assert name == "TerraMind"
    registry = _library("terratorch", "registry").BACKBONE_REGISTRY
    network = registry.build("terramind_v1_tiny", modalities=["S2L2A"])
    return Architecture(network, specification, network)


def _library(package: str, module: str) -> Any:
    """Imported only when needed: torchgeo and terratorch take many seconds."""
    require_libraries(package)
    return import_module(f"{package}.{module}")


def _backbone(name: str, pixels: int | None) -> Architecture:
    import timm

    is_dinov2 = name.startswith("facebook/")
    variant = f"vit_{name.split('-')[1]}_patch14_dinov2" if is_dinov2 else name.split("/")[1]
    try:
        published = timm.get_pretrained_cfg(variant, allow_unregistered=False)
    except RuntimeError as error:
        raise InputError(f"timm {timm.__version__} has no backbone named {variant}.") from error
    if published.input_size[0] != len(table.RGB_BANDS):
        raise InputError(f"{name} does not take colour pictures, as a timm backbone here must.")
    usual = published.input_size[-1]
    pixels = pixels or (usual if usual <= LARGEST_USUAL_PIXELS else 224)
    sized = {"img_size": pixels} if published.fixed_input_size and pixels != usual else {}
    network = timm.create_model(variant, num_classes=0, **sized)
    specification = Specification(
        table.RGB_BANDS,
        table.photograph(published.mean, published.std),
        pixels,
        _four_levels(name, getattr(network, "feature_info", [])),
        Weights(name if is_dinov2 else published.hf_hub_id),
    )
    return _from_timm(network, specification, _dinov2_names if is_dinov2 else dict)


def _four_levels(name: str, offered: Any) -> tuple[str, ...]:
    """The last four stages of a pyramid; of a plain transformer, blocks spread over its depth."""
    stages = list(getattr(offered, "info", offered))
    if len(stages) < 4:
        raise InputError(f"{name} has fewer than the four feature levels that UPerNet needs.")
    if len({stage["reduction"] for stage in stages}) == 1:
        stages = [stages[max(len(stages) * sixths // 6 - 1, 0)] for sixths in (2, 3, 4, 6)]
    return tuple(stage["module"] for stage in stages[-4:])


def _from_timm(
    network: nn.Module, specification: Specification, first: Callable[[Tensors], Tensors] = dict
) -> Architecture:
    """timm has a function for each family that reads its authors' names and resizes positions."""
    convert = getattr(import_module(type(network).__module__), "checkpoint_filter_fn", None)

    def rename(tensors: Tensors) -> Tensors:
        return convert(first(tensors), network) if convert else first(tensors)

    channels_last = getattr(network, "output_fmt", "") == "NHWC"
    return Architecture(network, specification, network, rename, channels_last)


def _within(prefix: str) -> Callable[[Tensors], Tensors]:
    """A file from pre-training holds the encoder under `prefix`, beside a decoder or a teacher."""

    def rename(tensors: Tensors) -> Tensors:
        own = [name for name in tensors if name.startswith(prefix)] or list(tensors)
        return {name.removeprefix(prefix): tensors[name] for name in own}

    return rename


def _croma_names(parts: Tensors) -> Tensors:
    return {f"s2_encoder.{name}": tensor for name, tensor in parts["s2_encoder"].items()}


DINOV2_NAMES = {
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.cls_token": "cls_token",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"^layernorm": "norm",
}


def _dinov2_names(tensors: Tensors) -> Tensors:
    """Meta's files are laid out for Transformers, with query, key and value apart."""
    renamed = {}
    for name, tensor in tensors.items():
        if ".query." in name:
            parts = [tensors[name.replace("query", part)] for part in ("query", "key", "value")]
            name, tensor = name.replace("attention.attention.query", "attn.qkv"), torch.cat(parts)
        for theirs, ours in DINOV2_NAMES.items():
            name = re.sub(theirs, ours, name)
        renamed[name] = tensor
    return renamed
