"""Untrained models whose every layer matters, and the plain way to run them."""

import numpy as np
import torch

from analysis.biomass.features import Layer, Stack
from analysis.biomass.model import Description, Model
from tests.io.raster_builders import AEF_BANDS

AEF_STACK = Stack("aef", (Layer("aef", AEF_BANDS, "AEF"),))


def random_model(head="fcn_film", stack=AEF_STACK, **changes):
    count = len(stack.channels)
    fields = {
        "mean": (0.01,) * count,
        "scale": (0.125,) * count,
        "agb_mean": 200.0,
        "agb_scale": 30.0,
    }
    fields |= {"members": 1 if head == "lp" else 3, "width": 8, "blocks": 2, "pixel_m": 10.0}
    description = Description(head, stack, **(fields | changes))
    torch.manual_seed(0)
    network = description.new_network()
    for name, tensor in network.state_dict().items():
        if "norm." in name and tensor.is_floating_point():  # fresh batch norm would do nothing
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
    return Model.from_network(description, network)


def one_pass(model, channels):
    """Mean and s.d. as (rows, columns, bands), from the network as it is trained."""
    description, network = model.description, model.network()
    standard = (channels - np.array(description.mean)) / np.array(description.scale)
    values = torch.tensor(np.nan_to_num(standard), dtype=torch.float32)
    if description.head == "fcn_film":
        images = values.permute(2, 0, 1).expand(description.members, -1, -1, -1)
        outputs = network(images, torch.arange(description.members)).permute(1, 2, 0)
    else:
        outputs = network(values.flatten(0, 1)).unflatten(0, values.shape[:2])
    agb = np.maximum(outputs.numpy() * description.agb_scale + description.agb_mean, 0)
    agb[np.isnan(channels).any(axis=-1)] = np.nan
    spread = [agb.std(axis=-1, ddof=1)] if agb.shape[-1] > 1 else []
    return np.stack([agb.mean(axis=-1), *spread], axis=-1)
