"""From a class map and embeddings to probabilities on every tile."""

import numpy as np
from scipy.special import entr

from analysis.biomes.labels import majority_labels
from analysis.biomes.results import BiomeMap
from analysis.errors import InputError
from analysis.io.biomes.class_map import ClassMap
from analysis.io.biomes.embeddings import Embeddings
from analysis.io.dropped import dropped_cells, dropped_rows
from analysis.spatial.tile_ground import counted_km2

OUTSIDE = "tile lies outside the class map"


def label_tiles(class_map: ClassMap, embeddings: Embeddings) -> np.ndarray:
    """(tiles,) each tile's majority class as a row of the map; −1 outside it."""
    labels = majority_labels(embeddings.tiles, class_map.classes.geometry.to_numpy())
    found = class_map.classes["label"].iloc[np.unique(labels[labels >= 0])].tolist()
    if not found:
        raise InputError(
            f"{embeddings.name}: no tile overlaps the class map {class_map.name}; check that both "
            "cover the same area, with the right CRS and longitude before latitude."
        )
    if len(found) == 1:
        raise InputError(
            f"{embeddings.name}: every tile lies in the single class '{found[0]}' of "
            f"{class_map.name}, and the probe needs at least two."
        )
    return labels


def map_biomes(
    class_map: ClassMap, embeddings: Embeddings, labels: np.ndarray, c: float, device: str
) -> BiomeMap:
    """Fit the probe to all labelled tiles and apply it to them."""
    from analysis.biomes.principal import principal_rgb
    from analysis.biomes.probe import SoftmaxProbe

    rows = np.flatnonzero(labels >= 0)
    probe = SoftmaxProbe(c, device=device).fit(embeddings.features, labels[rows], rows)
    probabilities = probe.predict_proba(embeddings.features, rows).astype(np.float32)
    moments = probe.mean_, probe.scale_
    if embeddings.origin is None:
        dropped = dropped_cells(embeddings.name, len(labels) - len(rows), OUTSIDE)
    else:
        outside = embeddings.origin[labels < 0]
        dropped = dropped_rows(outside["source"].to_numpy(), outside["row"], OUTSIDE)
    tiles = embeddings.tiles.take(rows)
    return BiomeMap(
        classes=class_map.classes["label"].iloc[probe.classes_].tolist(),
        tiles=tiles,
        counted_km2=counted_km2(tiles),
        embedding_rows=rows,
        map_label=np.searchsorted(probe.classes_, labels[rows]).astype(np.int16),
        predicted_label=probabilities.argmax(axis=1).astype(np.int16),
        probabilities=probabilities,
        entropy=normalised_entropy(probabilities),
        principal_rgb=principal_rgb(embeddings.features, rows, moments, device),
        moments=moments,
        weights=np.column_stack([probe.coef_, probe.intercept_]),
        converged=probe.converged_,
        dropped=dropped,
    )


def normalised_entropy(probabilities: np.ndarray) -> np.ndarray:
    """(n,) `−Σ p ln p / ln K` of (n, K): 0 where one class is certain, 1 where all are equal."""
    return (entr(probabilities).sum(axis=1) / float(np.log(probabilities.shape[1]))).clip(0, 1)
