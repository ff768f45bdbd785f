"""What text files and workbooks share: a grid of cells, with the header below any title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high

import pandas as pd

from analysis.errors import InputError
from analysis.io.columns import fold
from analysis.io.numbers import MISSING
from analysis.io.tables import Table, as_text

ROWS_SEARCHED = 60
TOTALS = {"total", "totals", "grandtotal", "totalgeral", "sum", "soma"}
_NO_NAME = re.compile(rf"{MISSING}|[\W\d_]*|[\d.,+-]+e[+-]?\d+|true|false|(?s:.*[;\t].*)")


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row with the most words: a title has fewer cells, and data hold numbers."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    wide = [position for position, count in enumerate(filled) if 2 * count > max(filled)]
    return max(wide[:4], key=lambda position: _names(rows[position]), default=0)


def table_width(rows: Sequence[Sequence[str]]) -> int:
    """How many named columns the rows seem to have."""
    if not any(rows):
        return 0
    position = header_position(rows)
    return min(_names(rows[position]), median_high(len(row) for row in rows[position:] if row))


def table_of_cells(name: str, cells: pd.DataFrame) -> Table:
    """Name the columns after the first row, and leave out the rows that hold no data."""
    names = [as_text(cell) for cell in cells.iloc[0]]
    seen: Counter[str] = Counter()
    for position, column in enumerate(names):
        seen[column] += 1
        if column and seen[column] > 1:
            names[position] = f"{column} ({seen[column]})"
    header = cells.iloc[0].set_axis(names)
    frame = cells.iloc[1:].set_axis(names, axis=1)
    blank = pd.Series(True, frame.index)
    for position in range(len(names)):
        if blank.any():
            blank[blank] = frame.iloc[:, position][blank].astype("str").str.strip() == ""
    frame = frame[~blank]
    if frame.empty:
        raise InputError(f"{name}: there are no rows below the header.")
    # A column without a name holds row numbers, as R and pandas write them, or nothing.
    named = frame.columns != ""
    frame, header = frame.loc[:, named], header[named]
    table = Table(name, frame)
    table = table.drop((frame.iloc[:, :3] == header.iloc[:3]).all(axis=1), "repeats the header")
    last = table.frame.iloc[-1:].to_numpy().ravel()
    if any(fold(str(cell)) in TOTALS for cell in last):
        table = table.drop(table.frame.index == table.frame.index[-1], "a row of totals")
    return table


def _names(row: Sequence[str]) -> int:
    return sum(not _NO_NAME.fullmatch(cell.strip()) for cell in row)
