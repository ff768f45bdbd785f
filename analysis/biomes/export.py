"""The biome map as a file for a GIS."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from analysis.biomes.results import BiomeMap
from analysis.io.disk_arrays import chunks
from analysis.io.map_files import write_cells
from analysis.spatial.tiles import Tiles


def tile_table(biome_map: BiomeMap) -> pd.DataFrame:
    """A row per tile: `p_CLASS` for each class, `entropy`, `map_label` and `predicted_label`."""
    classes = biome_map.classes
    table = pd.DataFrame(biome_map.probabilities, columns=classes).add_prefix("p_")
    return table.assign(
        entropy=biome_map.entropy,
        map_label=pd.Categorical.from_codes(biome_map.map_label, classes),
        predicted_label=pd.Categorical.from_codes(biome_map.predicted_label, classes),
    )


def write_biome_map(biome_map: BiomeMap, folder: Path) -> None:
    """GeoTIFFs if the tiles are a raster's cells, else `biomes.parquet`.

    `biomes.tif` has a band per class, then the entropy. In `biome_labels.tif`, a class is the
    number of its band.
    """
    tiles, table = biome_map.tiles, tile_table(biome_map)
    if tiles.grid and tiles.cells is not None:
        labels = {"map_label": biome_map.map_label, "predicted_label": biome_map.predicted_label}
        values, numbers = table.drop(columns=list(labels)), pd.DataFrame(labels) + 1
        write_cells(folder / "biomes.tif", tiles.grid, tiles.cells, values, nodata=np.nan)
        write_cells(folder / "biome_labels.tif", tiles.grid, tiles.cells, numbers, nodata=0)
    else:
        _write_shapes(folder / "biomes.parquet", tiles, table)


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
