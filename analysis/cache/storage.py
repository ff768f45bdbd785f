"""A result as a folder of plain files: arrays, Parquet and a checksummed manifest, no pickle."""

import dataclasses
import hashlib
import json
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xxhash

from analysis.cache.keys import digest

MANIFEST = "manifest.json"


class DamagedEntry(Exception):
    """The folder is missing, or does not hold what was saved."""


def save(value: Any, folder: Path) -> None:
    """Save a tree of dataclasses, dicts, lists, tuples, arrays, frames and plain values.

    A `Path` or `numpy.memmap` must lie inside `folder` already, and is kept where it is.
    """
    names = (f"part-{number}" for number in count())

    def encode(item: Any) -> Any:
        match item:
            case np.generic():
                return item.item()
            case None | bool() | int() | float() | str():
                return item
            case Path():
                return {"path": item.relative_to(folder).as_posix()}
            case np.memmap(filename=str() | Path() as file) if Path(file).parent == folder:
                item.flush()
                return {"raw": [Path(file).name, item.dtype.str, item.offset, item.shape]}
            case np.ndarray():
                np.save(folder / (name := f"{next(names)}.npy"), item, allow_pickle=False)
                return {"array": name}
            case pd.DataFrame():
                item.to_parquet(folder / (name := f"{next(names)}.parquet"))
                return {"geoframe" if isinstance(item, gpd.GeoDataFrame) else "frame": name}
            case list() | tuple():
                return {"list" if isinstance(item, list) else "tuple": [*map(encode, item)]}
            case dict():
                return {"dict": [[encode(key), encode(entry)] for key, entry in item.items()]}
        fields = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        return {"record": [type(item).__module__, type(item).__name__, encode(fields)]}

    tree = encode(value)
    files = [path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST]
    content = [tree, {path.relative_to(folder).as_posix(): _checksum(path) for path in files}]
    (folder / MANIFEST).write_text(json.dumps([digest(content), content]))


def load(folder: Path) -> Any:
    """Check every file and rebuild the value. Arrays are mapped, not read into memory."""
    try:
        manifest_digest, content = json.loads((folder / MANIFEST).read_text())
        tree, checksums = content
        intact = manifest_digest == digest(content) and all(
            _checksum(folder / name) == checksum for name, checksum in checksums.items()
        )
    except (OSError, ValueError, TypeError) as error:
        raise DamagedEntry(folder) from error
    if not intact:
        raise DamagedEntry(folder)
    return _decode(tree, folder)


def _decode(node: Any, folder: Path) -> Any:
    match node:
        case {"path": name}:
            return folder / name
        case {"raw": [name, dtype, offset, shape]}:
            return np.asarray(np.memmap(folder / name, dtype, "r", offset, tuple(shape)))
        case {"array": name}:
            return np.asarray(np.load(folder / name, mmap_mode="c"))
        case {"frame": name}:
            return pd.read_parquet(folder / name)
        case {"geoframe": name}:
            return gpd.read_parquet(folder / name)
        case {"list": items}:
            return [_decode(item, folder) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, folder) for item in items)
        case {"dict": pairs}:
            return {_decode(key, folder): _decode(entry, folder) for key, entry in pairs}
        case {"record": [module, name, fields]}:
            record = (
                getattr(import_module(module), name) if module.startswith("analysis.") else None
            )
            if not (isinstance(record, type) and dataclasses.is_dataclass(record)):
                raise DamagedEntry(folder)
            return record(**_decode(fields, folder))
    return node


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()
