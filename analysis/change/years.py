"""The study's probe on the embeddings of another year."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.biomes.results import BiomeMap
from analysis.errors import InputError
from analysis.files import scratch_folder
from analysis.io.biomes.embeddings import Embeddings, EmbeddingsSource, read_embeddings
from analysis.io.dropped import dropped_cells, join_dropped
from analysis.spatial.sphere import EARTH_RADIUS_KM, unit_vectors
from analysis.spatial.tiles import Tiles

SAME_PLACE = 0.25  # of a tile's width, between the centres
SAME_SIZE = 2  # the largest ratio of two outlines' areas


@dataclass(frozen=True)
class YearProbabilities:
    """(n, K) float32 `probabilities` on the biome map's tiles, NaN where the year has none."""

    probabilities: np.ndarray
    dropped: pd.DataFrame


def map_year(
    year: int, source: EmbeddingsSource, biome_map: BiomeMap, device: str, folder: Path
) -> YearProbabilities:
    """Read a year's embeddings and apply the probe. Only the probabilities are kept."""
    with scratch_folder(folder) as scratch:
        return apply_probe(year, read_embeddings(source, scratch), biome_map, device)


def apply_probe(
    year: int, embeddings: Embeddings, biome_map: BiomeMap, device: str
) -> YearProbabilities:
    """Features are standardised as in the probe's own year, so that a shift of all tiles shows."""
    from analysis.biomes.probe import apply_weights
    from analysis.biomes.standardised import StandardisedRows
    from analysis.device import choose_device

    name, width = embeddings.name, embeddings.features.shape[1]
    if width != biome_map.feature_count:
        raise InputError(
            f"{name}: the embeddings of {year} have {width} values, but the probe was fitted to "
            f"{biome_map.feature_count}; every year must come from one model."
        )
    rows, tiles = match_tiles(embeddings.tiles, biome_map.tiles)
    if not len(rows):
        raise InputError(
            f"{name}: no tile of {year} has the place and size of one that the probe was fitted "
            "to; every year must be on the same tiles."
        )
    data = StandardisedRows(embeddings.features, rows, choose_device(device), biome_map.moments)
    probabilities = np.full(biome_map.probabilities.shape, np.nan, np.float32)
    probabilities[tiles] = apply_weights(data, biome_map.weights)
    dropped = join_dropped(
        [
            embeddings.dropped,
            dropped_cells(name, len(embeddings.tiles) - len(rows), "matches no tile of the map"),
            dropped_cells(name, len(probabilities) - len(rows), "a tile of the map is missing"),
        ]
    )
    return YearProbabilities(
        probabilities, dropped.assign(reason=f"in {year}, " + dropped["reason"])
    )


def match_tiles(tiles: Tiles, others: Tiles) -> tuple[np.ndarray, np.ndarray]:
    """Ascending positions among `tiles`, and those of the `others` at the same places."""
    from scipy.spatial import KDTree

    tree = KDTree(unit_vectors(others.lon, others.lat), balanced_tree=False)
    gaps, nearest = tree.query(unit_vectors(tiles.lon, tiles.lat))
    area_km2 = others.area_km2[nearest]
    is_same = gaps * EARTH_RADIUS_KM <= SAME_PLACE * np.sqrt(area_km2)
    if not (tiles.are_points or others.are_points):
        is_same &= np.abs(np.log(tiles.area_km2 / area_km2)) <= np.log(SAME_SIZE)
    closest_first = np.flatnonzero(is_same)[np.argsort(gaps[is_same], kind="stable")]
    rows = np.sort(closest_first[np.unique(nearest[closest_first], return_index=True)[1]])
    return rows, nearest[rows]
