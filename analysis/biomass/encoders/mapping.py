"""Mapping with a frozen encoder: one patch for each cell of a few pixels, just as it is scored."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from analysis.biomass.encoders.decoder import CentreUperNet
from analysis.biomass.encoders.frozen import PATCHES_PER_PASS, reopen
from analysis.biomass.model import Model
from analysis.biomass.predictor import Predictor


class EncoderPredictor(Predictor):
    """A window must start on the raster's lattice of cells, as `MapInputs.widen` makes it."""

    network: CentreUperNet

    def __init__(self, model: Model, device: torch.device) -> None:
        record = model.description.encoder
        assert record
        self.encoder = reopen(record, model.description.stack.layers[0].bands, device)
        super().__init__(model, device)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Standardised (rows, columns, bands) -> (rows, columns, 1) Mg/ha."""
        return self._over_cells(values, as_agb=True)

    def at_centres(self, samples: np.ndarray) -> np.ndarray:
        return self._agb(self._hidden(self._raw(samples)))[:, 0].cpu().numpy()

    def activations(self, values: np.ndarray) -> np.ndarray:
        return self._over_cells(values, as_agb=False)

    def _over_cells(self, values: np.ndarray, as_agb: bool) -> np.ndarray:
        side, step = self.encoder.record.patch_pixels, self.description.step
        rows, columns, bands = values.shape
        rim = (side // 2, side // 2 + step)  # the last cell's middle may lie past the edge
        raw = np.pad(self._raw(values), [rim, rim, (0, 0)], constant_values=np.nan)
        windows = sliding_window_view(raw, (side, side, bands))[:, :, 0]
        patches = windows[step // 2 :: step, step // 2 :: step]
        has_data = np.logical_or.reduceat(values.any(axis=-1), np.arange(0, rows, step), axis=0)
        has_data = np.logical_or.reduceat(has_data, np.arange(0, columns, step), axis=1)
        cells = np.zeros((*has_data.shape, 1 if as_agb else self.description.width), np.float32)
        wanted, size = np.argwhere(has_data), PATCHES_PER_PASS[self.device.type]
        for start in range(0, len(wanted), size):
            where = tuple(wanted[start : start + size].T)
            hidden = self._hidden(patches[where])
            cells[where] = (self._agb(hidden) if as_agb else hidden).cpu().numpy()
        return cells.repeat(step, axis=0).repeat(step, axis=1)[:rows, :columns]

    def _raw(self, values: np.ndarray) -> np.ndarray:
        """Undo `Description.standardise`, which leaves a pixel without data at 0 in every band."""
        scale, mean = np.array([self.description.scale, self.description.mean], np.float32)
        raw = values * scale + mean
        raw[~values.any(axis=-1)] = np.nan
        return raw

    def _hidden(self, patches: np.ndarray) -> Tensor:
        return self.network.hidden(self.encoder.features(patches))

    def _agb(self, hidden: Tensor) -> Tensor:
        return self.description.agb(self.network.output(hidden))
