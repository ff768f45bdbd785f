"""Where a table's rows lie, checked and in WGS 84 degrees."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from analysis.errors import InputError
from analysis.io.shapes import to_degrees, unwrap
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
# O and L are west and east in Portuguese.
SEXAGESIMAL = (
    r"(?P<minus>[-−])?(?P<degrees>\d+(?:\.\d+)?)\s*(?:[°º]\s*"
    r"(?:(?P<minutes>[0-5]?\d(?:\.\d+)?)\s*['′’]\s*)?"
    r"(?:(?P<seconds>[0-5]?\d(?:\.\d+)?)\s*(?:[\"″”]|'')\s*)?)?(?P<side>[NSEWOL])?"
)


def locate(table: Table, source: TableSource) -> tuple[Table, np.ndarray, np.ndarray]:
    """The table without its rows of unknown place, and the lon and lat of the others."""
    lon, lat = read_coordinates(table, source)
    missing = np.isnan(lon)
    return table.drop(missing, "no coordinates"), lon[~missing], lat[~missing]


def locate_shapes(table: Table, source: TableSource) -> tuple[Table, np.ndarray]:
    """As `locate`, but gives the rows' shapes in degrees, or their points if they have none."""
    if source.lon or source.lat or (shapes := read_shapes(table, source)) is None:
        table, lon, lat = locate(table, source)
        return table, shapely.points(lon, lat)
    missing = shapely.is_missing(shapes)
    return table.drop(missing, "no coordinates"), shapes[~missing]


def read_coordinates(table: Table, source: TableSource) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lon and lat, both NaN if unknown. A row with a shape lies at its centroid."""
    if source.lon or source.lat or (shapes := read_shapes(table, source)) is None:
        return _from_columns(table, source)
    centres = shapely.centroid(unwrap(shapes))
    return wrap_degrees(shapely.get_x(centres)), shapely.get_y(centres)


def shape_column(table: Table) -> str | None:
    """The file's own geometry, or else a column of WKT or GeoJSON, by its name."""
    return table.geometry or table.find("lon", GEOMETRY)


def attribute_columns(table: Table) -> list[str]:
    """The columns besides the shapes."""
    shapes = shape_column(table)
    return [name for name in table.columns if name != shapes]


def read_shapes(table: Table, source: TableSource, exact: bool = False) -> np.ndarray | None:
    """Each row's shape in degrees (None where it has none), or None if no row has one.

    Only corners are projected, unless `exact`; see `analysis.io.shapes.to_degrees`.
    """
    if (column := shape_column(table)) is None:
        return None
    cells = table.frame[column].to_numpy(dtype=object, na_value=None)
    first = next((cell for cell in cells if cell), b"")
    if not isinstance(first, bytes | str):
        raise InputError(f"{table.name}: save the column {column!r} as WKB geometry.")
    if isinstance(first, bytes):
        shapes = shapely.from_wkb(np.where(cells == "", None, cells), on_invalid="fix")
    else:
        parse: Any = shapely.from_geojson if first.startswith("{") else shapely.from_wkt
        shapes = parse(cells, on_invalid="ignore")
    shapes[shapely.is_empty(shapes)] = None
    if shapely.is_missing(shapes).all() and not table.geometry:
        return None
    if table.geometry and not (source.crs or table.crs):
        raise InputError(
            f"{table.name}: it states no coordinate reference system (a shapefile's is its .prj "
            'file); set `crs`, as in "EPSG:4326".'
        )

    crs = parse_crs(source.crs or table.crs or 4326, table.name)
    west, south, east, north = np.abs(shapely.bounds(shapes)).T
    _check_units(table, np.maximum(west, east), np.maximum(south, north), crs, source)
    return to_degrees(shapes, crs, exact)


def parse_crs(crs: Any, name: str) -> CRS:
    """The reference system that a study or the file `name` states."""
    try:
        return CRS.from_user_input(crs)
    except CRSError as error:
        raise InputError(f'{name}: `crs` is unknown; write it like "EPSG:31983".') from error


def _from_columns(table: Table, source: TableSource) -> tuple[np.ndarray, np.ndarray]:
    crs = parse_crs(source.crs or 4326, table.name)
    columns = [
        table.require("lon", LONGITUDE, source.lon),
        table.require("lat", LATITUDE, source.lat),
    ]
    x, y = (
        table.numbers(column) if crs.is_projected else _degrees(table, column) for column in columns
    )
    unknown = np.isnan(x + y) | np.isin(x, FILL_VALUES) | np.isin(y, FILL_VALUES)
    unknown |= (x == 0) & (y == 0)
    x[unknown] = y[unknown] = np.nan
    _check_units(table, x, y, crs, source)
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    lon[unknown] = lat[unknown] = np.nan
    _check_degrees(table, lon, lat, source)
    return wrap_degrees(lon), lat


def _degrees(table: Table, column: str) -> np.ndarray:
    """Decimal degrees, also from forms such as 12°30'15"S."""
    cells = table.frame[column]
    if cells.dtype != "str" or not (marked := cells.str.match(r".*\d\s*([°º]|[NSEWOL]\s*$)")).any():
        return table.numbers(column, thousands=False)
    parts = cells[marked].str.strip().str.replace(",", ".").str.extract(f"^{SEXAGESIMAL}$")
    if (unreadable := parts["degrees"].isna()).any():
        row = int(unreadable.idxmax())
        raise table.error(row, f"in column {column!r}, {cells[row]!r} is not an angle")
    amounts = parts[["degrees", "minutes", "seconds"]].astype(float).fillna(0)
    angles = amounts @ [1, 1 / 60, 1 / 3600]
    negative = parts["minus"].notna() | parts["side"].isin(["S", "W", "O"])
    plain = replace(table, frame=cells.mask(marked, "").to_frame())
    values = plain.numbers(column, thousands=False)
    values[marked] = np.where(negative, -angles, angles)
    return values


def _check_units(table: Table, x: np.ndarray, y: np.ndarray, crs: CRS, source: TableSource) -> None:
    if not crs.is_projected:
        _check_degrees(table, x, y, source)
    elif np.isfinite(x).any() and not (np.abs([x, y]) > 360).any():
        raise InputError(f"{table.name}: the coordinates are in degrees, but the `crs` is not.")


def _check_degrees(table: Table, lon: np.ndarray, lat: np.ndarray, source: TableSource) -> None:
    impossible = (np.abs(lon) > 360.001) | (np.abs(lat) > 90.001)
    if not impossible.any():
        return
    first = impossible.argmax()
    if not (np.abs(lon) > 90).any() and not (np.abs(lat) > 360).any():
        cause = "longitude and latitude seem to be swapped"
    elif impossible.sum() * 2 <= np.isfinite(lon).sum():
        cause = "a decimal mark may be missing"
    elif source.crs:
        cause = "`crs` does not fit these coordinates"
    else:
        cause = 'if the coordinates are projected, set `crs`, as in "EPSG:31983"'
    place = f"longitude {lon[first]:.10g}, latitude {lat[first]:.10g}"
    raise table.error(table.frame.index[first], f"no place has {place}; {cause}")
