"""Where PyTorch computes."""

import torch

from analysis.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device; `auto` takes a GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0").isdigit()):
        raise InputError(f"Unknown device {name!r}: choose auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"PyTorch finds no GPU {name!r} on this machine: use --device cpu.")
    return torch.device(name)
