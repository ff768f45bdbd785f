"""Tiles and their embeddings from the cells of rasters."""

from itertools import groupby
from math import ceil, isqrt
from operator import itemgetter

import numpy as np
import pandas as pd

from analysis import progress
from analysis.errors import InputError
from analysis.io.biomes.feature_file import CHUNK_VALUES, MOST_TILES, FeatureFile
from analysis.io.dropped import dropped_cells, join_dropped
from analysis.io.products import AEF
from analysis.io.rasters import Raster, RasterSource, open_raster
from analysis.io.sampling import sample_of
from analysis.spatial.grids import Block, thinned_grid, window_grid
from analysis.spatial.tiles import Tiles


def read_raster_tiles(
    source: RasterSource, store: FeatureFile, stack: bool, coarsen: int
) -> tuple[Tiles, pd.DataFrame]:
    """Fill `store`, and return the tiles and the ledger."""
    if stack:
        images = [[open_raster(path, source.variable, source.year) for path in source.files()]]
    else:
        images = [[mosaic] for mosaic in source.open_mosaics()]
        for (mosaic,) in images:
            mosaic.refuse_twins("name one of them, or set `stack = true` to use the bands of all")
    cells = sum(file.grid.height * file.grid.width for image in images for file in image[0].files)
    if cells > MOST_TILES * coarsen**2:
        raise InputError(
            f"{source.name}: its {cells:,} cells are more than the limit of {MOST_TILES:,} tiles; "
            f"set `coarsen = {ceil((cells / 2e6) ** 0.5)}` to average them into larger tiles."
        )
    bands = sum(len(layer.bands) for layer in images[0])
    sample = sample_of(4 * cells * bands)
    side = max(1, isqrt(CHUNK_VALUES // bands) // (2 if sample else 1) // coarsen) * coarsen
    blocks = [(image, block) for image in images for block in image[0].blocks(side)]
    if sample:
        blocks = sample.choose(blocks, sample.most_bytes / (4 * side**2 * bands))
    parts, ledgers = zip(
        *(
            _read_image(image, [block for _, block in group], store, coarsen)
            for image, group in groupby(blocks, key=itemgetter(0))
        ),
        strict=True,
    )
    store.check()
    if len(parts) == 1:
        return parts[0], ledgers[0]
    corners = np.concatenate([part.corners for part in parts])
    return Tiles.from_corners(corners), join_dropped(ledgers)


def _read_image(
    layers: list[Raster], blocks: list[Block], store: FeatureFile, coarsen: int
) -> tuple[Tiles, pd.DataFrame]:
    main = layers[0]
    grid = thinned_grid(main.grid, coarsen)
    cells, empty = [], 0
    for top, left, rows, columns in progress.track(blocks):
        rows, columns = ceil(rows / coarsen), ceil(columns / coarsen)
        window = window_grid(main.grid, (top, left, rows * coarsen, columns * coarsen))
        values = np.dstack([layer.read_onto(window) for layer in layers])
        if coarsen > 1:
            values = _average(values, coarsen, unit_length=len(layers) == 1 and main.product == AEF)
        complete = store.append(values.reshape(rows * columns, -1), main.name)
        row, column = np.divmod(np.flatnonzero(complete), columns)
        cells.append((top // coarsen + row) * grid.width + left // coarsen + column)
        empty += int((~complete).sum())
    return Tiles.from_grid(grid, np.concatenate(cells)), dropped_cells(main.name, empty, "no data")


def _average(values: np.ndarray, side: int, unit_length: bool) -> np.ndarray:
    """The mean of the complete vectors in each square; AlphaEarth's are rescaled to length 1."""
    squares = values.reshape(values.shape[0] // side, side, -1, side, values.shape[2])
    complete = ~np.isnan(squares).any(axis=-1, keepdims=True)
    total = np.where(complete, squares, 0).sum(axis=(1, 3), dtype=np.float64)
    scale = (
        np.linalg.norm(total, axis=-1, keepdims=True) if unit_length else complete.sum(axis=(1, 3))
    )
    with np.errstate(invalid="ignore"):
        return (total / scale).astype(np.float32)
