"""Where the embeddings lie: raster cells, polygons or points, in WGS 84 degrees."""

from dataclasses import dataclass, fields, replace
from typing import Self

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer

from analysis.spatial.sphere import EARTH_RADIUS_KM, equal_area_km, unit_vectors, wrap_degrees


@dataclass(frozen=True)
class Grid:
    """A raster's placement: CRS as WKT, the six affine coefficients, and its size in cells."""

    crs: str
    transform: tuple[float, ...]
    height: int
    width: int


@dataclass(frozen=True)
class Tiles:
    """n tiles. Build them with `from_grid`, `from_corners`, `from_polygons` or `from_points`.

    Attributes
    ----------
    lon, lat : (n,) centres in degrees.
    area_km2 : (n,) on the ellipsoid; for points, the square of their usual spacing.
    corners : (n, 4, 2) lon and lat in ring order, if every tile is a quadrilateral. A million of
        these cost a fraction of as many polygons. They may pass ±180° to stay beside the centre.
    outlines : n (multi)polygons, if tiles are polygons of any other shape.
    grid, cells : the raster and each tile's (n,) flat index in it, if tiles are cells of one.
    """

    lon: np.ndarray
    lat: np.ndarray
    area_km2: np.ndarray
    corners: np.ndarray | None = None
    outlines: gpd.GeoDataFrame | None = None
    grid: Grid | None = None
    cells: np.ndarray | None = None

    @classmethod
    def from_grid(cls, grid: Grid, cells: np.ndarray) -> Self:
        """The cells of a raster with the given flat (row-major) indices."""
        rows, columns = np.divmod(cells[:, None], grid.width)
        ring_x, ring_y = np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])
        x, y = Affine(*grid.transform) @ (columns + ring_x, rows + ring_y)
        lon, lat = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(x, y)
        return replace(cls.from_corners(np.stack([lon, lat], axis=-1)), grid=grid, cells=cells)

    @classmethod
    def from_corners(cls, corners: np.ndarray) -> Self:
        """Quadrilaterals from their (n, 4, 2) corners."""
        lon, lat = corners[..., 0], corners[..., 1]
        lon = lon - 360 * np.round((lon - lon[:, :1]) / 360)
        lon -= 360 * np.round(lon.mean(axis=1, keepdims=True) / 360)
        x, y = equal_area_km(lon, lat)
        diagonals_x, diagonals_y = x[:, 2:] - x[:, :2], y[:, 2:] - y[:, :2]
        cross = diagonals_x[:, 0] * diagonals_y[:, 1] - diagonals_x[:, 1] * diagonals_y[:, 0]
        corners = np.stack([lon, lat], axis=-1)
        return cls(lon.mean(axis=1), lat.mean(axis=1), np.abs(cross) / 2, corners=corners)

    @classmethod
    def from_polygons(cls, polygons: np.ndarray) -> Self:
        """Tiles from valid shapely polygons or multipolygons in degrees."""
        if (shapely.get_num_coordinates(polygons) == 5).all():
            return cls.from_corners(shapely.get_coordinates(polygons).reshape(-1, 5, 2)[:, :4])
        centres = shapely.centroid(polygons)
        flat = shapely.transform(polygons, equal_area_km, interleaved=False)
        outlines = gpd.GeoDataFrame(geometry=polygons, crs=4326)
        lon, lat = shapely.get_x(centres), shapely.get_y(centres)
        return cls(lon, lat, shapely.area(flat), outlines=outlines)

    @classmethod
    def from_points(cls, lon: np.ndarray, lat: np.ndarray) -> Self:
        """Points, each standing for a square as wide as the median gap to the nearest other."""
        from scipy.spatial import KDTree

        places = unit_vectors(lon, lat)
        sample = places[:: max(1, len(places) // 20_000)]
        gaps = KDTree(places, balanced_tree=False).query(sample, k=8)[0]
        gaps = np.where(gaps > 0, gaps, np.inf).min(axis=1)  # repeated places say nothing
        spacing_km = EARTH_RADIUS_KM * np.median(gaps[np.isfinite(gaps)])
        return cls(wrap_degrees(lon), lat, np.full(len(lon), spacing_km**2))

    def __len__(self) -> int:
        return len(self.lon)

    @property
    def are_points(self) -> bool:
        return self.corners is None and self.outlines is None

    def take(self, indices: np.ndarray) -> Self:
        """The tiles at the given positions."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        taken = {
            name: part[indices] for name, part in parts.items() if isinstance(part, np.ndarray)
        }
        if self.outlines is not None:
            taken["outlines"] = self.outlines.iloc[indices].reset_index(drop=True)
        return replace(self, **taken)

    def shapes(self, indices: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Shapely polygons, or points, of the tiles at the given positions."""
        if self.corners is not None:
            return shapely.polygons(self.corners[indices])
        if self.outlines is not None:
            return self.outlines.geometry.to_numpy()[indices]
        return shapely.points(self.lon[indices], self.lat[indices])

    def bounds(self) -> np.ndarray:
        """(n, 4) west, south, east and north in degrees."""
        if self.corners is not None:
            ring = list(self.corners.swapaxes(0, 1))
            return np.hstack([np.minimum.reduce(ring), np.maximum.reduce(ring)])
        if self.outlines is not None:
            return self.outlines.bounds.to_numpy()
        return np.column_stack([self.lon, self.lat, self.lon, self.lat])
