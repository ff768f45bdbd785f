"""The ground that tiles cover, counted once where they overlap."""

import numpy as np
import shapely

from analysis import progress
from analysis.spatial.overlay import true_area_km2
from analysis.spatial.surface import CHUNK_TILES, point_squares
from analysis.spatial.tiles import Tiles

NEIGHBOURS = 12
SLIVER = 0.03  # of a tile's width: tiles that share less than this merely touch


def counted_km2(tiles: Tiles) -> np.ndarray:
    """(n,) each tile's area, with ground that several tiles hold divided among them."""
    return tiles.area_km2 * (1 if tiles.grid else _own_shares(tiles))


def tile_bounds(tiles: Tiles) -> np.ndarray:
    """(n, 4) west, south, east and north of `tile_polygons`."""
    if tiles.are_points:
        return point_squares(tiles, np.arange(len(tiles)))[:, ::2].reshape(-1, 4)
    return tiles.bounds()


def tile_polygons(tiles: Tiles, chosen: np.ndarray) -> np.ndarray:
    """The chosen tiles' outlines. A point stands for a square of its area."""
    if tiles.are_points:
        return shapely.polygons(point_squares(tiles, chosen))
    return tiles.shapes(chosen)


def _own_shares(tiles: Tiles) -> np.ndarray:
    """(n,) what is left of each tile once overlaps are divided evenly.

    It is exact where tiles overlap in pairs, as along the seams of two scenes, and for stacks.
    """
    from scipy.spatial import KDTree

    centres = np.column_stack([tiles.lon * np.cos(np.radians(np.median(tiles.lat))), tiles.lat])
    tree = KDTree(centres, balanced_tree=False)
    bounds = tile_bounds(tiles)
    margin = SLIVER * (bounds[:, 2:] - bounds[:, :2])
    low, high = (bounds[:, :2] + margin).T.copy(), (bounds[:, 2:] - margin).T.copy()
    shared_km2 = np.zeros(len(tiles))
    for start in progress.track(range(0, len(tiles), CHUNK_TILES)):
        own = np.arange(start, min(start + CHUNK_TILES, len(tiles)))[:, None]
        others = tree.query(centres[own[:, 0]], k=min(NEIGHBOURS + 1, len(tiles)), workers=-1)[1]
        meeting = others != own
        for starts, ends in zip(low, high, strict=True):
            meeting &= (starts[own] < ends[others]) & (ends[own] > starts[others])
        row, column = np.nonzero(meeting)
        pairs = tile_polygons(tiles, start + row), tile_polygons(tiles, others[row, column])
        shared_km2[own[:, 0]] = np.bincount(
            row, true_area_km2(shapely.intersection(*pairs)), len(own)
        )
    shared = shared_km2 / tiles.area_km2
    return np.where(shared < 1, 1 - shared / 2, 1 / (1 + shared))
