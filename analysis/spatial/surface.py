"""Which tile each pixel of a map shows.

Tile numbers are burnt into one overview image, once. A view is then a look-up whose cost depends
on the screen and not on the tiles, and it serves any layer: `colours[surface.view(...)]`.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from analysis import progress
from analysis.spatial.burn import burn
from analysis.spatial.mercator import Bounds, Window, bounds_around, project, turns_towards
from analysis.spatial.sphere import EARTH_RADIUS_KM
from analysis.spatial.tiles import Tiles

NO_TILE = -1
PIXELS_PER_TILE = 3  # along a side, in the overview
LEAST_SIDE_PIXELS = 2048
MAX_PIXELS = 40_000_000
MAX_EXACT_TILES = 10_000  # closer in than this, a view is drawn from the tiles' own outlines
CHUNK_TILES = 50_000
STRIP_ROWS = 512


@dataclass(frozen=True)
class Surface:
    """Tiles as a continuous surface in the map's plane.

    Attributes
    ----------
    bounds : of all tiles, in degrees.
    extent : the overview's west, south, east and north in the plane.
    overview : (rows, columns) int32 tile numbers, with a border of `NO_TILE`.
    boxes : (4, n) float32 west, south, east and north of each tile in the plane.
    """

    bounds: Bounds
    extent: tuple[float, float, float, float]
    overview: np.ndarray
    boxes: np.ndarray

    def view(self, tiles: Tiles, window: Window) -> np.ndarray:
        """(height, width) int32: the tile at each pixel's centre, or `NO_TILE`."""
        height, width = self.overview.shape
        whole = Window(*self.extent, width, height)
        columns, rows = whole.to_pixels(*window.centres())
        columns, rows = np.clip(columns, 0, width - 1), np.clip(rows, 0, height - 1)
        places = rows.astype(np.intp)[:, None] * width + columns.astype(np.intp)
        near = self._near(window) if window.pixel_m < whole.pixel_m else None
        if near is None or len(near) > MAX_EXACT_TILES:
            return self.overview.take(places)

        image = np.full(places.shape, NO_TILE, dtype=np.int32)
        burn(image, window, *_edges(tiles, near, self.bounds))
        # Gaps that the overview bridged stay bridged, but its blocky rim is not kept.
        gaps = np.flatnonzero(image == NO_TILE)
        for step in (0, -width - 1, -width + 1, width - 1, width + 1):
            gaps = gaps[self.overview.take(places.take(gaps) + step) != NO_TILE]
        image.put(gaps, self.overview.take(places.take(gaps)))
        return image

    def _near(self, window: Window) -> np.ndarray:
        # Doubles would have every box converted before the comparison.
        left, bottom, right, top = np.array(window[:4], dtype=np.float32)
        west, south, east, north = self.boxes
        return np.flatnonzero((west <= right) & (east >= left) & (south <= top) & (north >= bottom))


def build_surface(tiles: Tiles) -> Surface:
    """Burn the overview. Points and scattered tiles grow until they meet their neighbours."""
    everything = np.arange(len(tiles))
    chunks = np.array_split(everything, -(-len(tiles) // CHUNK_TILES))
    centres = bounds_around(tiles.lon, tiles.lat)
    degrees = tiles.bounds()
    if tiles.are_points:
        degrees = point_squares(tiles, everything)[:, ::2].reshape(-1, 4)
    degrees = degrees + np.outer(turns_towards(tiles.lon, centres), [1, 0, 1, 0])
    west, south, east, north = degrees.T
    bounds = (float(west.min()), float(south.min()), float(east.max()), float(north.max()))
    boxes = np.array([*project(west, south), *project(east, north)])

    x, y = project(tiles.lon, tiles.lat, bounds)
    side_m = float(np.median(1000 * np.sqrt(tiles.area_km2) / np.cos(np.radians(tiles.lat))))
    window = _overview_window(boxes, side_m)
    overview = np.full((window.height, window.width), NO_TILE, dtype=np.int32)
    columns, rows = window.to_pixels(x, y)
    if side_m < 2 * window.pixel_m:  # such tiles can fall between the pixels' centres
        overview[rows.astype(int), columns.astype(int)] = everything
    for chunk in progress.track(chunks):
        burn(overview, window, *_edges(tiles, chunk, bounds))

    reach_m, rim_m = _bridging(tiles, np.column_stack([x, y]), side_m)
    if reach_m:
        overview = _bridge(overview, reach_m / window.pixel_m, rim_m / window.pixel_m)
    overview[[0, -1]] = overview[:, [0, -1]] = NO_TILE
    return Surface(bounds, window[:4], overview, boxes.astype(np.float32))


def _overview_window(boxes: np.ndarray, side_m: float) -> Window:
    west, south = boxes[:2].min(axis=1)
    spans = boxes[2:].max(axis=1) - [west, south]
    pixel_m = min(side_m / PIXELS_PER_TILE, spans.max() / LEAST_SIDE_PIXELS)
    pixel_m = max(pixel_m, np.sqrt(spans.prod() / MAX_PIXELS), spans.max() / 2**16)
    width, height = (int(span / pixel_m) + 3 for span in spans)
    west, south = west - pixel_m, south - pixel_m
    return Window(west, south, west + width * pixel_m, south + height * pixel_m, width, height)


def point_squares(tiles: Tiles, chosen: np.ndarray) -> np.ndarray:
    """(n, 4, 2) corners in degrees of the squares that points stand for."""
    lon, lat = tiles.lon[chosen], tiles.lat[chosen]
    half = np.degrees(np.sqrt(tiles.area_km2[chosen]) / EARTH_RADIUS_KM) / 2
    halves = np.column_stack([np.minimum(half / np.cos(np.radians(lat)), 5 * half), half])
    ring = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return np.column_stack([lon, lat])[:, None] + ring * halves[:, None]


def _edges(
    tiles: Tiles, chosen: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chosen tiles' edges in the plane, as `burn` takes them."""
    if tiles.outlines is None:
        corners = point_squares(tiles, chosen) if tiles.corners is None else tiles.corners[chosen]
        lon = corners[..., 0] + turns_towards(tiles.lon[chosen], bounds)[:, None]
        starts = np.array(project(lon, corners[..., 1]))
        ends = np.roll(starts, -1, axis=2)
        return starts.reshape(2, -1), ends.reshape(2, -1), np.repeat(chosen, 4)
    parts, tile = shapely.get_parts(tiles.shapes(chosen), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    vertices, ring = shapely.get_coordinates(rings, return_index=True)
    owners = chosen[tile[part[ring]]]
    lon = vertices[:, 0] + turns_towards(tiles.lon[owners], bounds)
    places = np.array(project(lon, vertices[:, 1]))
    joined = np.flatnonzero(ring[1:] == ring[:-1])
    return places[:, joined], places[:, joined + 1], owners[joined]


def _bridging(tiles: Tiles, centres: np.ndarray, side_m: float) -> tuple[float, float]:
    """How far into a gap a tile may reach, and how far past the last tiles the surface runs."""
    from scipy.spatial import KDTree

    sample = centres[:: max(1, len(centres) // 5000)]
    gaps_m = KDTree(centres, balanced_tree=False).query(sample, k=min(9, len(centres)))[0]
    spacing_m = float(np.median(gaps_m[:, 1]))
    if tiles.are_points or side_m < 0.75 * spacing_m:
        return float(np.percentile(gaps_m[:, -1], 75)), max(spacing_m - side_m, 0) / 2
    # Chips cut in different projections leave slivers; other gaps are real.
    return (side_m / 2 if tiles.corners is not None and tiles.grid is None else 0), 0


def _bridge(image: np.ndarray, reach: float, rim: float) -> np.ndarray:
    """A morphological closing in which each new pixel takes the nearest tile."""
    from scipy.ndimage import distance_transform_edt

    bridged, halo = image.copy(), min(int(2 * reach) + 2, STRIP_ROWS)
    for top in progress.track(range(0, len(image), STRIP_ROWS)):
        above = min(halo, top)
        strip = np.pad(image[top - above : top + STRIP_ROWS + halo], halo, constant_values=NO_TILE)
        if strip.max() == NO_TILE:
            continue
        distance, nearest = distance_transform_edt(strip == NO_TILE, return_indices=True)
        kept = distance_transform_edt(distance <= reach) > reach - rim
        closed = np.where(kept, strip[tuple(nearest)], strip)[halo:-halo, halo:-halo]
        bridged[top : top + STRIP_ROWS] = closed[above : above + STRIP_ROWS]
    return bridged
