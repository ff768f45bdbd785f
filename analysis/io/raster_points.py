"""Reading a raster around many points, so that neighbours share one read."""

from collections.abc import Iterator

import numpy as np

from analysis import progress
from analysis.io.rasters import Raster
from analysis.spatial.grids import Block

WINDOW_PIXELS = 256


def locate_within(
    raster: Raster, lon: np.ndarray, lat: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's row and column, (n, 2), and whether they lie in the raster."""
    pixels = np.column_stack(raster.locate(lon, lat))
    inside = (pixels >= 0) & (pixels < [raster.grid.height, raster.grid.width])
    return pixels, inside[:, 0] & inside[:, 1]


def windows_around(
    raster: Raster, lon: np.ndarray, lat: np.ndarray, side: int = 1
) -> Iterator[tuple[np.ndarray, Block, np.ndarray]]:
    """Windows that hold the `side` × `side` patch around each point in the raster.

    Each comes with its points' positions, and the (points, 2) top left corners of their patches.
    """
    pixels, inside = locate_within(raster, lon, lat)
    windows = pixels[inside] // WINDOW_PIXELS @ [raster.grid.width, 1]
    order = np.argsort(windows, kind="stable")
    starts = np.unique(windows[order], return_index=True)[1]
    for points in np.split(np.flatnonzero(inside)[order], starts)[1:]:
        progress.check()
        corner = pixels[points].min(axis=0)
        (top, left), (height, width) = corner - side // 2, np.ptp(pixels[points], axis=0) + side
        yield points, (top, left, height, width), pixels[points] - corner
