"""Placing plots on the class map and on the tiles."""

import numpy as np
import pandas as pd

from analysis import progress
from analysis.biomes.labels import point_labels
from analysis.biomes.results import BiomeMap, MatchedPlots
from analysis.errors import InputError
from analysis.io.biomes.class_map import ClassMap
from analysis.io.biomes.embeddings import Embeddings
from analysis.io.biomes.plots import Plots
from analysis.io.dropped import dropped_rows
from analysis.io.mapped_rows import take_rows
from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.nearest import find_tiles
from analysis.spatial.tiles import Tiles


def match_plots(
    plots: Plots,
    class_map: ClassMap,
    embeddings: Embeddings,
    biome_map: BiomeMap,
    max_tile_widths: float,
) -> MatchedPlots:
    """Give each plot its map label, its tile and its distance to every class."""
    shapes = class_map.classes.geometry.to_numpy()
    names = class_map.classes["label"].to_numpy()
    lon, lat = plots.table["lon"].to_numpy(), plots.table["lat"].to_numpy()
    label = label_plots(plots, class_map)
    tile, dropped = find_plot_tiles(plots, label, biome_map.tiles, embeddings.name, max_tile_widths)
    kept = tile >= 0
    label, tile, presence = label[kept], tile[kept], plots.presence[kept]
    distances_km = np.column_stack(
        [distance_to_polygon_km(lon[kept], lat[kept], shape) for shape in progress.track(shapes)]
    )
    own_class = label[:, None] == np.arange(len(shapes))
    recorded = presence.any(axis=0)
    table = plots.table.loc[kept, ["plot_id", "lon", "lat"]].reset_index(drop=True)
    return MatchedPlots(
        name=plots.name,
        table=table.assign(
            map_label=names[label],
            predicted_label=np.array(biome_map.classes)[biome_map.predicted_label[tile]],
            entropy=biome_map.entropy[tile],
            boundary_km=np.where(own_class, np.inf, distances_km).min(axis=1),
            species_count=presence.sum(axis=1),
            tile=tile,
        ),
        classes=biome_map.classes,
        map_classes=names.tolist(),
        class_distance_km=distances_km,
        probabilities=biome_map.probabilities[tile],
        embedding=take_rows(embeddings.features, biome_map.embedding_rows[tile]),
        species=np.array(plots.species, object)[recorded].tolist(),
        presence=presence[:, recorded],
        dropped=dropped,
    )


def label_plots(plots: Plots, class_map: ClassMap) -> np.ndarray:
    """(plots,) each plot's class as a row of the map; −1 outside it."""
    shapes = class_map.classes.geometry.to_numpy()
    lon, lat = plots.table["lon"].to_numpy(), plots.table["lat"].to_numpy()
    label = point_labels(lon, lat, shapes)
    if (label < 0).all():
        swapped = (point_labels(lat, lon, shapes) >= 0).mean() > 0.5
        cause = "longitude and latitude look swapped" if swapped else "they cover other areas"
        raise InputError(f"{plots.name}: no plot lies on the class map {class_map.name}; {cause}.")
    return label


def find_plot_tiles(
    plots: Plots, label: np.ndarray, tiles: Tiles, tiles_name: str, max_tile_widths: float
) -> tuple[np.ndarray, pd.DataFrame]:
    """(plots,) each plot's tile, −1 if it has none or no label; and the ledger of those."""
    lon, lat = plots.table["lon"].to_numpy(), plots.table["lat"].to_numpy()
    tile = np.where(label < 0, -1, find_tiles(tiles, lon, lat, max_tile_widths))
    too_far = f"more than {max_tile_widths:g} tile widths from any tile"
    if (tile < 0).all():
        raise InputError(f"{plots.name}: every plot on the map is {too_far} of {tiles_name}.")
    lost = plots.origin[tile[plots.origin["plot"]] < 0]
    reasons = np.where(label < 0, "plot lies outside the class map", f"plot is {too_far}")
    return tile, dropped_rows(lost["source"].to_numpy(), lost["row"], reasons[lost["plot"]])
