"""Distances on the ellipsoid from points to polygons."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from analysis.spatial.sphere import distance_km, lon_lat, unit_vectors

# Edges are straight in degrees; pieces this short are straight in space too, to within a metre.
SEGMENT_DEGREES = 0.04
CANDIDATE_SEGMENTS = 8


def outline_segments(shape: shapely.Geometry, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """The (m, 2) starts and ends of a polygon's edges, or of lines, cut to at most `longest`."""
    lines = shapely.boundary(shape) if shapely.get_dimensions(shape) == 2 else shape
    points, line = shapely.get_coordinates(
        shapely.get_parts(shapely.segmentize(lines, longest)), return_index=True
    )
    joined = line[1:] == line[:-1]
    return points[:-1][joined], points[1:][joined]


def distance_to_polygon_km(lon: np.ndarray, lat: np.ndarray, shape: shapely.Geometry) -> np.ndarray:
    """(n,) geodesic distances to the nearest point of a (multi)polygon in degrees; 0 inside it."""
    distances_km = np.zeros(len(lon))
    outside = ~shapely.intersects_xy(shape, lon, lat)
    lon, lat = lon[outside], lat[outside]
    places = unit_vectors(lon, lat)
    starts, ends = (unit_vectors(*ring.T) for ring in outline_segments(shape, SEGMENT_DEGREES))

    # The nearest point lies on a segment whose middle is among the nearest.
    tree = KDTree((starts + ends) / 2, balanced_tree=False)
    nearby = tree.query(places, k=range(1, min(CANDIDATE_SEGMENTS, len(starts)) + 1))[1]
    starts, spans = starts[nearby], ends[nearby] - starts[nearby]
    # Far from the segment, its chord's foot drifts unless the place is first lifted to its plane.
    height = np.vecdot(places[:, None], starts).clip(min=1e-9)[..., None]
    along = np.vecdot(places[:, None] / height - starts, spans)
    along /= np.vecdot(spans, spans).clip(min=1e-30)
    feet = starts + along.clip(0, 1)[..., None] * spans
    closeness = np.vecdot(places[:, None], feet) / np.linalg.norm(feet, axis=-1)
    nearest = feet[np.arange(len(places)), closeness.argmax(axis=1)]
    distances_km[outside] = distance_km(lon, lat, *lon_lat(nearest))
    return distances_km
