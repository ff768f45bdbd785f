"""The class that covers most of each tile."""

import geopandas as gpd
import numpy as np
import shapely
from scipy import ndimage
from shapely.affinity import translate

from analysis.spatial.distances import outline_segments
from analysis.spatial.sphere import equal_area_km
from analysis.spatial.tiles import Tiles

MAX_GRID_CELLS = 16_000_000
GROUPS_PER_SPLIT = 12


def point_labels(lon: np.ndarray, lat: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n,) positions of the first of the class polygons that holds each point; −1 for none."""
    labels = np.full(len(lon), -1, np.int16)
    for label, shape in reversed(list(enumerate(classes))):
        labels[shapely.intersects_xy(shape, lon, lat)] = label
    return labels


def majority_labels(tiles: Tiles, classes: np.ndarray) -> np.ndarray:
    """(n,) positions of the class polygon that covers most of each tile; −1 outside them all.

    Only the few tiles beside an outline are intersected with the polygons.
    """
    bounds = tiles.bounds()
    if np.abs(bounds[:, ::2]).max() > 180:  # tiles on the antimeridian see both of its sides
        copies = [[translate(shape, shift) for shift in (-360, 0, 360)] for shape in classes]
        classes = shapely.union_all(copies, axis=1)
    labels, beside_outline = _interior_labels(bounds, classes)
    doubtful = np.flatnonzero(beside_outline)
    if tiles.are_points:
        labels[doubtful] = point_labels(tiles.lon[doubtful], tiles.lat[doubtful], classes)
    elif len(doubtful):
        shapes = gpd.GeoSeries(tiles.shapes(doubtful))
        order = shapes.hilbert_distance().to_numpy().argsort()
        areas_km2 = _covered_km2(shapes.to_numpy()[order], classes)
        touched = areas_km2.max(axis=1) > 1e-9 * tiles.area_km2[doubtful[order]]
        labels[doubtful[order]] = np.where(touched, areas_km2.argmax(axis=1), -1)
    return labels


def _interior_labels(bounds: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels that hold for the (n, 4) boxes which no outline comes near, and which boxes one does.

    The outlines are drawn on a grid; each region between them needs a single test.
    """
    corner, far_corner = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    span = (far_corner - corner).clip(min=1e-6)
    cells_wanted = min(MAX_GRID_CELLS, 16 * len(bounds) + 10_000)
    cell = max(float(np.sqrt(span.prod() / cells_wanted)), span.max() / cells_wanted)
    corner, size = corner - cell, (span / cell).astype(int) + 3

    def locate(points: np.ndarray) -> np.ndarray:
        return ((points - corner) / cell).astype(np.int32).clip(0, size - 1).T

    crossed = np.zeros(size, bool)
    for shape in classes:
        outline = shapely.clip_by_rect(shape.boundary, *corner, *(corner + size * cell))
        (x, y), (next_x, next_y) = map(locate, outline_segments(outline, 0.99 * cell))
        crossed[x, y] = crossed[x, next_y] = crossed[next_x, y] = crossed[next_x, next_y] = True

    (west, south), (east, north) = locate(bounds[:, :2]), locate(bounds[:, 2:]) + 1
    total = np.pad(crossed, (1, 0)).cumsum(axis=1, dtype=np.int32).cumsum(axis=0, dtype=np.int32)
    beside = total[east, north] - total[west, north] - total[east, south] + total[west, south] > 0

    regions, region_count = ndimage.label(~crossed)
    region = regions[west, south]
    witness = np.zeros(region_count + 1, int)
    witness[region[~beside]] = np.flatnonzero(~beside)
    return point_labels(bounds[witness, 0], bounds[witness, 1], classes)[region], beside


def _covered_km2(shapes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(shapes, classes) areas of overlap. Neighbouring shapes must be neighbours in the array.

    The classes are cut down to ever smaller groups, so that no shape meets a whole coastline.
    """
    areas_km2 = np.zeros((len(shapes), len(classes)))
    window = shapely.box(*shapely.total_bounds(shapes))
    nearby = np.flatnonzero(shapely.intersects(window, shapely.envelope(classes)))
    pieces = np.array([_polygons(piece) for piece in shapely.intersection(classes[nearby], window)])
    if len(shapes) > 2 * GROUPS_PER_SPLIT and len(nearby):
        groups = np.array_split(shapes, min(GROUPS_PER_SPLIT, len(shapes) // GROUPS_PER_SPLIT))
        areas_km2[:, nearby] = np.vstack([_covered_km2(group, pieces) for group in groups])
    elif len(nearby):
        shapely.prepare(pieces)
        piece, shape = np.nonzero(shapely.intersects(pieces[:, None], shapes))
        overlaps = shapes[shape]
        cut = ~shapely.contains_properly(pieces[piece], overlaps)
        overlaps[cut] = shapely.intersection(pieces[piece[cut]], overlaps[cut])
        flat = shapely.transform(overlaps, equal_area_km, interleaved=False)
        areas_km2[shape, nearby[piece]] = shapely.area(flat)
    return areas_km2


def _polygons(piece: shapely.Geometry) -> shapely.Geometry:
    """Without the stray lines and points that cutting along an edge leaves."""
    if isinstance(piece, shapely.Polygon | shapely.MultiPolygon):
        return piece
    parts = shapely.get_parts(piece)
    return shapely.MultiPolygon(list(parts[shapely.get_dimensions(parts) == 2]))
