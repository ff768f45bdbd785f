"""Embeddings as colours."""

import numpy as np
import torch

from analysis.biomes.standardised import StandardisedRows
from analysis.device import choose_device

SAMPLE_TILES = 20_000


def principal_rgb(
    features: np.ndarray, rows: np.ndarray, moments: tuple[np.ndarray, np.ndarray], device: str
) -> np.ndarray:
    """(rows, 3) uint8: the first principal components of the standardised features.

    The axes come from an even sample. Each is stretched between its 2nd and 98th percentiles.
    """
    data = StandardisedRows(features, rows, choose_device(device), moments)
    sample = data.take(torch.arange(0, len(rows), max(1, len(rows) // SAMPLE_TILES)))
    axes = torch.linalg.eigh(sample.T @ sample).eigenvectors.flip(1)[
        :, torch.arange(3) % data.width
    ]
    axes *= axes.gather(0, axes.abs().argmax(dim=0, keepdim=True)).sign()  # the same on any device
    low, high = (sample @ axes).quantile(sample.new_tensor([0.02, 0.98]), dim=0)
    scores = torch.cat(data.map_blocks(lambda span, block: block @ axes))
    stretched = ((scores - low) / (high - low).clamp(min=1e-12)).clamp(0, 1)
    return (255 * stretched).round().to(torch.uint8).cpu().numpy()
