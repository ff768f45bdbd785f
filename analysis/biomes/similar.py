"""The tiles and plots that look like one plot from space."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomes.results import BiomeMap, MatchedPlots
from analysis.spatial.sphere import EARTH_RADIUS_KM, distance_km, unit_vectors

MOST_PLACES = MOST_PLOTS = 5
APART = 0.12  # of the side of a square as large as all the tiles
ALIKE_SHARE = 0.1


@dataclass(frozen=True)
class Similar:
    """Similarity is the cosine of standardised embeddings: 1 if alike, about 0 if unrelated.

    Attributes
    ----------
    similarity : (tiles,) float32.
    threshold : the similarity that the most similar `ALIKE_SHARE` of the tiles reach.
    places : the most similar tiles that lie `apart_km` from the plot and from one another:
        `lon, lat, distance_km, similarity, map_label`.
    plots : the most similar plots on other tiles, by position: `plot_id, distance_km, similarity`
        and the number of `shared_species`.
    """

    similarity: np.ndarray
    threshold: float
    apart_km: float
    places: pd.DataFrame
    plots: pd.DataFrame


def find_similar(
    features: np.ndarray, biome_map: BiomeMap, plots: MatchedPlots, plot: int
) -> Similar:
    """Compare one plot's embedding with all the (n, width) `features`, read once in blocks."""
    with progress.step("Comparing the tiles"):
        similarity = _cosines(features, biome_map, plots.embedding[plot])
    tiles, table = biome_map.tiles, plots.table
    lon, lat, own_tile = (table.loc[plot, name] for name in ("lon", "lat", "tile"))

    def described(rows: pd.DataFrame) -> pd.DataFrame:
        gaps_km = distance_km(*np.broadcast_arrays(lon, lat, rows["lon"], rows["lat"]))
        return rows.assign(distance_km=gaps_km, similarity=similarity[rows["tile"]])

    apart_km = APART * float(np.sqrt(tiles.area_km2.sum()))
    chosen = _distinct(similarity, unit_vectors(tiles.lon, tiles.lat), own_tile, apart_km)
    places = pd.DataFrame({"tile": chosen, "lon": tiles.lon[chosen], "lat": tiles.lat[chosen]})
    places["map_label"] = np.array(biome_map.classes)[biome_map.map_label[chosen]]
    others = described(table[table["tile"] != own_tile]).nlargest(MOST_PLOTS, "similarity")
    others["shared_species"] = (plots.presence[others.index] & plots.presence[plot]).sum(axis=1)
    return Similar(
        similarity,
        float(np.quantile(similarity, 1 - ALIKE_SHARE)),
        apart_km,
        described(places)[["lon", "lat", "distance_km", "similarity", "map_label"]],
        others[["plot_id", "distance_km", "similarity", "shared_species"]],
    )


def _cosines(features: np.ndarray, biome_map: BiomeMap, embedding: np.ndarray) -> np.ndarray:
    import torch

    from analysis.biomes.standardised import StandardisedRows

    mean, scale = biome_map.moments
    direction = torch.nn.functional.normalize(torch.tensor((embedding - mean) / scale), dim=0)
    data = StandardisedRows(features, biome_map.embedding_rows, torch.device("cpu"), (mean, scale))
    cosines = np.empty(len(data), np.float32)

    def compare(span: slice, block: torch.Tensor) -> None:
        cosines[span] = (block @ direction.float() / block.norm(dim=1).clamp(min=1e-12)).numpy()

    data.map_blocks(compare)
    return cosines.clip(-1, 1)


def _distinct(
    similarity: np.ndarray, centres: np.ndarray, start: int, apart_km: float
) -> np.ndarray:
    """Neighbours always look alike, so each tile that is chosen rules out those around it."""
    left, chosen = similarity.copy(), [start]
    for _ in range(MOST_PLACES):
        chord = np.linalg.norm(centres - centres[chosen[-1]], axis=1)
        left[chord * EARTH_RADIUS_KM <= apart_km] = -np.inf
        if left.max() > -np.inf:
            chosen.append(int(left.argmax()))
    return np.array(chosen[1:], dtype=int)
