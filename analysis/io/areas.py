"""Named polygons that a user wants figures for."""

from collections.abc import Iterable, Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataSourceError

from analysis.errors import InputError
from analysis.io.columns import fold
from analysis.io.coordinates import attribute_columns, read_shapes
from analysis.io.dropped import join_dropped
from analysis.io.shapes import cut_at_antimeridian, polygons_only
from analysis.io.table_files import find_layers, read_tables
from analysis.io.tables import Table, TableSource

NAMES = ("name", "nome", "nombre", "nom", "title", "label")


def read_polygons(source: TableSource) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The polygons of every layer as `name, geometry`, valid and in degrees, and the rows left out.

    Names come from a column with a usual title, else from the first text that tells the rows
    apart. A polygon without a name is called after its row.
    """
    return polygons_of(_tables(source), source)


def polygons_of(
    tables: Iterable[Table], source: TableSource
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """As `read_polygons`, of tables that are read already."""
    parts: list[tuple[str, shapely.Geometry]] = []
    ledgers = []
    for table in tables:
        shapes = read_shapes(table, source, exact=True)
        shapes = np.full(len(table), None) if shapes is None else shapely.force_2d(shapes)
        shapes[shapely.get_dimensions(shapes) != 2] = None
        mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        shapes[mixed] = polygons_only(shapes[mixed])
        shapes = cut_at_antimeridian(shapes)
        missing = shapely.is_missing(shapes)
        table = table.drop(missing, "no polygon")
        ledgers.append(table.dropped)
        parts += zip(_names(table), shapes[~missing], strict=True) if len(table) else []
    if not parts:
        raise InputError(f"{source.name}: it holds no polygon; points and lines have no area.")
    names, outlines = zip(*parts, strict=True)
    polygons = gpd.GeoDataFrame({"name": names}, geometry=list(outlines), crs=4326)
    copy = polygons.groupby("name").cumcount() + 1
    polygons["name"] += (" (" + copy.astype("str") + ")").where(copy > 1, "")
    return polygons, join_dropped(ledgers)


def _tables(source: TableSource) -> Iterator[Table]:
    """Unless a layer is chosen, all of them: Google Earth makes one of each folder."""
    for path in source.files():
        try:
            found = [one for address in find_layers(path) for one in pyogrio.list_layers(address)]
        except DataSourceError:
            found = []  # the reader says what is wrong with it
        layers = [title for title, kind in found if kind is not None]
        if len(set(layers)) < len(layers):
            raise InputError(f"{source.file_name(path)}: two of its layers have the same name.")
        for layer in layers if layers and not source.sheet else [source.sheet]:
            own = {"path": (source.file_name(path),), "sheet": layer}
            yield from read_tables(source.model_copy(update=own))


def _names(table: Table) -> pd.Series:
    numbered = "Area " + table.frame.index.astype("str").to_series(table.frame.index)
    for column in sorted(attribute_columns(table), key=lambda column: fold(column) not in NAMES):
        usual = fold(column) in NAMES
        if usual or pd.api.types.is_string_dtype(table.frame[column]):
            names = table.text(column)
            if (names != "").any() and (usual or (names.is_unique and names.str.len().max() < 80)):
                return names.where(names != "", numbered)
    return numbered
