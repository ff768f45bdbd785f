"""Places of any shape, such as those where a model was trained."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from analysis.errors import InputError
from analysis.io.coordinates import locate_shapes
from analysis.io.dropped import join_dropped
from analysis.io.table_files import read_tables
from analysis.io.tables import TableSource


@dataclass(frozen=True)
class Regions:
    """Single polygons, lines or points in degrees, and the rows that were `dropped`."""

    places: gpd.GeoDataFrame
    dropped: pd.DataFrame


def read_regions(source: TableSource) -> Regions:
    """The shapes or points of a table or GIS layer."""
    located = [locate_shapes(table, source) for table in read_tables(source)]
    parts = shapely.get_parts(np.concatenate([np.empty(0, object), *(one for _, one in located)]))
    if not len(parts):
        raise InputError(f"{source.name}: it holds no place.")
    places = gpd.GeoDataFrame(geometry=shapely.make_valid(parts), crs=4326)
    return Regions(places, join_dropped(table.dropped for table, _ in located))
