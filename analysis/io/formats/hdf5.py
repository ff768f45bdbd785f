"""Opening HDF5 files, with errors that name them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from analysis.errors import InputError


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """The file, for reading. Do no other input or output inside the block."""
    try:
        with h5py.File(path, "r") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path.name}: not a readable HDF5 file; it may be incomplete.") from error


def dataset(group: h5py.Group, name: str) -> h5py.Dataset:
    """An array that must be there."""
    if not isinstance(found := group.get(name), h5py.Dataset):
        raise InputError(f"{Path(group.file.filename).name}: {group.name} has no array {name!r}.")
    return found
