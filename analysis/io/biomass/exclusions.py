"""Places that no model is tested on, such as those that an embedding was pre-trained on."""

import geopandas as gpd
import numpy as np
from pydantic import Field

from analysis.io.coordinates import locate_shapes
from analysis.io.table_files import read_tables
from analysis.io.tables import TableSource


class ExclusionSource(TableSource):
    """`[biomass] exclude`: points or shapes, each reaching `radius_m` further."""

    radius_m: float = Field(1000, ge=0)


def read_exclusions(source: ExclusionSource) -> gpd.GeoDataFrame:
    """The places, in degrees. A row without one is an error: it would be tested on."""
    places = [np.empty(0, object)]
    for table in read_tables(source):
        located, shapes = locate_shapes(table, source)
        if len(lost := table.frame.index.difference(located.frame.index)):
            raise table.error(lost[0], "a place to exclude has no coordinates")
        places.append(shapes)
    return gpd.GeoDataFrame(geometry=np.concatenate(places), crs=4326)
