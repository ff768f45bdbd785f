"""Tile labels, nearest tiles and boundary distances against GeoPandas."""

import geopandas as gpd
import numpy as np
import pandas as pd

from analysis.biomes.labels import majority_labels
from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.nearest import find_tiles
from analysis.spatial.tiles import Tiles
from benchmarks.timing import Comparison, timed

SAMPLE_TILES, SAMPLE_PLOTS = 1500, 300


def compare_geometry(tiles: Tiles, classes: gpd.GeoDataFrame, plots: pd.DataFrame) -> Comparison:
    """The baseline is handed its geometries ready-made and projected, outside its time."""
    lon, lat, shapes = plots["lon"].to_numpy(), plots["lat"].to_numpy(), classes.geometry.to_numpy()

    def ours() -> None:
        majority_labels(tiles, shapes)
        find_tiles(tiles, lon, lat, max_tile_widths=3)
        for shape in shapes:
            distance_to_polygon_km(lon, lat, shape)

    plane = f"+proj=aeqd +lon_0={np.median(lon)} +lat_0={np.median(lat)}"
    points, centres = (
        gpd.GeoDataFrame(geometry=gpd.points_from_xy(*place), crs=4326).to_crs(plane)
        for place in [(lon, lat), (tiles.lon, tiles.lat)]
    )
    chosen = np.random.default_rng(0).permutation(len(tiles))[:SAMPLE_TILES]
    some_tiles = gpd.GeoDataFrame({"tile": chosen}, geometry=tiles.shapes(chosen), crs=4326)
    some_tiles, some_points = some_tiles.to_crs(plane), points[:SAMPLE_PLOTS]
    parts = classes.to_crs(plane).explode()  # small parts make the overlay quicker

    def overlay() -> pd.Series:
        pieces = some_tiles.overlay(parts, keep_geom_type=False, make_valid=False)
        return pieces.area.groupby([pieces["tile"], pieces["label"]]).sum().unstack().idxmax(axis=1)

    flat = classes.to_crs(plane).geometry
    baseline_s = (
        timed(overlay)[0] * len(tiles) / len(some_tiles)
        + timed(lambda: points.sjoin_nearest(centres))[0]
        + timed(lambda: [some_points.distance(shape) for shape in flat])[0]
        * (len(points) / len(some_points))
    )
    note = f"scaled from {len(some_tiles):,} tiles and {len(some_points)} plots"
    return Comparison(baseline_s, timed(ours)[0], note)
