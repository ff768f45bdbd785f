"""Which continent a place belongs to."""

import numpy as np
import shapely

from analysis.spatial.outlines import countries


def continent_of(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """The continent of the country under, or nearest to, each point, to within 0.05°."""
    places, positions = np.unique(np.round(lon, 1) + 1j * np.round(lat, 1), return_inverse=True)
    points = shapely.points(places.real, places.imag)
    parts = countries().explode()
    outlines = parts.geometry.to_numpy()
    owner = np.full(len(points), -1)
    part, inside = shapely.STRtree(points).query(outlines, "contains")
    owner[inside] = part
    at_sea = owner < 0
    owner[at_sea] = shapely.STRtree(outlines).nearest(points[at_sea])
    return parts["continent"].to_numpy()[owner][positions]
