"""Areas as every tool takes them: `name, geometry`, valid and in degrees within ±180°."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from analysis.decisions.transect import trace
from analysis.errors import InputError
from analysis.io.areas import polygons_of, read_polygons
from analysis.io.columns import listed
from analysis.io.formats.catalogue import GIS_SUFFIXES, ZIP
from analysis.io.formats.vetting import vet_layers
from analysis.io.shapes import cut_at_antimeridian
from analysis.io.side_files import SHAPEFILE_PARTS
from analysis.io.tables import Table, TableSource
from analysis.spatial.overlay import true_area_km2

MOST_AREAS = 1000
MOST_UPLOAD_BYTES = 50_000_000
DRAWN, TOGETHER = "Drawn area", "All together"
Areas: TypeAlias = gpd.GeoDataFrame | str | Path


def as_areas(areas: Areas) -> gpd.GeoDataFrame:
    """From a file, or from a GeoDataFrame in any reference system."""
    if isinstance(areas, gpd.GeoDataFrame):
        rows = areas.to_wkb().set_axis(np.arange(len(areas)) + 1)
        table = Table("The areas", rows, geometry=areas.active_geometry_name, crs=areas.crs)
        return polygons_of([table], TableSource(path=(table.name,)))[0]
    return read_polygons(TableSource(path=(Path(areas).name,), folder=Path(areas).parent))[0]


def with_total(areas: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """With `area_km2`. Several gain a last row for their union, where shared ground counts once."""
    if len(areas) > MOST_AREAS:
        raise InputError(f"There are {len(areas):,} polygons; measure {MOST_AREAS:,} at a time.")
    names, shapes = areas["name"].tolist(), areas.geometry.to_numpy()
    if len(areas) > 1:
        names.append(TOGETHER + " (union)" * (TOGETHER in names))
        shapes = np.append(shapes, shapely.union_all(shapes))
    columns = {"name": names, "area_km2": true_area_km2(shapes)}
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=4326)


def uploaded_areas(files: dict[str, bytes]) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """`read_polygons` of files' contents by name. A shapefile may come zipped or in parts."""
    if sum(map(len, files.values())) > MOST_UPLOAD_BYTES:
        raise InputError(f"These files are over {MOST_UPLOAD_BYTES // 10**6} MB; simplify them.")
    with TemporaryDirectory() as folder:
        names = []
        for given, content in files.items():
            name = re.sub(r"[^\w .()-]", "_", given)[-100:].lstrip(".")
            if (suffix := Path(name).suffix.lower()) in {*GIS_SUFFIXES, *ZIP.suffixes}:
                names.append(name)
            if suffix in {*GIS_SUFFIXES, *ZIP.suffixes, *SHAPEFILE_PARTS}:
                Path(folder, name).write_bytes(content)
        if not names:
            raise InputError(
                f"{listed(files)}: upload GeoJSON, a GeoPackage, KML or a zipped shapefile."
            )
        for name in names:
            try:
                vet_layers(Path(folder, name), 10 * MOST_UPLOAD_BYTES)
            except InputError as error:
                raise InputError(f"{name} was not taken: {error}.") from error
        return read_polygons(TableSource(path=tuple(names), folder=Path(folder)))


def drawn_area(corners: ArrayLike) -> gpd.GeoDataFrame:
    """The polygon through (m, 2) lon and lat whose edges are straight on the map."""
    corners = np.asarray(corners, dtype=float)
    ring = np.column_stack(trace([*corners, corners[0]]))
    drawn = shapely.simplify(shapely.Polygon(ring), 1e-6 * np.ptp(ring, axis=0).max())
    shapes = cut_at_antimeridian(np.array([drawn]))
    if shapes[0] is None:
        raise InputError("These corners enclose no area: draw it again.")
    return gpd.GeoDataFrame({"name": [DRAWN]}, geometry=shapes, crs=4326)
