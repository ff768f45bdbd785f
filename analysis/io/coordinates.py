"""Where a table's rows lie, checked and in WGS 84 degrees."""

from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from analysis.errors import InputError
from analysis.io.tables import Table, TableSource
from analysis.spatial.sphere import wrap_degrees

LONGITUDE = [
    "lon|long|lng|longitude|longitud|decimal longitude|lon dd|long dd|longitude dd",
    "lon pc|centre lon|center lon|lon lowestmode|point x",
    "x|x coord|coord x|easting|utm x|utm e",
]
LATITUDE = [
    "lat|latitude|latitud|decimal latitude|lat dd|latitude dd",
    "lat pc|centre lat|center lat|lat lowestmode|point y",
    "y|y coord|coord y|northing|utm y|utm n",
]
GEOMETRY = ["geometry|geom|the geom|wkt|.geo"]
FILL_VALUES = [-999, 999, -9999, 9999, -99999, 99999, -999.9, -9999.9, -32768]


def locate(table: Table, source: TableSource) -> tuple[Table, np.ndarray, np.ndarray]:
    """The table without its rows of unknown place, and the lon and lat of the others.

    A row with a shape and no coordinate columns lies at the shape's centroid.
    """
    if source.lon or source.lat or (shapes := read_shapes(table, source)) is None:
        lon, lat = _from_columns(table, source)
    else:
        centres = shapely.centroid(shapes)
        lon, lat = wrap_degrees(shapely.get_x(centres)), shapely.get_y(centres)
    missing = np.isnan(lon) | np.isnan(lat)
    return table.drop(missing, "no coordinates"), lon[~missing], lat[~missing]


def read_shapes(table: Table, source: TableSource) -> np.ndarray | None:
    """Each row's shape in degrees (None where it has none), or None if no row has one."""
    column = table.geometry or table.find("lon", GEOMETRY)
    if column is None or not len(table):
        return None
    cells = table.frame[column].to_numpy(dtype=object, na_value=None)
    first = next((cell for cell in cells if cell), "")
    if not isinstance(first, bytes | str):
        raise InputError(f"{table.name}: save the column {column!r} as WKB geometry.")
    if isinstance(first, bytes):
        shapes = shapely.from_wkb(cells, on_invalid="fix")
    else:
        parse: Any = shapely.from_geojson if first.startswith("{") else shapely.from_wkt
        shapes = parse(cells, on_invalid="ignore")
    shapes[shapely.is_empty(shapes)] = None
    if shapely.is_missing(shapes).all() and not table.geometry:
        return None

    crs = parse_crs(source.crs or table.crs or 4326, table.name)
    if not crs.equals(4326, ignore_axis_order=True):
        project = Transformer.from_crs(crs, 4326, always_xy=True).transform
        shapes = shapely.transform(shapes, project, interleaved=False)
    bounds = np.abs(shapely.bounds(shapes))
    _check_degrees(table, bounds[:, ::2].max(axis=1), bounds[:, 1::2].max(axis=1), source)
    return shapes


def parse_crs(crs: Any, name: str) -> CRS:
    """The reference system that a study or the file `name` states."""
    try:
        return CRS.from_user_input(crs)
    except CRSError as error:
        raise InputError(f'{name}: `crs` is unknown; write it like "EPSG:31983".') from error


def _from_columns(table: Table, source: TableSource) -> tuple[np.ndarray, np.ndarray]:
    crs = parse_crs(source.crs or 4326, table.name)
    columns = (
        table.require("lon", LONGITUDE, source.lon),
        table.require("lat", LATITUDE, source.lat),
    )
    x, y = (table.numbers(column, thousands=crs.is_projected) for column in columns)
    filled = np.isin(x, FILL_VALUES) | np.isin(y, FILL_VALUES) | ((x == 0) & (y == 0))
    x[filled] = y[filled] = np.nan
    if crs.is_projected and len(x) and not (np.abs([x, y]) > 360).any():
        raise InputError(
            f"{table.name}: the coordinates look like degrees, but `crs` is projected."
        )
    missing = np.isnan(x) | np.isnan(y)
    if crs.is_geographic:
        _check_degrees(table, x, y, source)
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    lon[missing] = lat[missing] = np.nan
    _check_degrees(table, lon, lat, source)
    return wrap_degrees(lon), lat


def _check_degrees(table: Table, lon: np.ndarray, lat: np.ndarray, source: TableSource) -> None:
    impossible = (np.abs(lon) > 360) | (np.abs(lat) > 90.001)
    if not impossible.any():
        return
    first = impossible.argmax()
    if not (np.abs(lon) > 90).any() and not (np.abs(lat) > 360).any():
        cause = "longitude and latitude seem to be swapped"
    elif impossible.sum() * 2 <= np.isfinite(lon).sum():
        cause = "is a decimal mark missing, or are they swapped"
    elif source.crs:
        cause = "`crs` does not fit these coordinates"
    else:
        cause = 'if the coordinates are projected, set `crs`, as in "EPSG:31983"'
    place = f"longitude {lon[first]:.10g}, latitude {lat[first]:.10g}"
    raise table.error(table.frame.index[first], f"no place has {place}; {cause}")
