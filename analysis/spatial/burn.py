"""Filling polygons into an image, all at once.

GDAL takes shapes one Python object at a time, which costs more than the filling does, and
Datashader must first compile for several seconds.
"""

import numpy as np

from analysis.spatial.mercator import Window


def burn(
    image: np.ndarray, window: Window, starts: np.ndarray, ends: np.ndarray, owners: np.ndarray
) -> None:
    """Write each polygon's number into the pixels of `image` whose centres it covers.

    Polygons come as the edges of all their rings, in any order: (2, m) `starts` and `ends` in the
    plane, and the (m,) number of each edge's polygon. Where two overlap, the higher number wins.
    """
    height, width = image.shape
    start_column, start_row = window.to_pixels(*starts)
    end_column, end_row = window.to_pixels(*ends)
    first_row = _next_centre(np.minimum(start_row, end_row), height)
    row_counts = _next_centre(np.maximum(start_row, end_row), height) - first_row
    edge, row = np.repeat(np.arange(len(owners)), row_counts), _runs(first_row, row_counts)
    along = (row + 0.5 - start_row[edge]) / (end_row - start_row)[edge]
    column = _next_centre(start_column[edge] + along * (end_column - start_column)[edge], width)

    # Sorted by polygon, row and column, the crossings alternate between entering and leaving.
    crossings = np.sort((owners[edge] * height + row) * (width + 1) + column)
    entering, leaving = crossings[::2], crossings[1::2]
    owner_and_row, column = np.divmod(entering, width + 1)
    owner, row = np.divmod(owner_and_row, height)
    lengths = leaving - entering
    image.put(_runs(row * width + column, lengths), np.repeat(owner.astype(image.dtype), lengths))


def _next_centre(position: np.ndarray, count: int) -> np.ndarray:
    return np.clip(np.ceil(position - 0.5), 0, count).astype(np.int64)


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of integers with these starts and lengths, end to end."""
    runs = np.repeat(starts + lengths - np.cumsum(lengths), lengths)
    runs += np.arange(len(runs))
    return runs
