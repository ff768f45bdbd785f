"""Numbers written as text, with a decimal point or a decimal comma."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = r"(?i)|n/?a|n\.a\.|<na>|[+-]?nan|null|none|-+|—|–|\.|\?|#[a-z/0]+[!?]?"
_FORMS = {
    ".": r"[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?",
    ",": r"[+-]?((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?|,\d+)([eE][+-]?\d+)?",
}


class UnreadableNumber(ValueError):
    """The cell in `row` is no number, or could be either of two."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def decimal_marks(cells: pd.Series) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    point, comma = (cells.str.fullmatch(form) for form in _FORMS.values())
    return {mark for mark, sure in [(".", point & ~comma), (",", comma & ~point)] if sure.any()}


def parse_numbers(cells: pd.Series, decimal: str | None, thousands: bool = True) -> np.ndarray:
    """Text as float64, NaN where it is missing.

    "1,234" is read like the cells around it, else with the file's `decimal` mark if that is
    known. With `thousands` false, as for degrees, its mark can only be a decimal one.
    """
    if decimal or not thousands:
        with suppress(pa.ArrowInvalid):
            return _parse_plain(pa.array(cells), decimal)
    written = cells
    cells = cells.str.normalize("NFKC").str.strip().str.replace(r"^[−–](\d)", r"-\1", regex=True)
    cells = cells.mask(cells.str.fullmatch(rf"{MISSING}|[+-]?inf(inity)?"), "nan")
    point, comma = (cells.str.fullmatch(form) for form in _FORMS.values())
    if (unreadable := ~point & ~comma & (cells != "nan")).any():
        row = int(unreadable.idxmax())
        raise UnreadableNumber(row, f"{written[row][:40]!r} is not a number")

    either = point & comma & cells.str.contains("[.,]")
    marks = decimal_marks(cells) or {decimal or ""}
    if not thousands:
        comma &= cells.str.contains(",")
    elif marks == {"."}:
        comma &= ~point
    elif marks != {","} and either.any():
        row = int(either.idxmax())
        raise UnreadableNumber(
            row, f'{written[row]!r} can be read in two ways; set `decimal` to "." or ","'
        )
    as_comma = cells.str.replace("[. ']", "", regex=True).str.replace(",", ".")
    as_point = cells.str.replace("[, ']", "", regex=True)
    return _parse_plain(pa.array(as_point.mask(comma, as_comma)), ".")


def _parse_plain(cells: pa.Array, decimal: str | None) -> np.ndarray:
    """Many times faster, but fails on anything except bare numbers and the usual blanks."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "point"), ",", ".")
    blank = pc.is_in(cells, pa.array(["", "NA"], cells.type))
    # Before PyArrow 24, `if_else` garbles the text of a sliced array.
    return np.array(pc.if_else(blank, None, cells).cast(pa.float64()))
