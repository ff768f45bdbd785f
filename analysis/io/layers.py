"""GIS layers: shapefiles (zipped too), GeoPackages and GeoJSON."""

import zipfile
from pathlib import Path, PurePosixPath

import geopandas as gpd
import pyogrio
from charset_normalizer import from_bytes
from pyogrio.errors import DataLayerError, DataSourceError

from analysis.errors import InputError
from analysis.io.columns import listed

LAYERS = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".kml"}


def find_layers(path: Path) -> list[str]:
    """GDAL's address for the GIS file at `path`, or for each one in that archive."""
    if path.suffix.lower() in LAYERS:
        return [_with_driver(str(path))]
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
    return [
        _with_driver(f"/vsizip/{path}/{member}")
        for member in members
        if member.suffix.lower() in LAYERS - {".json"}
    ]


def _with_driver(address: str) -> str:
    """GDAL goes by content, so text named .json could be a script that opens other files."""
    return f"GeoJSON:{address}" if address.lower().endswith("json") else address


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
        if layers[title].lower().endswith(".shp"):
            encoding = encoding or _shapefile_encoding(layers[title])
        return gpd.read_file(layers[title], layer=title, encoding=encoding, on_invalid="fix")
    except UnicodeDecodeError as error:
        raise InputError(f'{name}: set its `encoding`, as in "cp1252".') from error
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{name}: not a readable GIS file; is a part of it missing?") from error


def _shapefile_encoding(address: str) -> str | None:
    """UTF-8 if that is what it holds: without a .cpg file, GDAL would take it for Latin-1."""
    if not len(pyogrio.read_info(address)["fields"]):
        return None
    raw = gpd.read_file(address, encoding="latin1", ignore_geometry=True).to_csv().encode("latin1")
    return "utf-8" if from_bytes(raw, cp_isolation=["utf_8"], threshold=9) else None
