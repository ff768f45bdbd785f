"""A biome map's tiles and class polygons, indexed so that any shape finds its own at once."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import shapely

from analysis import progress
from analysis.biomes.results import BiomeMap
from analysis.io.biomes.class_map import ClassMap
from analysis.spatial.overlay import shares_inside, subdivide, true_area_km2, with_turns
from analysis.spatial.surface import CHUNK_TILES, point_squares
from analysis.spatial.tiles import Tiles

GROUP_TILES = 32
NEIGHBOURS = 12
SLIVER = 0.03  # of a tile's width: tiles that share less than this merely touch


@dataclass(frozen=True)
class Ground:
    """What lies where, for n tiles.

    Attributes
    ----------
    groups : (g, `GROUP_TILES`) positions of neighbouring tiles; −1 pads the last group.
    boxes : (g, 4) west, south, east and north of each group.
    counted_km2 : (n,) each tile's area, with ground that several tiles hold divided among them.
    map_classes : every class of the map, also those that label no tile.
    pieces : the map cut small: `label` (a position in `map_classes`), `area_km2, geometry`.
    """

    groups: np.ndarray
    boxes: np.ndarray
    counted_km2: np.ndarray
    map_classes: list[str]
    pieces: gpd.GeoDataFrame

    def tiles_in(self, tiles: Tiles, shape: shapely.Geometry) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the tiles that reach into a polygon, and the km² of each inside it."""
        if np.abs(self.boxes[:, ::2]).max() > 180:
            shape = with_turns(shape)
        shapely.prepare(shape)
        near = self._group_tree.query(shape, "intersects")
        inner = shapely.contains(shape, self._group_tree.geometries[near])
        whole, edge = self._members(near[inner]), self._members(near[~inner])
        shares = shares_inside(tile_polygons(tiles, edge), shape)
        found = np.concatenate([whole, edge[shares > 0]])
        area_km2 = self.counted_km2[found]
        area_km2[len(whole) :] *= shares[shares > 0]
        return found, area_km2

    def classes_in(self, shape: shapely.Geometry) -> np.ndarray:
        """(map classes,) the km² of a polygon that the map gives to each class."""
        near = self.pieces.iloc[self.pieces.sindex.query(shape)]
        inside_km2 = near["area_km2"] * shares_inside(near.geometry.to_numpy(), shape)
        return np.bincount(near["label"], inside_km2, len(self.map_classes))

    def tiles_at(self, tiles: Tiles, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """The position of a tile that holds each place, or −1."""
        points = shapely.points(np.concatenate([lon, lon - 360 * np.sign(lon)]), np.tile(lat, 2))
        near = self._members(np.unique(self._group_tree.query(points)[1]))
        place, tile = shapely.STRtree(tile_polygons(tiles, near)).query(points, "intersects")
        found = np.full(len(lon), -1)
        found[place % len(lon)] = near[tile]
        return found

    def classes_at(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """The map's class at each place, as a position in `map_classes`, or −1."""
        place, piece = self.pieces.sindex.query(shapely.points(lon, lat), "intersects")
        found = np.full(len(lon), -1)
        found[place] = self.pieces["label"].to_numpy()[piece]
        return found

    @cached_property
    def _group_tree(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.box(*self.boxes.T))

    def _members(self, groups: np.ndarray) -> np.ndarray:
        members = self.groups[groups].ravel()
        return members[members >= 0]


def index_ground(class_map: ClassMap, biome_map: BiomeMap) -> Ground:
    """Group the tiles, find where they overlap, and cut the classes small."""
    tiles = biome_map.tiles
    everything = np.arange(len(tiles))
    bounds = tiles.bounds()
    if tiles.are_points:
        bounds = point_squares(tiles, everything)[:, ::2].reshape(-1, 4)
    # Strips from west to east, each cut from south to north.
    strip = tiles.lon.argsort().argsort() // (
        GROUP_TILES * int((len(tiles) / GROUP_TILES) ** 0.5 + 1)
    )
    order = np.lexsort((tiles.lat, strip))
    groups = np.pad(order, (0, -len(order) % GROUP_TILES), constant_values=-1)
    starts = everything[::GROUP_TILES]
    lowest = np.minimum.reduceat(bounds[order, :2], starts)
    highest = np.maximum.reduceat(bounds[order, 2:], starts)

    label, shapes = subdivide(class_map.classes.geometry.to_numpy())
    pieces = {"label": label, "area_km2": true_area_km2(shapes)}
    return Ground(
        groups.reshape(-1, GROUP_TILES),
        np.hstack([lowest, highest]),
        tiles.area_km2 * (1 if tiles.grid else _own_shares(tiles, bounds)),
        class_map.classes["label"].tolist(),
        gpd.GeoDataFrame(pieces, geometry=shapes, crs=4326),
    )


def tile_polygons(tiles: Tiles, chosen: np.ndarray) -> np.ndarray:
    """The chosen tiles' outlines. A point stands for a square of its area."""
    if tiles.are_points:
        return shapely.polygons(point_squares(tiles, chosen))
    return tiles.shapes(chosen)


def _own_shares(tiles: Tiles, bounds: np.ndarray) -> np.ndarray:
    """(n,) what is left of each tile once overlaps are divided evenly.

    It is exact where tiles overlap in pairs, as along the seams of two scenes, and for stacks.
    """
    from scipy.spatial import KDTree

    centres = np.column_stack([tiles.lon * np.cos(np.radians(np.median(tiles.lat))), tiles.lat])
    tree = KDTree(centres, balanced_tree=False)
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
