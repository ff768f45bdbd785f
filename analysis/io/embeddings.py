"""Tile embeddings from tables, GeoParquet or multi-band rasters."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.io.source import Source
from analysis.spatial.tiles import Tiles


class EmbeddingsSource(Source):
    """`[biomes] embeddings`."""


@dataclass(frozen=True)
class Embeddings:
    """One vector per tile.

    Attributes
    ----------
    name : the input's name, for messages.
    features : (tiles, width) finite float32, C order, mapped from disk.
    origin : each tile's `source` file and `row`; None for raster cells.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    tiles: Tiles
    features: np.ndarray
    origin: pd.DataFrame | None
    dropped: pd.DataFrame


def read_embeddings(source: EmbeddingsSource, folder: Path) -> Embeddings:
    """Read the tiles, streaming their vectors to a file in `folder`."""
    raise NotImplementedError
