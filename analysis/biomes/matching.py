"""Placing plots on the class map and on the tiles."""

import numpy as np

from analysis import progress
from analysis.biomes.labels import point_labels
from analysis.biomes.results import BiomeMap, MatchedPlots
from analysis.errors import InputError
from analysis.io.class_map import ClassMap
from analysis.io.dropped import dropped_rows
from analysis.io.embeddings import Embeddings
from analysis.io.plots import Plots
from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.nearest import find_tiles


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
    label = point_labels(lon, lat, shapes)
    if (label < 0).all():
        swapped = (point_labels(lat, lon, shapes) >= 0).mean() > 0.5
        cause = "longitude and latitude look swapped" if swapped else "they cover other areas"
        raise InputError(f"{plots.name}: no plot lies on the class map {class_map.name}; {cause}.")
    tile = find_tiles(biome_map.tiles, lon, lat, max_tile_widths)
    too_far = f"more than {max_tile_widths:g} tile widths from any tile"
    kept = (label >= 0) & (tile >= 0)
    if not kept.any():
        raise InputError(f"{plots.name}: every plot on the map is {too_far} of {embeddings.name}.")
    lost = plots.origin[~kept[plots.origin["plot"]]]
    reasons = np.where(label < 0, "plot lies outside the class map", f"plot is {too_far}")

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
        embedding=embeddings.features[biome_map.embedding_rows[tile]],
        species=np.array(plots.species, object)[recorded].tolist(),
        presence=presence[:, recorded],
        dropped=dropped_rows(lost["source"].to_numpy(), lost["row"], reasons[lost["plot"]]),
    )
