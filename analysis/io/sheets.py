"""Text files and workbooks as grids of cells, with the header found below any title rows."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from analysis.errors import InputError
from analysis.io.columns import fold, listed
from analysis.io.numbers import MISSING
from analysis.io.text import decode_text

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
ROWS_SEARCHED = 60
_NO_NAME = re.compile(rf"{MISSING}|[\W\d_]*|[\d.,+-]+e[+-]?\d+|true|false|(?s:.*[;\t].*)")

csv.field_size_limit(2**30)  # a cell may hold a whole polygon


def read_text_cells(content: bytes, name: str, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """A delimited file's cells from the header down, indexed by row number, and its separator."""
    if (text := decode_text(content, encoding)) is None:
        raise InputError(f"{name}: not a text table, or its `encoding` must be set.")
    # GBIF quotes nothing, so a quotation mark there is an ordinary character.
    quoting: Any = csv.QUOTE_NONE if text.startswith("gbifID\t") else csv.QUOTE_MINIMAL
    dialect = {"quoting": quoting, "skipinitialspace": True}
    lines = list(islice(io.StringIO(text[:4_000_000], newline=None), ROWS_SEARCHED))
    heads = {mark: list(csv.reader(lines, delimiter=mark, **dialect)) for mark in "\t;,| "}
    separator = max("\t;,|", key=lambda mark: _table_width(heads[mark]))
    if _table_width(heads[separator]) < 2:
        separator = " "
    head = heads[separator]
    if _table_width(head) < 2:
        raise InputError(f"{name}: {'no header row was found' if text.strip() else 'it is empty'}.")

    header = _header_position(head)
    width = len(head[header])
    try:
        cells = pd.read_csv(
            io.BytesIO(text.replace("\0", "\ufffd").encode()),
            sep=separator,
            names=range(max(map(len, head)) + 1),
            index_col=False,
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            **dialect,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{name}: a quotation mark or separator is astray ({cause}).") from error
    cells = cells.set_axis(cells.index + 1).iloc[header:]
    if (spilled := (cells.iloc[:, width:] != "").any(axis=1)).any():
        raise InputError(
            f"{name}, row {spilled.idxmax()}: there are more values than the header's {width} "
            f"names; is a {separator!r} inside a value not quoted?"
        )
    if text.count("\n") > len(cells) + header:
        _refuse_swallowed_rows(cells, name, separator, width)
    return cells.iloc[:, :width], separator


def read_workbook_cells(path: Path, name: str, sheet: str | None) -> pd.DataFrame:
    """A sheet's cells from the header down, indexed by row number."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            wanted = [title for title in titles if sheet is None or fold(title) == fold(sheet)]
            sheets = {
                title: _sheet_rows(book, title, path.suffix.lower() != ".ods") for title in wanted
            }
    except CalamineError as error:
        raise InputError(f"{name}: not a readable workbook ({error}).") from error
    heads = {
        title: [[str(cell) for cell in row] for row in rows[:ROWS_SEARCHED]]
        for title, rows in sheets.items()
    }
    # Every input has two coordinates and a value; a narrower sheet holds notes.
    tables = [title for title, head in heads.items() if _table_width(head) >= 3] or wanted
    if len(tables) != 1:
        raise InputError(f"{name}: set `sheet` to one of {listed(tables or titles)}.")
    if not heads[tables[0]]:
        raise InputError(f"{name}: it is empty.")
    cells = pd.DataFrame(sheets[tables[0]], dtype=object)
    return cells.set_axis(cells.index + 1).iloc[_header_position(heads[tables[0]]) :]


def _sheet_rows(book: CalamineWorkbook, title: str, knows_merges: bool) -> list[list[Any]]:
    """A cell that is merged down several rows, as a plot's name often is, counts in each."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=knows_merges)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _names(row: Sequence[str]) -> int:
    return sum(not _NO_NAME.fullmatch(cell.strip()) for cell in row)


def _header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row with the most words: a title has fewer cells, and data hold numbers."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    wide = [position for position, count in enumerate(filled) if 2 * count > max(filled)]
    return max(wide[:4], key=lambda position: _names(rows[position]), default=0)


def _table_width(rows: Sequence[Sequence[str]]) -> int:
    """How many named columns the rows seem to have."""
    if not any(rows):
        return 0
    position = _header_position(rows)
    return min(_names(rows[position]), median_high(len(row) for row in rows[position:] if row))


def _refuse_swallowed_rows(cells: pd.DataFrame, name: str, separator: str, width: int) -> None:
    """Two stray quotation marks would turn all the rows between them into one cell."""
    for _, column in cells.items():
        broken = column[column.str.contains("\n")]
        if (whole_row := broken.str.count(re.escape(separator)) >= width - 1).any():
            raise InputError(f"{name}, row {whole_row.idxmax()}: a quotation mark is not closed.")
