"""Writing maps for a GIS: GeoTIFF for what lies on a grid, GeoPackage for everything else.

Each writer takes a path without a suffix, and returns the file that it wrote.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import shapely

from analysis.errors import InputError
from analysis.files import replacing
from analysis.io.cog import write_cog
from analysis.io.disk_arrays import chunks
from analysis.spatial.tiles import Grid, Tiles

WINDOW = 512
SIMULATED_TAG = {"simulated": "true"}


def write_tiles(
    stem: Path,
    tiles: Tiles,
    table: pd.DataFrame,
    chosen: np.ndarray | None = None,
    *,
    simulated: bool = False,
) -> Path:
    """A row of `table` for each tile, or for those where the (n,) `chosen` is true.

    A raster's cells become a GeoTIFF on the raster's own grid, with a band per column. There a
    categorical column holds numbers from 1, which the file's metadata names. Other tiles become a
    GeoPackage of their outlines.
    """
    if chosen is not None:
        tiles, table = tiles.take(np.flatnonzero(chosen)), table[chosen]
    if not len(tiles):
        raise InputError("No tile is selected, so there is no map to save.")
    if tiles.grid is None or tiles.cells is None:
        outline = "MultiPolygon" if tiles.corners is None else "Polygon"
        kind = "Point" if tiles.are_points else outline
        shapes = (tiles.shapes(rows) for rows in chunks(len(tiles)))
        return _write_package(stem, table, shapes, kind, "EPSG:4326", simulated)
    tags = SIMULATED_TAG.copy() if simulated else {}
    for name, column in table.select_dtypes("category").items():
        key = enumerate(column.cat.categories, 1)
        tags[str(name)] = "; ".join(f"{number}: {label}" for number, label in key)
        table = table.assign(**{str(name): (column.cat.codes + 1).where(column.notna())})
    path = stem.with_name(f"{stem.name}.tif")
    write_cells(path, tiles.grid, tiles.cells, table.astype(np.float32), np.nan, tags)
    return path


def write_bands(
    stem: Path,
    grid: Grid,
    bands: Mapping[str, np.ndarray],
    *,
    unit: str = "",
    simulated: bool = False,
) -> Path:
    """A GeoTIFF of named (height, width) bands, north row first, with NaN for nodata."""
    path, values = stem.with_name(f"{stem.name}.tif"), np.dstack(list(bands.values()))
    write_cog(path, grid, values, list(bands), unit=unit, tags=SIMULATED_TAG if simulated else None)
    return path


def write_features(stem: Path, table: pd.DataFrame, *, simulated: bool = False) -> Path:
    """A GeoPackage of a GeoDataFrame, or of the points at a plain table's `lon` and `lat`."""
    if not len(table):
        raise InputError("Nothing is selected, so there is no map to save.")
    if not isinstance(table, gpd.GeoDataFrame):
        points = gpd.points_from_xy(table["lon"], table["lat"])
        table = gpd.GeoDataFrame(table, geometry=points, crs=4326)
    kinds = set(table.geom_type.dropna())
    kinds = {"MultiPolygon"} if kinds == {"Polygon", "MultiPolygon"} else kinds
    kind = kinds.pop() if len(kinds) == 1 else "Unknown"
    shapes = (table.geometry.to_numpy()[rows] for rows in chunks(len(table)))
    columns = pd.DataFrame(table.drop(columns=table.geometry.name))
    return _write_package(stem, columns, shapes, kind, table.crs.to_wkt(), simulated)


def write_cells(
    path: Path,
    grid: Grid,
    cells: np.ndarray,
    table: pd.DataFrame,
    nodata: float,
    tags: dict[str, str] | None = None,
) -> None:
    """A band per column, window by window, since a mosaic of distant files is nearly all empty."""
    values = table.to_numpy()
    rows, columns = np.divmod(cells, grid.width)
    groups = table.groupby([rows - rows % WINDOW, columns - columns % WINDOW]).indices

    def windows() -> Iterator[tuple[int, int, np.ndarray]]:
        for (top, left), members in groups.items():
            shape = min(WINDOW, grid.height - top), min(WINDOW, grid.width - left), values.shape[1]
            window = np.full(shape, nodata, values.dtype)
            window[rows[members] - top, columns[members] - left] = values[members]
            yield int(top), int(left), window

    write_cog(path, grid, windows(), list(table), dtype=values.dtype.name, nodata=nodata, tags=tags)


def _write_package(
    stem: Path,
    table: pd.DataFrame,
    shapes: Iterable[np.ndarray],
    kind: str,
    crs: str,
    simulated: bool,
) -> Path:
    """`shapes` come a chunk at a time, since a polygon takes a kilobyte of memory."""
    if simulated:
        table = table.assign(simulated=True)
    table = table.set_axis(_field_names(table.columns), axis=1)
    # GDAL would store a category's number, not its name.
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
    schema = pa.Schema.from_pandas(table, preserve_index=False)

    def batches() -> Iterator[pa.RecordBatch]:
        for rows, part in zip(chunks(len(table)), shapes, strict=True):
            if kind == "MultiPolygon":
                polygons, owner = shapely.get_parts(part, return_index=True)
                part = shapely.multipolygons(polygons, indices=owner, out=part.copy())
            columns = pa.Table.from_pandas(table.iloc[rows], schema, preserve_index=False)
            columns = columns.append_column("geom", pa.array(shapely.to_wkb(part), pa.binary()))
            yield from columns.to_batches()

    path = stem.with_name(f"{stem.name}.gpkg")
    whole = schema.append(pa.field("geom", pa.binary()))
    with replacing(path) as scratch:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(whole, batches()),
            scratch,
            layer=stem.name,
            driver="GPKG",
            geometry_name="geom",
            geometry_type=kind,
            crs=crs,
            dataset_options={"VERSION": "1.3"},  # older QGIS warns about 1.4
        )
    return path


def _field_names(names: Iterable[str]) -> list[str]:
    """A GeoPackage's fields must differ in more than letter case, also from its own two."""
    taken, fields = {"fid", "geom"}, []
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        fields.append(name)
    return fields
