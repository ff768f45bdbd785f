"""The biome map as a file for a GIS."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from analysis.biomes.results import BiomeMap
from analysis.io.rasters import write_cog
from analysis.spatial.tiles import Grid


def write_biome_map(biome_map: BiomeMap, folder: Path) -> None:
    """GeoTIFFs if the tiles are a raster's cells, else `biomes.parquet`.

    `biomes.tif` has a band per class, then the entropy. In `biome_labels.tif`, a class is the
    number of its band.
    """
    tiles, classes = biome_map.tiles, biome_map.classes
    table = pd.DataFrame(biome_map.probabilities, columns=classes).add_prefix("p_")
    table["entropy"] = biome_map.entropy
    labels = {"map_label": biome_map.map_label, "predicted_label": biome_map.predicted_label}
    if tiles.grid is not None:
        _write_cells(folder / "biomes.tif", tiles.grid, tiles.cells, table, nodata=np.nan)
        numbers = pd.DataFrame(labels) + 1
        _write_cells(folder / "biome_labels.tif", tiles.grid, tiles.cells, numbers, nodata=0)
    else:
        names = {name: pd.Categorical.from_codes(label, classes) for name, label in labels.items()}
        frame = gpd.GeoDataFrame(table.assign(**names), geometry=tiles.shapes(), crs=4326)
        frame.to_parquet(folder / "biomes.parquet")


def _write_cells(
    path: Path, grid: Grid, cells: np.ndarray | None, table: pd.DataFrame, nodata: float
) -> None:
    values = table.to_numpy()
    bands = np.full((grid.height, grid.width, values.shape[1]), nodata, values.dtype)
    bands.reshape(-1, values.shape[1])[cells] = values
    write_cog(path, grid, bands, list(table), dtype=values.dtype.name, nodata=nodata)
