"""The biome map as a file for a GIS."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from analysis.biomes.results import BiomeMap
from analysis.io.disk_arrays import chunks
from analysis.io.rasters import write_cog
from analysis.spatial.tiles import Grid, Tiles

WINDOW = 512


def write_biome_map(biome_map: BiomeMap, folder: Path) -> None:
    """GeoTIFFs if the tiles are a raster's cells, else `biomes.parquet`.

    `biomes.tif` has a band per class, then the entropy. In `biome_labels.tif`, a class is the
    number of its band.
    """
    tiles, classes = biome_map.tiles, biome_map.classes
    table = pd.DataFrame(biome_map.probabilities, columns=classes).add_prefix("p_")
    table["entropy"] = biome_map.entropy
    labels = {"map_label": biome_map.map_label, "predicted_label": biome_map.predicted_label}
    if tiles.grid and tiles.cells is not None:
        _write_cells(folder / "biomes.tif", tiles.grid, tiles.cells, table, nodata=np.nan)
        numbers = pd.DataFrame(labels) + 1
        _write_cells(folder / "biome_labels.tif", tiles.grid, tiles.cells, numbers, nodata=0)
    else:
        names = {name: pd.Categorical.from_codes(label, classes) for name, label in labels.items()}
        _write_shapes(folder / "biomes.parquet", tiles, table.assign(**names))


def _write_shapes(path: Path, tiles: Tiles, table: pd.DataFrame) -> None:
    """GeoParquet in degrees, a chunk at a time, since a polygon takes a kilobyte of memory."""
    columns = pa.Table.from_pandas(table, preserve_index=False)
    geometry = {"encoding": "WKB", "geometry_types": []}
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": geometry}}
    schema = columns.schema.append(pa.field("geometry", pa.binary()))
    with pq.ParquetWriter(path, schema.with_metadata({"geo": json.dumps(geo)})) as writer:
        for rows in chunks(len(tiles)):
            shapes = pa.array(shapely.to_wkb(tiles.shapes(rows)), pa.binary())
            writer.write_table(columns[rows].append_column("geometry", shapes))


def _write_cells(
    path: Path, grid: Grid, cells: np.ndarray, table: pd.DataFrame, nodata: float
) -> None:
    """Window by window, since a mosaic of distant files is nearly all empty."""
    values = table.to_numpy()
    rows, columns = np.divmod(cells, grid.width)
    groups = table.groupby([rows - rows % WINDOW, columns - columns % WINDOW]).indices

    def windows() -> Iterator[tuple[int, int, np.ndarray]]:
        for (top, left), members in groups.items():
            shape = min(WINDOW, grid.height - top), min(WINDOW, grid.width - left), values.shape[1]
            window = np.full(shape, nodata, values.dtype)
            window[rows[members] - top, columns[members] - left] = values[members]
            yield int(top), int(left), window

    write_cog(path, grid, windows(), list(table), dtype=values.dtype.name, nodata=nodata)
