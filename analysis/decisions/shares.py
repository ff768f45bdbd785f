"""The classes of an area: as the map draws them, and by the probe's probabilities."""

import geopandas as gpd
import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomes.results import BiomeMap
from analysis.decisions.ground import Ground


def class_shares(areas: gpd.GeoDataFrame, biome_map: BiomeMap, ground: Ground) -> pd.DataFrame:
    """A row for each of `areas` (`name, area_km2, geometry`; see `with_total`).

    Returns
    -------
    `name, area_km2`; `coverage_by_map` and `coverage_by_tiles`, the shares of it that the map and
    the tiles cover; the mean `entropy`; and each class's share of the covered part, by the map's
    polygons (`map_CLASS`) and by probability (`p_CLASS`). They are NaN where nothing is covered.
    """
    shapes = areas.geometry.to_numpy()
    mapped_km2 = np.zeros((len(shapes), len(ground.map_classes)))
    likely_km2 = np.zeros((len(shapes), len(biome_map.classes)))
    entropy_km2 = np.zeros(len(shapes))
    for row, shape in enumerate(progress.track(shapes)):
        mapped_km2[row] = ground.classes_in(shape)
        tiles, inside_km2 = ground.tiles_in(biome_map, shape)
        likely_km2[row] = np.einsum("t,tk->k", inside_km2, biome_map.probabilities[tiles])
        entropy_km2[row] = inside_km2 @ biome_map.entropy[tiles]

    by_map = pd.DataFrame(mapped_km2, columns=ground.map_classes)
    likely = pd.DataFrame(likely_km2, columns=biome_map.classes)
    likely = likely.reindex(columns=ground.map_classes, fill_value=0.0)
    area_km2, on_map_km2, tiled_km2 = (
        areas["area_km2"].to_numpy(),
        by_map.sum(axis=1),
        likely.sum(axis=1),
    )
    summary = {
        "name": areas["name"].to_numpy(),
        "area_km2": area_km2,
        "coverage_by_map": (on_map_km2 / area_km2).clip(upper=1),
        "coverage_by_tiles": (tiled_km2 / area_km2).clip(upper=1),
        "entropy": entropy_km2 / tiled_km2,
    }
    shares = [by_map.div(on_map_km2, axis=0), likely.div(tiled_km2, axis=0)]
    return pd.DataFrame(summary).join([shares[0].add_prefix("map_"), shares[1].add_prefix("p_")])


def shares_by_class(area: pd.Series) -> pd.DataFrame:
    """`map` and `probability` of each class in one row of `class_shares`, the largest first."""
    columns = {
        column: area.filter(regex=f"^{prefix}").rename(lambda name: name.partition("_")[2])
        for column, prefix in (("map", "map_"), ("probability", "p_"))
    }
    shares = pd.DataFrame(columns, dtype=float)
    return shares.loc[shares.max(axis=1).sort_values(ascending=False, kind="stable").index]
