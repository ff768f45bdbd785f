"""Which tile a place belongs to."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from analysis.spatial.sphere import EARTH_RADIUS_KM, distance_km, unit_vectors
from analysis.spatial.tiles import Tiles


def find_tiles(
    tiles: Tiles, lon: np.ndarray, lat: np.ndarray, max_tile_widths: float
) -> np.ndarray:
    """(n,) positions of the tile that contains each place, else of the nearest centre.

    A place more than `max_tile_widths` beyond that tile gets −1. A tile's width is the root of
    its area. Where tiles overlap, the one with the nearest centre wins.
    """
    places, centres = unit_vectors(lon, lat), unit_vectors(tiles.lon, tiles.lat)
    found = np.full(len(lon), -1)
    if not tiles.are_points:
        place, tile = _containing_pairs(tiles, centres, lon, lat)
        order = np.argsort(-np.vecdot(places[place], centres[tile]), kind="stable")
        contained, first = np.unique(place[order], return_index=True)
        found[contained] = tile[order][first]

    loose = np.flatnonzero(found < 0)
    if len(loose):
        tile = KDTree(centres, balanced_tree=False).query(places[loose])[1]
        gap_km = distance_km(lon[loose], lat[loose], tiles.lon[tile], tiles.lat[tile])
        near = gap_km <= (max_tile_widths + 0.5) * np.sqrt(tiles.area_km2[tile])
        found[loose[near]] = tile[near]
    return found


def _containing_pairs(
    tiles: Tiles, centres: np.ndarray, lon: np.ndarray, lat: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Polygons are made only for the few tiles that have a place within their reach."""
    west, south, east, north = tiles.bounds().T
    reach = np.radians(
        np.hypot(
            np.maximum(east - tiles.lon, tiles.lon - west),
            np.maximum(north - tiles.lat, tiles.lat - south),
        )
    )
    margin = 1 / EARTH_RADIUS_KM / 1000
    gap = KDTree(unit_vectors(lon, lat)).query(centres, distance_upper_bound=reach.max() + margin)[
        0
    ]
    candidates = np.flatnonzero(gap <= reach + margin)
    # A tile on the antimeridian runs past ±180°.
    points = shapely.points(np.concatenate([lon, lon - 360 * np.sign(lon)]), np.tile(lat, 2))
    place, tile = shapely.STRtree(tiles.shapes(candidates)).query(points, "intersects")
    return place % len(lon), candidates[tile]
