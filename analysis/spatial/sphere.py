"""Longitude and latitude as points in space, as distances and as areas."""

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")
EARTH_RADIUS_KM = 6371.0088


def wrap_degrees(lon: np.ndarray) -> np.ndarray:
    """Longitudes within ±180°; those already there are unchanged to the last bit."""
    return lon - 360 * np.round(lon / 360)


def unit_vectors(lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
    """(n, 3) points on the unit sphere, where straight-line order is great-circle order."""
    lon, lat = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def lon_lat(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Degrees of (n, 3) directions of any length."""
    x, y, z = vectors.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def distance_km(
    lon: ArrayLike, lat: ArrayLike, other_lon: ArrayLike, other_lat: ArrayLike
) -> np.ndarray:
    """Pairwise geodesic distances on the WGS 84 ellipsoid."""
    return np.asarray(WGS84.inv(lon, lat, other_lon, other_lat)[2]) / 1000


def equal_area_km(lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ellipsoid's cylindrical equal-area plane. Unlike PROJ's, it does not wrap at 180°."""
    eccentricity, sine = WGS84.es**0.5, np.sin(np.radians(lat))
    authalic = sine / (1 - WGS84.es * sine**2) + np.arctanh(eccentricity * sine) / eccentricity
    return WGS84.a / 1000 * np.radians(lon), WGS84.a / 2000 * (1 - WGS84.es) * authalic
