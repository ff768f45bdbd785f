"""The ledger of input that was left out: a frame of `source, row, reason, count`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.errors import InputError

COLUMN_TYPES = {"source": "str", "row": "Int64", "reason": "str", "count": "int64"}


def dropped_rows(source: str | ArrayLike, rows: ArrayLike, reason: str | ArrayLike) -> pd.DataFrame:
    """One entry per row. `rows` count from 1, as the user's spreadsheet or editor shows them."""
    entries = {"source": source, "row": np.asarray(rows), "reason": reason, "count": 1}
    return pd.DataFrame(entries).astype(COLUMN_TYPES)


def dropped_cells(source: str, count: int, reason: str) -> pd.DataFrame:
    """One entry for `count` raster cells, which have no row numbers."""
    entry = {"source": [source], "row": [None], "reason": [reason], "count": [count]}
    return pd.DataFrame(entry).astype(COLUMN_TYPES).head(1 if count else 0)


def join_dropped(ledgers: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack ledgers; none gives an empty one."""
    return pd.concat([dropped_rows("", [], ""), *ledgers], ignore_index=True)


def count_dropped(ledger: pd.DataFrame) -> pd.DataFrame:
    """Totals as `source, reason, count`. Many files with one reason are counted together."""
    totals = ledger.groupby(["source", "reason"], as_index=False, sort=False)[["count"]].sum()
    files = totals.groupby("reason")["source"].transform("size")
    totals["source"] = totals["source"].mask(files > 5, files.astype("str") + " files")
    return totals.groupby(["source", "reason"], as_index=False, sort=False).sum()


def nothing_left(name: str, dropped: pd.DataFrame) -> InputError:
    """The error for an input whose every row was dropped."""
    totals = dropped.groupby("reason", sort=False)["count"].sum()
    causes = "; ".join(f"{reason}: {count:,}" for reason, count in totals.items())
    return InputError(f"{name}: no usable row is left ({causes or 'it is empty'}).")
