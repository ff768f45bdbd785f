"""Brazil's biomes, a year of MODIS composites, and TreeCo's tree surveys."""

import warnings
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rdata
import shapely
from PIL import Image
from pyproj import CRS

from analysis import progress
from analysis.examples.downloads import Downloads
from analysis.examples.rds import read_columns
from analysis.io.cog import write_cog
from analysis.spatial.tiles import Grid

WEST, SOUTH, EAST, NORTH = -75, -35, -33, 6.5
CELL_DEGREES = 360 / 8192


def prepare(files: Downloads, folder: Path) -> None:
    """Write the inputs that `brazil.toml` names."""
    _write_imagery(files, folder / "imagery.tif")
    _biomes(files["geo_vetor_biomas.rds"]).to_parquet(folder / "biomes.parquet")
    _records(files["treeco_inventory_records.rds"]).to_parquet(folder / "trees.parquet")


def _write_imagery(files: Downloads, path: Path) -> None:
    left, right = (int((lon + 180) / CELL_DEGREES) for lon in (WEST, EAST))
    top, bottom = (int((90 - lat) / CELL_DEGREES) for lat in (NORTH, SOUTH))
    months, bands = [], []
    for month in progress.track(range(1, 13)):
        with Image.open(files[f"world.topo.2004{month:02}.3x8192x4096.jpg"]) as image:
            months.append(np.asarray(image.crop((left, top, right, bottom))))
        bands += [f"2004-{month:02} {colour}" for colour in ("red", "green", "blue")]
    west, north = left * CELL_DEGREES - 180, 90 - top * CELL_DEGREES
    transform = (CELL_DEGREES, 0, west, 0, -CELL_DEGREES, north)
    grid = Grid(CRS(4326).to_wkt(), transform, bottom - top, right - left)
    write_cog(path, grid, np.dstack(months), bands, dtype="uint8", nodata=None)


def _biomes(path: Path) -> gpd.GeoDataFrame:
    with warnings.catch_warnings(action="ignore"):  # sf's classes come as plain lists
        frame = rdata.read_rds(path)
    shapes = [
        shapely.MultiPolygon([(rings[0], rings[1:]) for rings in polygons])
        for polygons in frame["geom"]
    ]
    return gpd.GeoDataFrame({"biome": frame["name_biome"].tolist()}, geometry=shapes, crs=4674)


def _records(path: Path) -> pd.DataFrame:
    """Every record, so that the reader of plots counts those that name no species."""
    columns = read_columns(path)
    names = {
        "plot": "ordem",
        "lon": "long1",
        "lat": "lat1",
        "species": "species.correct",
        "taxon_rank": "taxon.rank",
    }
    return pd.DataFrame({name: columns[published] for name, published in names.items()})
