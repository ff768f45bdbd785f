"""True areas of polygons in degrees, and of their overlaps."""

import numpy as np
import shapely
from shapely.affinity import translate

from analysis.spatial.sphere import equal_area_km

STRAIGHT_DEGREES = 0.02  # an edge this short is straight in any projection, to within a metre
PIECE_VERTICES, MOST_CUTS = 600, 14


def true_area_km2(shapes: np.ndarray) -> np.ndarray:
    """(n,) areas on the ellipsoid of shapes whose edges are straight in degrees."""
    dense = shapely.segmentize(shapes, STRAIGHT_DEGREES)
    return shapely.area(shapely.transform(dense, equal_area_km, interleaved=False))


def with_turns(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape within ±180° and its copies a turn away, to meet things that run past that line."""
    return shapely.union_all([translate(shape, turn) for turn in (-360, 0, 360)])


def subdivide(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polygons as pieces with few vertices, so that no overlay meets a whole coastline.

    Returns the position of each piece's shape, and the pieces.
    """
    pieces, owner = shapely.get_parts(shapes, return_index=True)
    for _ in range(MOST_CUTS):
        large = shapely.get_num_coordinates(pieces) > PIECE_VERTICES
        if not large.any():
            break
        west, south, east, north = shapely.bounds(pieces[large]).T
        lon, lat = (west + east) / 2, (south + north) / 2
        quarters = [shapely.box(x, y, lon, lat) for x in (west, east) for y in (south, north)]
        cut = shapely.intersection(pieces[large], quarters).ravel()
        parts, whole = shapely.get_parts(cut, return_index=True)
        kept = shapely.area(parts) > 0
        owner = np.concatenate([owner[~large], np.tile(owner[large], 4)[whole[kept]]])
        pieces = np.concatenate([pieces[~large], parts[kept]])
    return owner, pieces


def shares_inside(shapes: np.ndarray, region: shapely.Geometry) -> np.ndarray:
    """(n,) the share of each polygon's true area that lies in `region`."""
    shapely.prepare(region)
    shares = shapely.contains(region, shapes).astype(float)
    others = np.flatnonzero(shares == 0)
    crossed = others[shapely.intersects(region, shapes[others])]
    if len(crossed):
        pieces = subdivide(np.array([region]))[1]
        piece, shape = shapely.STRtree(shapes[crossed]).query(pieces, "intersects")
        overlaps = shapely.intersection(pieces[piece], shapes[crossed[shape]])
        inside_km2 = np.bincount(shape, true_area_km2(overlaps), len(crossed))
        shares[crossed] = inside_km2 / true_area_km2(shapes[crossed])
    return shares.clip(max=1)
