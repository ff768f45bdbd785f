"""The embedding in a table: one column of vectors, or one column per feature."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.errors import InputError
from analysis.io.columns import listed, natural_order
from analysis.io.products import AEF, decode_aef_floats, recognise_product
from analysis.io.tables import Table

VECTOR = ["embedding|embeddings|emb|vector|features"]
FILL_VALUES = [-9999, -99999, -32768]


def feature_columns(table: Table, chosen: str | Sequence[str] | None = None) -> list[str]:
    """The columns of the embedding, in an order that does not depend on the file's.

    `chosen` is the setting `features`: names, or patterns such as "A*_2018". Without it, they are
    the column of vectors or the one series of numbered columns, such as A00 … A63.
    """
    if chosen:
        patterns = [chosen] if isinstance(chosen, str) else chosen
        return list(
            dict.fromkeys(
                name for one in patterns for name in matching_columns(table, "features", one)
            )
        )
    vector = table.find("features", VECTOR)
    if vector and _holds_vectors(table.frame[vector]):
        return [vector]
    series = defaultdict(list)
    for name in table.columns:
        if _is_list(table.frame[name].dtype) and name != "bbox":
            series[name] = [name]
        for number in re.finditer(r"\d+", name):
            series[f"{name[: number.start()]}*{name[number.end() :]}".casefold()].append(name)
    series_found = {key: names for key, names in series.items() if len(names) > 1 or "*" not in key}
    if not series_found:
        raise InputError(
            f"{table.name}: no embedding was recognised; "
            f"set `features` to its columns, among {listed(table.columns)}."
        )
    longest = max(map(len, series_found.values()))
    likely = [key for key, names in series_found.items() if len(names) * 4 > longest]
    if len(likely) > 1:
        raise InputError(
            f"{table.name}: the columns {listed(likely)} could each be the embedding; "
            "set `features` to one, or to a list."
        )
    return sorted(series_found[likely[0]], key=natural_order)


def read_features(table: Table, columns: Sequence[str]) -> np.ndarray:
    """(rows, width) float32, NaN for what is missing or a fill value. It may be read-only."""
    parts = [
        _vectors(table, column)
        if _holds_vectors(table.frame[column])
        else table.numbers(column)[:, None]
        for column in columns
    ]
    with np.errstate(over="ignore"):
        features = parts[0] if len(parts) == 1 else np.hstack(parts, dtype=np.float32)
        features = features.astype(np.float32, copy=False)
    if features.size and not (features.min() > max(FILL_VALUES) and features.max() < 1e30):
        filled = np.isin(features, FILL_VALUES) | (np.abs(features) >= 1e30)
        features = np.where(filled, np.float32("nan"), features)
    # Points sampled from the published files hold their integer codes.
    return decode_aef_floats(features) if recognise_product(list(columns)) == AEF else features


def matching_columns(table: Table, key: str, pattern: str) -> list[str]:
    """The columns that a name or pattern in the setting `key` stands for."""
    if pattern in table.columns:
        return [pattern]
    names = [name for name in table.columns if fnmatchcase(name.casefold(), pattern.casefold())]
    return sorted(names, key=natural_order) or [table.require(key, [pattern], pattern)]


def _is_list(dtype: object) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.type is list


def _holds_vectors(cells: pd.Series) -> bool:
    return _is_list(cells.dtype) or any(str(cell).startswith("[") for cell in cells.head(20))


def _vectors(table: Table, column: str) -> np.ndarray:
    cells = table.frame[column]
    try:
        if _is_list(cells.dtype):
            vectors = pa.array(cells)
        else:  # "[0.1, 0.2]", as a CSV file holds a list
            text = cells.str.strip("[] \n")
            vectors = pc.split_pattern_regex(pa.array(text.mask(text == "")), r"[,;\s]+")
        values = pc.list_flatten(vectors).cast(pa.float32(), safe=False)
    except pa.ArrowException as error:
        raise InputError(
            f"{table.name}: {column!r} does not hold whole lists of numbers."
        ) from error
    lengths = np.asarray(pc.list_value_length(vectors).fill_null(0))
    present = lengths > 0
    width = lengths[present.argmax()] if present.any() else 0
    if (odd := present & (lengths != width)).any():
        cause = f"its vector has {lengths[odd.argmax()]} values, but earlier ones have {width}"
        raise table.error(cells.index[odd.argmax()], cause)
    found = values.to_numpy(zero_copy_only=False).reshape(present.sum(), width)
    if present.all():
        return found
    features = np.full((len(cells), max(width, 1)), np.nan, np.float32)
    features[present, :width] = found
    return features
