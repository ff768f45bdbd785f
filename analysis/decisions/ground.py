"""A biome map's tiles and class polygons, indexed so that any shape finds its own at once."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import shapely

from analysis.biomes.results import BiomeMap
from analysis.io.biomes.class_map import ClassMap
from analysis.spatial.overlay import shares_inside, subdivide, true_area_km2, with_turns
from analysis.spatial.tile_ground import tile_bounds, tile_polygons
from analysis.spatial.tiles import Tiles

GROUP_TILES = 32


@dataclass(frozen=True)
class Ground:
    """What lies where, for n tiles.

    Attributes
    ----------
    groups : (g, `GROUP_TILES`) positions of neighbouring tiles; −1 pads the last group.
    boxes : (g, 4) west, south, east and north of each group.
    map_classes : every class of the map, also those that label no tile.
    pieces : the map cut small: `label` (a position in `map_classes`), `area_km2, geometry`.
    """

    groups: np.ndarray
    boxes: np.ndarray
    map_classes: list[str]
    pieces: gpd.GeoDataFrame

    def tiles_in(
        self, biome_map: BiomeMap, shape: shapely.Geometry
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the tiles that reach into a polygon, and the km² of each inside it."""
        if np.abs(self.boxes[:, ::2]).max() > 180:
            shape = with_turns(shape)
        shapely.prepare(shape)
        near = self._group_tree.query(shape, "intersects")
        inner = shapely.contains(shape, self._group_tree.geometries[near])
        whole, edge = self._members(near[inner]), self._members(near[~inner])
        shares = shares_inside(tile_polygons(biome_map.tiles, edge), shape)
        found = np.concatenate([whole, edge[shares > 0]])
        area_km2 = biome_map.counted_km2[found]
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
    bounds = tile_bounds(tiles)
    # Strips from west to east, each cut from south to north.
    strip = tiles.lon.argsort().argsort() // (
        GROUP_TILES * int((len(tiles) / GROUP_TILES) ** 0.5 + 1)
    )
    order = np.lexsort((tiles.lat, strip))
    groups = np.pad(order, (0, -len(order) % GROUP_TILES), constant_values=-1)
    starts = np.arange(0, len(tiles), GROUP_TILES)
    lowest = np.minimum.reduceat(bounds[order, :2], starts)
    highest = np.maximum.reduceat(bounds[order, 2:], starts)

    label, shapes = subdivide(class_map.classes.geometry.to_numpy())
    pieces = {"label": label, "area_km2": true_area_km2(shapes)}
    return Ground(
        groups.reshape(-1, GROUP_TILES),
        np.hstack([lowest, highest]),
        class_map.classes["label"].tolist(),
        gpd.GeoDataFrame(pieces, geometry=shapes, crs=4326),
    )
