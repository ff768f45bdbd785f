"""The plane that maps are drawn in: Web Mercator metres, which keep shapes true at any zoom."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

RADIUS_M = 6_378_137.0
POLAR_LIMIT = 89.0  # the poles lie infinitely far away

Bounds = tuple[float, float, float, float]
"""West, south, east and north in degrees. East passes 180° where an area crosses that line."""


class Window(NamedTuple):
    """An image's place in the plane, in metres, and its size in pixels. Row 0 is the southmost."""

    west: float
    south: float
    east: float
    north: float
    width: int
    height: int

    @property
    def pixel_m(self) -> float:
        return (self.east - self.west) / self.width

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The (width,) x and (height,) y of pixel centres."""
        x = self.west + (np.arange(self.width) + 0.5) * self.pixel_m
        y = self.south + (np.arange(self.height) + 0.5) * (self.north - self.south) / self.height
        return x, y

    def to_pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows; the first pixel spans 0 to 1."""
        rows = (y - self.south) * (self.height / (self.north - self.south))
        return (x - self.west) / self.pixel_m, rows


def project(
    lon: ArrayLike, lat: ArrayLike, within: Bounds | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Metres east and north. With `within`, places go to the map's side of the antimeridian."""
    lon = np.asarray(lon, dtype=float)
    if within:
        lon = lon + turns_towards(lon, within)
    lat = np.radians(np.clip(np.asarray(lat, dtype=float), -POLAR_LIMIT, POLAR_LIMIT))
    return RADIUS_M * np.radians(lon), RADIUS_M * np.arcsinh(np.tan(lat))


def unproject(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Degrees of places in the plane; longitudes are not wrapped."""
    return np.degrees(x) / RADIUS_M, np.degrees(np.arctan(np.sinh(np.divide(y, RADIUS_M))))


def turns_towards(lon: np.ndarray, bounds: Bounds) -> np.ndarray:
    """The multiple of 360° that brings each longitude nearest to the middle of `bounds`."""
    return 360 * np.round(((bounds[0] + bounds[2]) / 2 - lon) / 360)


def bounds_around(lon: ArrayLike, lat: ArrayLike) -> Bounds:
    """The bounds of places, across the antimeridian if they then span under half the globe."""
    lon, lat = np.asarray(lon), np.asarray(lat)
    if np.ptp(lon) > 180 and np.ptp(lon % 360) < 180:
        lon = lon % 360
    return float(lon.min()), float(lat.min()), float(lon.max()), float(lat.max())


def project_lines(lines: ArrayLike, within: Bounds | None = None) -> tuple[np.ndarray, np.ndarray]:
    """x and y of shapely lines or rings in degrees, as one path with NaN between its parts."""
    parts = shapely.get_parts(lines)
    vertices, part = shapely.get_coordinates(parts, return_index=True)
    if within:
        middles = shapely.bounds(parts)[:, ::2].mean(axis=1)
        vertices[:, 0] += turns_towards(middles, within)[part]
    breaks = np.flatnonzero(np.diff(part)) + 1
    x, y = project(*vertices.T)
    return np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
