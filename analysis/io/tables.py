"""A table in any format: how a study names it, and its cells as text or numbers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.errors import InputError
from analysis.io.columns import UsualNames, find_column, require_column
from analysis.io.dropped import dropped_rows, join_dropped
from analysis.io.numbers import UnreadableNumber, decimal_marks, parse_numbers
from analysis.io.source import Source

Value = str | int | float | bool


class TableSource(Source):
    """An input that may be a table.

    Attributes
    ----------
    lon, lat : the coordinate columns, if their names are unusual.
    crs : their reference system, if they are not WGS 84 degrees or the file names none.
    where : keeps only the rows that hold the given value, or one of a list, in each column.
    sheet : the workbook's sheet, the GIS file's layer or the R file's frame, if it has several.
    """

    lon: str | None = None
    lat: str | None = None
    crs: str | int | None = None
    where: dict[str, Value | list[Value]] = {}  # noqa: RUF012 (pydantic copies it)
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Table:
    """Rows of one file.

    Attributes
    ----------
    name : the file, as the study names it.
    frame : the cells as stored, indexed by the row number that a spreadsheet shows. Read them
        with `text` and `numbers`.
    dropped : the rows that are no longer in `frame`; see `analysis.io.dropped`.
    geometry, crs : the column of WKB shapes and their reference system, if the file has them.
    decimal : the decimal mark, if the study states it.
    usual_decimal : the mark that this kind of file has unless its cells show another.
    share_before : the share of the file's rows that earlier tables held.
    """

    name: str
    frame: pd.DataFrame
    dropped: pd.DataFrame = field(default_factory=lambda: join_dropped([]))
    geometry: str | None = None
    crs: Any = None
    decimal: str | None = None
    usual_decimal: str | None = "."
    share_before: float = 0

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    @property
    def origin(self) -> pd.DataFrame:
        """Each row's `source` and `row`."""
        return pd.DataFrame({"source": self.name, "row": self.frame.index.to_numpy()})

    def find(self, key: str, usual: UsualNames, chosen: str | None = None) -> str | None:
        """See `analysis.io.columns.find_column`."""
        return find_column(self.name, self.columns, key, usual, chosen)

    def require(self, key: str, usual: UsualNames, chosen: str | None = None) -> str:
        """As `find`, but finding none is an error."""
        return require_column(self.name, self.columns, key, usual, chosen)

    def text(self, column: str) -> pd.Series:
        """A column as text with single spaces and no padding; "" where it is empty."""
        codes, values = pd.factorize(self.frame[column])
        words = pd.Series([*map(as_text, values), ""], dtype="str").str.normalize("NFC")
        return words.take(codes).set_axis(self.frame.index)

    def numbers(self, column: str, thousands: bool = True) -> np.ndarray:
        """A column as float64: NaN where it is empty, "NA" or infinite; other text is an error.

        Pass `thousands=False` for values that never reach 1,000.
        """
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            try:
                values = parse_numbers(cells.astype("str").fillna(""), self._mark, thousands)
            except UnreadableNumber as error:
                raise self.error(error.row, f"in column {column!r}, {error}") from error
        return np.where(np.isfinite(values), values, np.nan)

    def drop(self, unwanted: ArrayLike, reason: str) -> Self:
        """The table without the rows where `unwanted` is true, which join `dropped`."""
        unwanted = np.asarray(unwanted, dtype=bool)
        if not unwanted.any():
            return self
        ledger = dropped_rows(self.name, self.frame.index[unwanted], reason)
        dropped = join_dropped([self.dropped, ledger])
        return replace(self, frame=self.frame[~unwanted], dropped=dropped)

    def error(self, row: int, cause: str) -> InputError:
        """The error for a fault in the row of that number."""
        return InputError(f"{self.name}, row {row}: {cause}.")

    @cached_property
    def _mark(self) -> str | None:
        if self.decimal:
            return self.decimal
        sample = self.frame.iloc[:300, :100].select_dtypes("str").to_numpy().ravel()
        cells = pd.Series(sample, dtype="str").str.strip()
        marks = decimal_marks(cells)
        if not marks and not cells.str.fullmatch(r"-?\d+,\d+").any():
            return self.usual_decimal
        return marks.pop() if len(marks) == 1 else None


def as_text(value: object) -> str:
    """A cell as a spreadsheet shows it, with single spaces: 7.0 is "7"."""
    if isinstance(value, float) and (value.is_integer() or np.isnan(value)):
        return "" if np.isnan(value) else str(int(value))
    return " ".join(str(value).split())
