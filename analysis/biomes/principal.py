"""Embeddings as colours."""

import numpy as np
import torch

from analysis.biomes.standardised import StandardisedRows
from analysis.colours import principal_axes, score_colours
from analysis.device import choose_device

SAMPLE_TILES = 20_000


def principal_rgb(
    features: np.ndarray, rows: np.ndarray, moments: tuple[np.ndarray, np.ndarray], device: str
) -> np.ndarray:
    """(rows, 3) uint8: the standardised features' first components, found in an even sample."""
    data = StandardisedRows(features, rows, choose_device(device), moments)
    sample = data.take(torch.arange(0, len(rows), max(1, len(rows) // SAMPLE_TILES)))
    axes = sample.new_tensor(principal_axes(sample.cpu().numpy()))
    scores = torch.cat(data.map_blocks(lambda span, block: block @ axes))
    return score_colours(scores.cpu().numpy(), (sample @ axes).cpu().numpy())
