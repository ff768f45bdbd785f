"""Biome maps made from arrays."""

from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from scipy.special import softmax

from analysis.biomes.continuous import normalised_entropy
from analysis.decisions.areas import as_areas, with_total
from analysis.io.biomes.class_map import ClassMap
from analysis.spatial.sphere import WGS84
from analysis.spatial.tile_ground import counted_km2
from analysis.spatial.tiles import Grid, Tiles


def grid_tiles(west, north, step, rows, columns):
    grid = Grid(CRS(4326).to_wkt(), (step, 0, west, 0, -step, north), rows, columns)
    return Tiles.from_grid(grid, np.arange(rows * columns))


def class_map(**shapes):
    classes = gpd.GeoDataFrame({"label": list(shapes)}, geometry=list(shapes.values()), crs=4326)
    return ClassMap("map.gpkg", classes, None)


def biome_map(tiles, classes, logits, map_label=None):
    probabilities = softmax(logits, axis=1).astype(np.float32)
    return SimpleNamespace(
        tiles=tiles,
        counted_km2=counted_km2(tiles),
        classes=list(classes),
        probabilities=probabilities,
        entropy=normalised_entropy(probabilities),
        map_label=probabilities.argmax(axis=1) if map_label is None else map_label,
    )


def areas_of(*shapes, crs=4326):
    return with_total(as_areas(gpd.GeoDataFrame(geometry=list(shapes), crs=crs)))


def geodesic_km2(shape):
    """By PROJ, which shares no code with ours."""
    dense = shapely.orient_polygons(shapely.segmentize(shape, 0.01))
    return WGS84.geometry_area_perimeter(dense)[0] / 1e6 if shape.area else 0.0
