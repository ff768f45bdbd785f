"""Areas as every tool takes them: `name, geometry`, valid and in degrees within ±180°."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import ArrayLike

from analysis.decisions.transect import trace
from analysis.errors import InputError
from analysis.io.areas import polygons_of, read_polygons
from analysis.io.shapes import cut_at_antimeridian
from analysis.io.tables import Table, TableSource

MOST_AREAS = 1000
TOGETHER = "All together"
Areas = gpd.GeoDataFrame | str | Path


def as_areas(areas: Areas) -> gpd.GeoDataFrame:
    """From a file, or from a GeoDataFrame in any reference system."""
    if isinstance(areas, gpd.GeoDataFrame):
        rows = areas.to_wkb().set_axis(np.arange(len(areas)) + 1)
        table = Table("The areas", rows, geometry=areas.active_geometry_name, crs=areas.crs)
        return polygons_of([table], TableSource(path=(table.name,)))[0]
    return read_polygons(TableSource(path=(Path(areas).name,), folder=Path(areas).parent))[0]


def with_total(areas: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Several areas gain a last row for their union, in which shared ground counts once."""
    if len(areas) > MOST_AREAS:
        raise InputError(f"There are {len(areas):,} polygons; measure {MOST_AREAS:,} at a time.")
    if len(areas) == 1:
        return areas
    total = TOGETHER + " (union)" * (TOGETHER in areas["name"].tolist())
    shapes = [*areas.geometry, areas.union_all()]
    return gpd.GeoDataFrame({"name": [*areas["name"], total]}, geometry=shapes, crs=4326)


def drawn_area(corners: ArrayLike) -> gpd.GeoDataFrame:
    """The polygon through (m, 2) lon and lat whose edges are straight on the map."""
    corners = np.asarray(corners, dtype=float)
    ring = np.column_stack(trace([*corners, corners[0]]))
    drawn = shapely.simplify(shapely.Polygon(ring), 1e-6 * np.ptp(ring, axis=0).max())
    shapes = cut_at_antimeridian(np.array([drawn]))
    if shapes[0] is None:
        raise InputError("These corners enclose no area: draw it again.")
    return gpd.GeoDataFrame({"name": ["Drawn area"]}, geometry=shapes, crs=4326)
