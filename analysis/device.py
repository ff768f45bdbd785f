"""Where PyTorch computes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from analysis import progress
from analysis.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return bool(native) and torch.backends.mkldnn.is_available()


def on_cores(
    function: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> list[Result]:
    """`function` of each item, in order. On a CPU, each core takes whole items.

    Splitting each small operation across cores gains little, and stalls badly when another program
    takes one of them.
    """
    cores, results = torch.get_num_threads(), []
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        for result in (pool.map if device.type == "cpu" and cores > 1 else map)(function, items):
            results.append(result)
            progress.check()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # or threads that start later would inherit the one
    return results
