"""Reading rows of a mapped file without its pages piling up in the process's memory."""

import mmap

import numpy as np

# The system maps up to 2 MB around each row that is touched.
SPAN_BYTES = 2**27


def mapped_file(features: np.ndarray) -> np.memmap | None:
    """The read-only file that `features` is the whole of, if any."""
    owner = features
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    is_whole = (owner.shape, owner.strides) == (features.shape, features.strides)
    is_plain = is_whole and owner.flags.c_contiguous
    return owner if is_plain and isinstance(owner, np.memmap) and owner.mode == "r" else None


def release_pages(features: np.ndarray, first_row: int, last_row: int) -> None:
    """Unmap these rows and their surroundings. They stay in the system's own cache."""
    file = mapped_file(features)
    if file is not None and isinstance(file.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        margin = 2**21
        start = max(0, int(first_row) * file.strides[0] // margin - 1) * margin
        end = (int(last_row) + 1) * file.strides[0] + margin
        file.base.madvise(mmap.MADV_DONTNEED, start, end - start)


def take_rows(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`features[rows]` for a (n, d) array, a stretch of the file at a time."""
    if mapped_file(features) is None:
        return features[rows]
    taken = np.empty((len(rows), features.shape[1]), features.dtype)
    stretch = rows.astype(np.int64) * features.strides[0] // SPAN_BYTES
    for number in np.unique(stretch):
        within = stretch == number
        taken[within] = features[rows[within]]
        release_pages(features, rows[within].min(), rows[within].max())
    return taken
