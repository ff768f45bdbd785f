"""What a biome map needs in order to be drawn at once, worked out ahead."""

from dataclasses import dataclass

import numpy as np
import shapely

from analysis.biomes.results import BiomeMap
from analysis.biomes.selection import percent_codes
from analysis.io.biomes.class_map import ClassMap
from analysis.spatial.mercator import Bounds, Window, project_lines
from analysis.spatial.surface import NO_TILE, Surface, build_surface
from analysis.spatial.tiles import Tiles

MAX_BOUNDARY_VERTICES = 25_000  # a browser redraws them all for each step of a pan
COVER_PIXELS = 300


@dataclass(frozen=True)
class BiomeDrawing:
    """A biome map in the form that its page draws.

    Attributes
    ----------
    surface : the biome map's tiles.
    boundaries : (2, m) float32 x and y of the classes' outlines in the map's plane, simplified,
        with NaN between lines.
    codes : (K, n) uint8; see `analysis.biomes.selection.percent_codes`.
    """

    surface: Surface
    boundaries: np.ndarray
    codes: np.ndarray

    def codes_in_view(self, tile_image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The image with its v tiles renumbered from 0, and those tiles' (K, v) codes."""
        seen = np.zeros(self.codes.shape[1] + 1, dtype=bool)
        seen[tile_image] = True
        numbers = np.cumsum(seen, dtype=np.int32) - 1
        numbers[NO_TILE] = NO_TILE
        return numbers[tile_image], self.codes.compress(seen[:-1], axis=1)


def draw_biomes(class_map: ClassMap, biome_map: BiomeMap) -> BiomeDrawing:
    """Prepare the surface, the boundaries and the sliders' codes."""
    surface = build_surface(biome_map.tiles)
    boundaries = _over_tiles(_boundaries(class_map, surface.bounds), surface, biome_map.tiles)
    return BiomeDrawing(surface, boundaries, percent_codes(biome_map.probabilities))


def _boundaries(class_map: ClassMap, bounds: Bounds) -> np.ndarray:
    west, south, east, north = bounds
    span = max(east - west, north - south)
    lines = shapely.boundary(class_map.classes.geometry.to_numpy())
    # Classes are cut at the antimeridian, which is no boundary.
    sides = np.clip([(west, east), (west - 360, east - 360)], -180 + 1e-6, 180 - 1e-6)
    boxes = [(left, south, right, north) for left, right in sides if left < right]
    lines = shapely.get_parts(np.concatenate([shapely.clip_by_rect(lines, *box) for box in boxes]))
    tolerance = span / 20_000
    while shapely.get_num_coordinates(lines).sum() > MAX_BOUNDARY_VERTICES:
        lines = lines[shapely.length(lines) > 20 * tolerance]
        lines = shapely.simplify(lines, tolerance, preserve_topology=False)
        tolerance *= 1.5
    # A straight line in degrees curves in the plane.
    return np.array(project_lines(shapely.segmentize(lines, span / 100), bounds), dtype=np.float32)


def _over_tiles(path: np.ndarray, surface: Surface, tiles: Tiles) -> np.ndarray:
    """The path without its stretches that run far from any tile."""
    from scipy.ndimage import binary_dilation

    window = Window(*surface.extent, COVER_PIXELS, COVER_PIXELS)
    covered = binary_dilation(surface.view(tiles, window) != NO_TILE, np.ones((3, 3)))
    columns, rows = np.clip(window.to_pixels(*np.nan_to_num(path)), 0, COVER_PIXELS - 1).astype(int)
    return np.where(covered[rows, columns], path, np.float32("nan"))
