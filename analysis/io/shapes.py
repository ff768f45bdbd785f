"""Shapes from any reference system as valid shapes in degrees, across the antimeridian too."""

import numpy as np
import shapely
from pyproj import CRS, Transformer
from shapely.affinity import translate

LONGEST_EDGE_M = 10_000
WORLD = shapely.box(-180, -90, 180, 90)


def to_degrees(shapes: np.ndarray, crs: CRS, exact: bool) -> np.ndarray:
    """Shapes in WGS 84. With `exact`, an edge that is straight in a projection keeps its course."""
    if crs.equals(4326, ignore_axis_order=True):
        return shapes
    if exact and crs.is_projected:
        longest_edge = LONGEST_EDGE_M / crs.axis_info[0].unit_conversion_factor
        shapes = shapely.segmentize(polygons_only(shapes), longest_edge)
    project = Transformer.from_crs(crs, 4326, always_xy=True).transform
    return shapely.transform(shapes, project, interleaved=False)


def polygons_only(shapes: np.ndarray) -> np.ndarray:
    """Valid (multi)polygons, with None for whatever has no area."""
    shapes = shapes.copy()
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[mixed] = shapely.buffer(shapes[mixed], 0)
    shapes[~(shapely.area(shapes) > 0)] = None
    return shapes


def unwrap(shapes: np.ndarray) -> np.ndarray:
    """Small shapes in one piece, passing ±180° if need be, with their middle inside that range."""
    shapes = shapes.copy()
    wide = _is_wide(shapes)
    shapes[wide] = shapely.transform(shapes[wide], lambda x, y: (x % 360, y), interleaved=False)
    beyond = shapely.bounds(shapes)[:, ::2].mean(axis=1) > 180
    shapes[beyond] = shapely.transform(shapes[beyond], lambda points: points - [360, 0])
    return shapes


def cut_at_antimeridian(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons within ±180°, from shapes that may jump there, pass it, or hold a pole."""
    shapes = shapes.copy()
    passing = np.abs(shapely.bounds(shapes)[:, ::2]).max(axis=1) > 180
    for index in np.flatnonzero(passing | _is_wide(shapes)):
        parts = [shapely.get_rings(part) for part in shapely.get_parts(shapes[index])]
        insides = ([*map(_inside, rings)] for rings in parts if len(rings))
        shapes[index] = shapely.union_all(
            [shell - shapely.union_all(holes) for shell, *holes in insides]
        )
    return polygons_only(shapes)


def _is_wide(shapes: np.ndarray) -> np.ndarray:
    west, _, east, _ = shapely.bounds(shapes).T
    return east - west > 180


def _inside(ring: shapely.LinearRing) -> shapely.Geometry:
    """What a ring encloses, within ±180°."""
    lon, lat = shapely.get_coordinates(ring).T
    steps = np.abs(np.diff(lon))
    # A leap of nearly 360° crosses the antimeridian; one of exactly 360° follows the map's edge.
    if ((steps > 340) & (steps < 359.999_999)).any():
        lon = np.unwrap(lon, period=360)
    points = np.column_stack([lon, lat])
    if abs(lon[-1] - lon[0]) > 180:  # it runs around a pole
        pole = np.copysign(90, lat.mean())
        points = np.vstack([points, [(lon[-1], pole), (lon[0], pole)]])
    (whole,) = polygons_only(np.array([shapely.Polygon(points)]))
    if whole is None:
        return shapely.Polygon()
    if np.abs(lon).max() <= 180:
        return whole
    pieces = [translate(whole, turn) & WORLD for turn in (-360, 0, 360)]
    return shapely.union_all(polygons_only(np.array(pieces)))
