"""Shapes from any reference system as valid shapes in degrees, across the antimeridian too."""

import numpy as np
import shapely
from pyproj import CRS, Transformer
from rasterio.warp import transform_geom
from shapely.affinity import translate
from shapely.geometry import shape

LONGEST_EDGE_M = 10_000


def to_degrees(shapes: np.ndarray, crs: CRS, exact: bool) -> np.ndarray:
    """Shapes in WGS 84.

    With `exact`, an edge that is straight in a projection keeps its course, and a shape that
    crosses ±180° or holds a pole is cut there.
    """
    if crs.equals(4326, ignore_axis_order=True):
        return shapes
    exact = exact and crs.is_projected
    if exact:
        shapes = shapely.segmentize(
            polygons_only(shapes), LONGEST_EDGE_M / crs.axis_info[0].unit_conversion_factor
        )
    project = Transformer.from_crs(crs, 4326, always_xy=True).transform
    moved = shapely.transform(shapes, project, interleaved=False)
    for index in np.flatnonzero(exact & _is_wide(moved)):
        moved[index] = shape(transform_geom(crs.to_wkt(), "EPSG:4326", shapes[index]))
    return moved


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
    shapes[wide] = _eastward(shapes[wide])
    beyond = shapely.bounds(shapes)[:, ::2].mean(axis=1) > 180
    shapes[beyond] = shapely.transform(shapes[beyond], lambda points: points - [360, 0])
    return shapes


def cut_at_antimeridian(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons within ±180°, from shapes that may jump there or run from 0° to 360°."""
    shapes = shapes.copy()
    for index in np.flatnonzero(_is_wide(shapes)):
        parts = shapely.get_parts(shapes[index])
        jumping = np.array([_jumps(part) for part in parts])
        if jumping.any():
            parts[jumping] = _eastward(parts[jumping])
            shapes[index] = shapely.union_all(polygons_only(parts))
    shapes = polygons_only(shapes)
    world = shapely.box(-180, -90, 180, 90)
    for index in np.flatnonzero(np.abs(shapely.bounds(shapes)[:, ::2]).max(axis=1) > 180):
        pieces = [translate(shapes[index], turn) & world for turn in (-360, 0, 360)]
        shapes[index] = shapely.union_all(polygons_only(np.array(pieces)))
    return shapes


def _is_wide(shapes: np.ndarray) -> np.ndarray:
    west, _, east, _ = shapely.bounds(shapes).T
    return east - west > 180


def _jumps(polygon: shapely.Geometry) -> bool:
    """Whether an edge leaps from about 180° to about −180°; one of 360° is the world's edge."""
    steps = np.abs(np.diff(shapely.get_coordinates(shapely.get_exterior_ring(polygon))[:, 0]))
    return bool(((steps > 340) & (steps < 359.999_999)).any())


def _eastward(shapes: np.ndarray) -> np.ndarray:
    return shapely.transform(shapes, lambda lon, lat: (lon % 360, lat), interleaved=False)
