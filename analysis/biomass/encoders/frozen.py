"""A frozen encoder: Sentinel-2 patches in, four levels of features out."""

import math
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from analysis import progress
from analysis.biomass.encoders import weights
from analysis.biomass.encoders.architectures import Architecture, build
from analysis.biomass.encoders.bands import as_images, band_positions
from analysis.biomass.encoders.decoder import pack
from analysis.biomass.encoders.record import EncoderRecord
from analysis.errors import InputError
from analysis.files import file_sha256

PATCHES_PER_PASS = {"cpu": 8, "cuda": 128}


class FrozenEncoder:
    """`bands` names the channels of the patches that it will be given."""

    def __init__(
        self,
        architecture: Architecture,
        record: EncoderRecord,
        bands: Sequence[str],
        device: torch.device,
    ) -> None:
        self.architecture, self.record, self.device = architecture, record, device
        self._positions = band_positions(bands, record.name, architecture.specification.bands)
        self._running = threading.Lock()  # hooks would hand one thread's features to another
        architecture.network.to(device)

    def levels(self, patches: np.ndarray) -> list[Tensor]:
        """A few (n, side, side, bands) with NaN for gaps -> four (n, channels, rows, columns)."""
        values = torch.tensor(patches, dtype=torch.float32, device=self.device)
        specification = self.architecture.specification
        images = as_images(values, self._positions, specification, self.record.offset)
        with self._running:
            return read_levels(self.architecture, images)

    def features(self, patches: np.ndarray) -> Tensor:
        """Any number of patches -> what the decoder takes, (n, width) float16 on the device."""
        parts, step = [], PATCHES_PER_PASS[self.device.type]
        for start in range(0, len(patches), step):
            progress.check()
            parts.append(pack(self.levels(patches[start : start + step])))
        return torch.cat(parts)


def first_open(
    name: str,
    source: Path | Literal["hub", "random"],
    bands: Sequence[str],
    device: torch.device,
    patch_pixels: int,
    input_pixels: int | None = None,
    offset: int = 0,
) -> FrozenEncoder:
    """An encoder as a study names it. Its `record` opens the same one again."""
    try:
        architecture = _seeded(name, input_pixels)
        specification = architecture.specification
        blank = torch.zeros(1, len(specification.bands), *[specification.pixels] * 2)
        first, second, third, last = (
            (level.shape[1], level.shape[2]) for level in read_levels(architecture, blank)
        )
    except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        size = f"{input_pixels} pixels" if input_pixels else "its usual size"
        raise InputError(f"{name} cannot be built and run at {size} ({error!r}).") from error
    band_positions(bands, name, specification.bands)  # refuses before any download
    if source == "random":
        sha256 = weights.tensors_digest(architecture.network)
    else:
        path = weights.download(name, specification.weights) if source == "hub" else Path(source)
        weights.load_strictly(architecture, name, path)
        sha256 = file_sha256(path)
    record = EncoderRecord(
        name,
        "file" if isinstance(source, Path) else source,
        sha256,
        specification.pixels,
        patch_pixels,
        (first, second, third, last),
        offset,
        str(source) if isinstance(source, Path) else None,
    )
    return FrozenEncoder(architecture, record, bands, device)


@lru_cache(maxsize=1)
def reopen(record: EncoderRecord, bands: tuple[str, ...], device: torch.device) -> FrozenEncoder:
    """The encoder of a record, with those very weights or not at all."""
    architecture = _seeded(record.name, record.input_pixels)
    if record.weights != "random":
        path = weights.find_again(record, architecture.specification.weights)
        weights.load_strictly(architecture, record.name, path)
    elif weights.tensors_digest(architecture.network) != record.sha256:
        raise InputError(
            f"The model was trained on random {record.name} weights that this installation draws "
            "differently: train it again."
        )
    return FrozenEncoder(architecture, record, bands, device)


def _seeded(name: str, pixels: int | None) -> Architecture:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        architecture = build(name, pixels)
    architecture.network.eval().requires_grad_(False)
    return architecture


@torch.no_grad()
def read_levels(architecture: Architecture, images: Tensor) -> list[Tensor]:
    """Run the network, and catch its levels on the way."""
    names, caught = architecture.specification.levels, {}

    def catch(name: str, module: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> None:
        values = inputs if name.startswith("<") else output
        values = values if isinstance(values, Tensor) else values[0]
        # A copy, since the next layer may work in place.
        caught[name] = _as_map(values.clone(), architecture.channels_last)

    with ExitStack() as hooks:
        for name in names:
            module = architecture.network.get_submodule(name.removeprefix("<"))
            hooks.enter_context(module.register_forward_hook(partial(catch, name)))
        architecture.run(images)
    return [caught[name] for name in names]


def _as_map(values: Tensor, channels_last: bool) -> Tensor:
    """Tokens, or a square map in either layout -> (n, channels, rows, columns)."""
    if values.ndim == 3:
        side = math.isqrt(values.shape[1])  # what is over, in front, are class and register tokens
        values = values[:, -(side**2) :].unflatten(1, (side, side))
    elif not channels_last and values.shape[2] == values.shape[3]:
        return values
    return values.permute(0, 3, 1, 2)
