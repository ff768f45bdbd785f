"""A trained model on a device, ready to map windows of a raster."""

import numpy as np
import torch
from torch import Tensor

from analysis.biomass.centre_pixel import predict_agb
from analysis.biomass.model import Model


class Predictor:
    """Standardised (rows, columns, channels) -> AGB in Mg/ha, as one pass of the network gives it.

    `dtype` and `compiled` go to the network's `mapper`; most heads are too cheap to heed them.
    """

    def __init__(
        self,
        model: Model,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        compiled: bool = False,
    ) -> None:
        self.description, self.device, self.dtype = model.description, device, dtype
        self.network = model.network().to(device)
        self._outputs = self.network.mapper(dtype, compiled)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns, 1) mean AGB, or (rows, columns, 2) with the members' s.d."""
        members = self.members(torch.from_numpy(values).to(self.device))
        bands = [members.mean(dim=0)]
        if len(members) > 1:
            bands.append((members - bands[0]).square().sum(dim=0).div(len(members) - 1).sqrt())
        return torch.stack(bands, dim=-1).cpu().numpy()

    def at_centres(self, samples: np.ndarray) -> np.ndarray:
        """Standardised samples, as the network takes them -> (n,) Mg/ha."""
        return predict_agb(self.network, self.description, torch.from_numpy(samples))

    def activations(self, values: np.ndarray) -> np.ndarray:
        """The first member's last hidden layer, (rows, columns, width)."""
        return self.network.activations(torch.from_numpy(values).to(self.device)).cpu().numpy()

    @torch.inference_mode()
    def members(self, values: Tensor) -> Tensor:
        """Each member's AGB, (members, rows, columns) float32 on the device."""
        return self.description.agb(self._outputs(values))


def predictor_for(
    model: Model, device: torch.device, dtype: torch.dtype = torch.float32, compiled: bool = False
) -> Predictor:
    """The model's predictor, with its frozen encoder if it has one."""
    from analysis.biomass.encoders.mapping import EncoderPredictor

    if model.description.encoder:
        return EncoderPredictor(model, device)
    return Predictor(model, device, dtype, compiled)
