"""A head's output at a sample's centre pixel, which is all that the loss and the scores need."""

import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from analysis import progress
from analysis.biomass.encoders.frozen import PATCHES_PER_PASS
from analysis.biomass.encoders.stored import EncodedSamples
from analysis.biomass.heads.network import Network
from analysis.biomass.model import Description, Model
from analysis.biomass.rows import in_chunks
from analysis.biomass.samples import Samples
from analysis.device import choose_device

PIXELS_PER_PASS = {"cpu": 2**13, "cuda": 2**18}


def read_inputs(samples: Samples, description: Description, rows: np.ndarray) -> Tensor:
    """The network's input, standardised: (n, channels) or (n, side, side, channels)."""
    if isinstance(samples, EncodedSamples):
        return samples.features(rows)
    values = samples.patches(rows) if description.radius else samples.centres(rows)
    return torch.from_numpy(description.standardise(values))


def input_bytes(samples: Samples, description: Description) -> int:
    """The size of one row of `read_inputs`."""
    if isinstance(samples, EncodedSamples):
        return 2 * samples.encoded.features.shape[1]
    side = samples.inputs.patch_pixels if description.radius else 1
    return 4 * side**2 * len(description.mean)


@torch.no_grad()
def predict_agb(network: Network, description: Description, inputs: Tensor) -> np.ndarray:
    """(n,) Mg/ha in float32, as on a map: the mean of the members, each clipped at 0."""
    outputs = network.at_centre(inputs.to(next(network.parameters()).device))
    return description.agb(outputs).mean(dim=1).cpu().numpy()


def predict_samples(
    network: Network, description: Description, samples: Samples, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of `rows` at a time, with their predicted biomass."""
    for part in in_chunks(rows, _rows_per_pass(network, description, samples)):
        progress.check()
        yield part, predict_agb(network, description, read_inputs(samples, description, part))


def measure_throughput(
    model: Model, samples: Samples, rows: np.ndarray, device: str
) -> tuple[float, str]:
    """Samples per second for all members, from memory, at best of five passes; and on what.

    A frozen encoder's time counts, though training did not pay it at each epoch.
    """
    chosen, description = choose_device(device), model.description
    network = model.network().to(chosen)
    if isinstance(samples, EncodedSamples):
        batch = np.array(rows[: PATCHES_PER_PASS[chosen.type]])
        prepare = partial(samples.open_encoder().features, samples.patches(batch))
    else:
        batch = np.array(rows[: _rows_per_pass(network, description, samples)])
        prepare = partial(torch.as_tensor, read_inputs(samples, description, batch))
    seconds = timeit.repeat(
        lambda: predict_agb(network, description, prepare()), repeat=5, number=1
    )
    threads = torch.get_num_threads()
    processor = f"CPU, {threads} thread{'s' * (threads > 1)}"
    hardware = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else processor
    return len(batch) / min(seconds), hardware


def _rows_per_pass(network: Network, description: Description, samples: Samples) -> int:
    kind = next(network.parameters()).device.type
    if description.encoder:
        return 2 * PATCHES_PER_PASS[kind]
    side = samples.inputs.patch_pixels if description.radius else 1
    return max(1, PIXELS_PER_PASS[kind] // side**2)
