"""GIS layers: shapefiles, GeoPackages and GeoJSON."""

from pathlib import Path

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from analysis.errors import InputError
from analysis.io.columns import listed

LAYERS = {".shp", ".gpkg", ".geojson", ".json", ".fgb", ".kml"}


def read_layer(path: Path, name: str, layer: str | None, encoding: str | None) -> gpd.GeoDataFrame:
    """The file's only layer with shapes, or the named one."""
    try:
        layers = [title for title, kind in pyogrio.list_layers(path) if kind is not None]
        if layer not in layers and (layer is not None or len(layers) != 1):
            raise InputError(f"{name}: set `sheet` to one of its layers, {listed(layers)}.")
        return gpd.read_file(path, layer=layer or layers[0], encoding=encoding, on_invalid="fix")
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{name}: not a readable GIS file; is a part of it missing?") from error
