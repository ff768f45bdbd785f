"""The layers that GDAL reads: shapefiles, GeoPackages, GeoJSON and their like."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from analysis.errors import InputError
from analysis.io.columns import listed
from analysis.io.formats.table_file import TableFile
from analysis.io.tables import Table
from analysis.io.text import decode_text


def gdal_address(path: Path, member: str = "") -> str:
    """GDAL's name for a file, or for a `member` of that archive."""
    address = f"/vsizip/{path}/{member}" if member else str(path)
    # GDAL goes by content, so text named .json could be a script that opens other files.
    return f"GeoJSON:{address}" if address.lower().endswith("json") else address


def read_gis(file: TableFile, addresses: Sequence[str] = ()) -> Iterator[Table]:
    """The only layer with shapes, or the chosen one. An archive's `addresses` must be given."""
    layer = _read_layer(file, addresses or [gdal_address(file.path)])
    frame = layer.to_wkb().set_axis(layer.index + 1)
    yield Table(file.name, frame, geometry=layer.active_geometry_name, crs=layer.crs)


def _read_layer(file: TableFile, addresses: Sequence[str]) -> gpd.GeoDataFrame:
    name, chosen, encoding = file.name, file.sheet, file.encoding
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
    return "utf-8" if decode_text(raw, "utf_8") else None
