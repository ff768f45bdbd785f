"""A categorical map, from polygons or a raster."""

from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine
from pyproj import CRS
from rasterio import features
from shapely.geometry import shape

from analysis.errors import InputError
from analysis.io.columns import listed, natural_order
from analysis.io.coordinates import attribute_columns, read_shapes
from analysis.io.dropped import dropped_cells, join_dropped, nothing_left
from analysis.io.formats.catalogue import is_raster
from analysis.io.names import is_among, spelling_key, unify
from analysis.io.rasters import Raster, open_mosaics
from analysis.io.shapes import cut_at_antimeridian, to_degrees
from analysis.io.table_files import read_tables
from analysis.io.tables import Table, TableSource

LABEL = [
    "class name|biome name|name biome|nom bioma|nm bioma",
    "label|class|classe|clase|biome|bioma",
    "name|nome|nombre",
]
# geobr lays this over the six biomes of IBGE's map.
NEVER_A_CLASS = ["Sistema Costeiro"]
MOST_CLASSES = 250
MOST_CELLS = 100_000_000
MOST_PATCHES = 500_000
Value = TypeVar("Value")


class ClassMapSource(TableSource):
    """`[biomes] map`.

    Attributes
    ----------
    label : the column that holds the classes.
    names : names for the codes of a raster or column. Codes with one name become one class.
    leave_out : classes, by code or name, that are no part of the map.
    """

    label: str | None = None
    names: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    leave_out: tuple[str | int, ...] = ()


@dataclass(frozen=True)
class ClassMap:
    """At least two named classes.

    Attributes
    ----------
    name : the input's name, for messages.
    classes : one row per class in natural order: `label` (text) and a valid (multi)polygon in
        EPSG:4326, cut at the antimeridian.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    classes: gpd.GeoDataFrame
    dropped: pd.DataFrame

    def by_class(self, values: dict[str, Value], table: str) -> dict[str, Value]:
        """The entries of a study's `table`, under the map's own spelling of each class."""
        names, given = self.classes["label"], pd.Series(list(values), dtype="str")
        meant = spelling_key(given).map(dict(zip(spelling_key(names), names, strict=True)))
        if meant.isna().any():
            raise InputError(
                f"[{table}] names {listed(given[meant.isna()])}, but the classes of "
                f"{self.name} are {listed(names)}."
            )
        if meant.duplicated().any():
            raise InputError(f"[{table}] names {listed(meant[meant.duplicated()])} twice.")
        return dict(zip(meant, values.values(), strict=True))


def read_class_map(source: ClassMapSource) -> ClassMap:
    """Read the map, mend its polygons and merge them by class."""
    paths = source.files()
    if all(map(is_raster, paths)):
        parts = [_from_raster(raster, source) for raster in open_mosaics(paths)]
    else:
        parts = [_from_table(table, source) for table in read_tables(source)]
    if not parts:
        raise nothing_left(source.name, join_dropped([]))
    patches, codes, ledgers = zip(*parts, strict=True)
    polygons, all_codes = pd.concat(patches, ignore_index=True), pd.concat(codes)

    known = [*all_codes.unique(), *source.names.values()]
    leave_out = pd.Series(source.leave_out, dtype="str")
    if len(unknown := leave_out[~is_among(leave_out, known)]):
        raise InputError(
            f"{source.name}: `leave_out` names {listed(unknown)}, none of {listed(known)}."
        )
    polygons["label"] = unify(polygons["label"], spelling_key(polygons["label"]))
    labels = sorted(polygons["label"].unique(), key=natural_order)
    if not 2 <= len(labels) <= MOST_CLASSES:
        raise InputError(
            f"{source.name}: a map needs 2 to {MOST_CLASSES} classes, but this has {len(labels):,} "
            f"({listed(labels, 3)}); is `label` the right column?"
        )
    groups = polygons.groupby("label")["shape"]
    merged = [shapely.disjoint_subset_union_all(groups.get_group(label)) for label in labels]
    classes = gpd.GeoDataFrame({"label": labels}, geometry=merged, crs=4326)
    return ClassMap(source.name, classes, join_dropped(ledgers))


_Part = tuple[pd.DataFrame, pd.Series, pd.DataFrame]
"""The `label` and `shape` of each patch kept, every code seen, and the ledger."""


def _from_table(table: Table, source: ClassMapSource) -> _Part:
    codes = table.text(label_column(table, source))
    shapes = read_shapes(table, source, exact=True)
    if shapes is None or (len(table) and not (shapely.get_dimensions(shapes) == 2).any()):
        raise InputError(f"{table.name}: a class map needs polygons or a raster, and has neither.")
    labels, unwanted = _name_classes(codes, source)
    patches = pd.DataFrame({"label": labels, "shape": cut_at_antimeridian(shapes)})
    table = table.drop(unwanted, "its class is left out")
    table = table.drop(codes[table.frame.index] == "", "no class")
    table = table.drop(patches["shape"][table.frame.index].isna(), "no polygon")
    return patches.loc[table.frame.index], codes, table.dropped


def label_column(table: Table, source: ClassMapSource) -> str:
    """The column of classes."""
    attributes = attribute_columns(table)
    if not attributes:
        raise InputError(f"{table.name}: its shapes have no attributes; is a .dbf file missing?")
    # Areas and lengths aside, a map often has just one attribute.
    coded = [name for name in attributes if table.frame[name].dtype.kind != "f"] or attributes
    if not table.find("label", LABEL, source.label) and len(coded) == 1:
        return coded[0]
    return table.require("label", LABEL, source.label)


def _name_classes(codes: pd.Series, source: ClassMapSource) -> tuple[pd.Series, np.ndarray]:
    """Each code's label, and whether it is left out."""
    labels = codes.replace(source.names)
    unwanted = [*map(str, source.leave_out), *NEVER_A_CLASS]
    return labels, is_among(codes, unwanted) | is_among(labels, unwanted)


def _from_raster(raster: Raster, source: ClassMapSource) -> _Part:
    grid = raster.grid
    if len(raster.bands) != 1:
        raise InputError(f"{raster.name}: a class map has one band, not {len(raster.bands)}.")
    if grid.height * grid.width > MOST_CELLS:
        raise InputError(f"{raster.name}: it has over {MOST_CELLS:,} cells; clip or coarsen it.")
    values = raster.read()[..., 0]
    present = np.unique(values[~np.isnan(values)])
    if (present != present.round()).any() or len(present) > MOST_CLASSES:
        raise InputError(f"{raster.name}: its values are measurements, not codes of classes.")
    codes = pd.Series(present.astype(int)).astype("str").set_axis(present)
    labels, unwanted = _name_classes(codes, source)
    kept = np.isin(values, present[~unwanted])
    traced = features.shapes(values, kept, transform=Affine(*grid.transform))
    found = [(shape(outline), value) for outline, value in islice(traced, MOST_PATCHES + 1)]
    if len(found) > MOST_PATCHES:
        raise InputError(f"{raster.name}: it has over {MOST_PATCHES:,} patches; sieve it first.")
    shapes = to_degrees(np.array([patch for patch, _ in found]), CRS(grid.crs), exact=True)
    patch_labels = labels.loc[[value for _, value in found]].to_numpy()
    patches = pd.DataFrame({"label": patch_labels, "shape": cut_at_antimeridian(shapes)})
    left_out = int((~np.isnan(values) & ~kept).sum())
    return patches, codes, dropped_cells(raster.name, left_out, "its class is left out")
