"""Ecotone's own files of arrays: safetensors, with a versioned JSON record under one key."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from analysis.errors import InputError
from analysis.files import replacing

Arrays = dict[str, np.ndarray]


def write_tensors(path: Path, key: str, record: dict[str, Any], arrays: Arrays) -> None:
    """Write the file whole, or not at all. `record` holds its `format`."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, {key: json.dumps(record)}))


@contextmanager
def reading_tensors(
    path: Path, key: str, newest_format: int, kind: str
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the record and arrays. If the block finds them wanting, the file is not `kind`."""
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads(file.metadata()[key])
            if record["format"] > newest_format:
                raise InputError(f"{path.name} was saved by a newer Ecotone: upgrade to use it.")
            yield record, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except InputError:
        raise
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path.name} is not {kind} saved by Ecotone, or is damaged.") from error
