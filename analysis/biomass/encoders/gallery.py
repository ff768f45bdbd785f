"""What an encoder sees in a few samples: its features, reduced to three colours."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analysis.biomass.encoders.stored import EncodedSamples
from analysis.biomass.encoders.table import RGB_BANDS
from analysis.biomass.experiments import Experiment
from analysis.biomass.rows import draw_at_most
from analysis.colours import principal_colours, true_colours

SAMPLES, MOST_RANKED, MOST_CELLS_A_SIDE = 8, 100_000, 16


@dataclass(frozen=True)
class Gallery:
    """The same samples for each of a study's encoders, from low biomass to high.

    Attributes
    ----------
    agb : (n,) observed, in Mg/ha.
    imagery : (n, side, side, 3) uint8 true colour.
    colours : (n, cells, cells, 3) uint8: the first principal components of all four levels, over
        these samples together. Like colours mean like features; hues mean nothing.
    """

    label: str
    agb: np.ndarray
    imagery: np.ndarray
    colours: np.ndarray


def encoder_gallery(setup: dict[str, Any], folder: Path, device: str) -> Gallery:
    """`setup` holds the fields of an `Experiment` with an encoder."""
    import torch
    from torch.nn import functional

    from analysis.biomass.encoders.bands import band_positions

    experiment = Experiment(**setup, folder=folder, device=device)
    samples, agb = experiment.samples, experiment.footprints.agb
    assert isinstance(samples, EncodedSamples)
    some = np.array(draw_at_most(experiment.blocks.rows, MOST_RANKED, 0, folder))
    ranks = ((np.arange(SAMPLES) + 0.5) * len(some) / SAMPLES).astype(int)
    rows = np.unique(some[np.argsort(agb[some], kind="stable")[ranks]])
    order = np.argsort(agb[rows], kind="stable")
    patches = samples.patches(rows)[order]

    levels = samples.open_encoder().levels(patches)
    side = min(levels[0].shape[-1], MOST_CELLS_A_SIDE)
    parts = []
    for level in levels:  # each gets the same variance, and so the same say
        cells = functional.interpolate(level, side, mode="bilinear", antialias=True)
        cells = functional.normalize(cells.permute(0, 2, 3, 1).flatten(0, 2), dim=1)
        cells -= cells.mean(dim=0)
        parts.append(cells / cells.norm().clamp_min(1e-12))
    colours = principal_colours(torch.cat(parts, dim=1).cpu().numpy())

    rgb = patches[..., np.array(band_positions(samples.stack.layers[0].bands, "", RGB_BANDS))]
    return Gallery(
        samples.encoded.label,
        agb[rows][order],
        true_colours(rgb, gamma=0.7),
        colours.reshape(len(rows), side, side, 3),
    )
