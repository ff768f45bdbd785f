"""GIS layers: shapefiles (zipped too), GeoPackages and GeoJSON."""

import zipfile
from pathlib import Path, PurePosixPath

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from analysis.errors import InputError
from analysis.io.columns import listed

LAYERS = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".kml"}


def find_layers(path: Path) -> list[str]:
    """GDAL's address for the GIS file at `path`, or for each one in that archive."""
    if path.suffix.lower() in LAYERS:
        return [str(path)]
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
    return [
        f"/vsizip/{path}/{member}"
        for member in members
        if member.suffix.lower() in LAYERS - {".json"}
    ]


def read_layer(
    addresses: list[str], name: str, chosen: str | None, encoding: str | None
) -> gpd.GeoDataFrame:
    """The only layer with shapes, or the chosen one."""
    try:
        layers = {
            title: address
            for address in addresses
            for title, kind in pyogrio.list_layers(address)
            if kind is not None
        }
        if chosen not in layers and (chosen is not None or len(layers) != 1):
            raise InputError(f"{name}: set `sheet` to one of its layers, {listed(layers)}.")
        title = chosen or next(iter(layers))
        return gpd.read_file(layers[title], layer=title, encoding=encoding, on_invalid="fix")
    except UnicodeDecodeError as error:
        raise InputError(f'{name}: set its `encoding`, as in "cp1252".') from error
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{name}: not a readable GIS file; is a part of it missing?") from error
