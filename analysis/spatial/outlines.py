"""The bundled outlines of countries: Natural Earth at 1:50 million (public domain), simplified."""

from functools import cache
from importlib.resources import as_file, files

import geopandas as gpd


@cache
def countries() -> gpd.GeoDataFrame:
    """`name, continent, geometry` in degrees, cut at the antimeridian. Shared: do not change it.

    Coasts are good to about 10 km. Overseas territories, such as French Guiana, are rows of their
    own on their own continent; all of Russia is in Europe.
    """
    with as_file(files("ecotone_data") / "countries.parquet") as path:
        return gpd.read_parquet(path)
