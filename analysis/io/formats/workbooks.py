"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from analysis.errors import InputError
from analysis.io.columns import fold, listed
from analysis.io.formats.cells import ROWS_SEARCHED, header_position, table_of_cells, table_width
from analysis.io.formats.table_file import TableFile
from analysis.io.tables import Table, as_text


def read_workbook(file: TableFile) -> Iterator[Table]:
    """The only sheet that holds a table, or the chosen one."""
    table = table_of_cells(file.name, _read_cells(file.path, file.name, file.sheet))
    yield replace(table, frame=table.frame.apply(_typed))


def _read_cells(path: Path, name: str, sheet: str | None) -> pd.DataFrame:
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
    tables = [title for title, head in heads.items() if table_width(head) >= 3] or wanted
    if len(tables) != 1:
        raise InputError(f"{name}: set `sheet` to one of {listed(tables or titles)}.")
    if not heads[tables[0]]:
        raise InputError(f"{name}: it is empty.")
    cells = pd.DataFrame(sheets[tables[0]], dtype=object)
    return cells.set_axis(cells.index + 1).iloc[header_position(heads[tables[0]]) :]


def _sheet_rows(book: CalamineWorkbook, title: str, knows_merges: bool) -> list[list[Any]]:
    """A cell that is merged down several rows, as a plot's name often is, counts in each."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=knows_merges)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if the cells hold nothing else; otherwise text, as in a CSV file."""
    if pd.api.types.infer_dtype(cells[cells != ""]) in {"floating", "mixed-integer-float"}:
        return cells.mask(cells == "").astype(float)
    return cells.map(as_text).astype("str")
