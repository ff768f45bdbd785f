"""A categorical map, from polygons or a raster."""

from dataclasses import dataclass

import geopandas as gpd
import pandas as pd

from analysis.io.source import Source


class ClassMapSource(Source):
    """`[biomes] map`."""

    label: str | None = None


@dataclass(frozen=True)
class ClassMap:
    """At least two named classes.

    Attributes
    ----------
    name : the input's name, for messages.
    classes : one row per class in natural order: `label` (text) and a valid (multi)polygon in
        EPSG:4326, cut at the antimeridian.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    classes: gpd.GeoDataFrame
    dropped: pd.DataFrame


def read_class_map(source: ClassMapSource) -> ClassMap:
    raise NotImplementedError
