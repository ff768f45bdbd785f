"""The one reader of tables: delimited text, workbooks, Parquet, R data and GIS layers."""

import gzip
import json
import lzma
import zipfile
import zlib
from codecs import BOM_UTF16_LE
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from analysis import progress
from analysis.cluster import spread, task_slots
from analysis.errors import InputError
from analysis.io.columns import UsualNames, find_column, fold, listed, require_column
from analysis.io.dropped import dropped_rows, join_dropped
from analysis.io.layers import find_layers, read_layer
from analysis.io.numbers import UnreadableNumber, decimal_marks, parse_numbers
from analysis.io.r_data import R_DATA, read_r_frame
from analysis.io.sampling import Sample, sample_of
from analysis.io.sheets import WORKBOOKS, read_text_cells, read_workbook_cells
from analysis.io.source import Source

PARQUET = {".parquet", ".geoparquet", ".gpq", ".pq"}
TOTALS = {"total", "totals", "grandtotal", "totalgeral", "sum", "soma"}
BATCH_VALUES = 2**23
DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
# A sample comes from many places, and text is far slower to read than Parquet.
SAMPLE_PLACES, TEXT_COST = 48, 8

Value = str | int | float | bool
Result = TypeVar("Result")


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
    """

    name: str
    frame: pd.DataFrame
    dropped: pd.DataFrame = field(default_factory=lambda: join_dropped([]))
    geometry: str | None = None
    crs: Any = None
    decimal: str | None = None
    usual_decimal: str | None = "."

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
        words = pd.Series([*map(_as_text, values), ""], dtype="str").str.normalize("NFC")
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


def read_tables(source: TableSource) -> Iterator[Table]:
    """Yield a table for each file of `source`, and several for a large Parquet file."""
    return map_tables(lambda table: table, source)


def map_tables(function: Callable[[Table], Result], source: TableSource) -> Iterator[Result]:
    """`function` of each of `read_tables`. On a cluster, the workers share out the files."""
    paths = [file for path in source.files() for file in _files_in(path, source)]
    if sample := sample_of(sum(map(_cost_bytes, paths))):
        paths = sample.choose(paths, SAMPLE_PLACES)

    def read(path: Path) -> Iterator[tuple[Result, float]]:
        for table, share_read in _read_file(path, source, sample, len(paths)):
            selected = _select(replace(table, decimal=source.decimal), source.where)
            yield function(selected), share_read

    files: Iterator[Iterable[tuple[Result, float]]] = map(read, paths)
    if len(paths) > 1 and task_slots():
        files = spread(lambda path: list(read(path)), zip(paths))
    for number, parts in enumerate(files):
        for result, share_read in parts:
            progress.report((number + share_read) / len(paths))
            yield result


def nothing_left(name: str, dropped: pd.DataFrame) -> InputError:
    """The error for an input whose every row was dropped."""
    totals = dropped.groupby("reason", sort=False)["count"].sum()
    causes = "; ".join(f"{reason}: {count:,}" for reason, count in totals.items())
    return InputError(f"{name}: no usable row is left ({causes or 'it is empty'}).")


def _files_in(path: Path, source: Source) -> list[Path]:
    """A folder stands for the partitions of a Parquet data set."""
    if not path.is_dir():
        return [] if path.name.startswith("~$") else [path]  # Excel's mark of an open workbook
    partitions = sorted(file for file in path.rglob("*") if file.suffix.lower() in PARQUET)
    if not partitions:
        name = source.file_name(path)
        raise InputError(f"{name}: this is a folder; name its files, as in '{name}/*.csv'.")
    return [file for file in partitions if file.is_file()]


def _cost_bytes(path: Path) -> int:
    return path.stat().st_size * (1 if path.suffix.lower() in PARQUET else TEXT_COST)


def _read_file(
    path: Path, source: TableSource, sample: Sample | None, files: int
) -> Iterator[tuple[Table, float]]:
    """The tables of one of that many `files`, which share the `sample` if one is taken."""
    name, suffix = source.file_name(path), path.suffix.lower()
    if suffix in PARQUET:
        yield from _read_parquet(path, name, sample, files)
    elif suffix in WORKBOOKS:
        yield _from_cells(name, read_workbook_cells(path, name, source.sheet)), 0
    elif suffix in R_DATA:
        frame = read_r_frame(path, name, source.sheet, source.encoding)
        yield Table(name, frame.set_axis(frame.index + 1)), 0
    elif addresses := find_layers(path):
        layer = read_layer(addresses, name, source.sheet, source.encoding)
        frame = layer.to_wkb().set_axis(layer.index + 1)
        yield Table(name, frame, geometry=layer.active_geometry_name, crs=layer.crs), 0
    else:
        most_bytes = sample.most_bytes // files // TEXT_COST if sample else -1
        content = _unpack(path, name, most_bytes)
        if sample and len(content) == most_bytes:
            sample.is_partial, content = True, _whole_rows(content)
        cells, separator = read_text_cells(content, name, source.encoding)
        yield replace(_from_cells(name, cells), usual_decimal="." if separator == "," else None), 0


def _whole_rows(content: bytes) -> bytes:
    """The start of a text, up to the last line break that is not inside quotation marks."""
    lines = content.splitlines(keepends=True)[:-1]
    closed = np.flatnonzero(np.cumsum([line.count(b'"') for line in lines]) % 2 == 0)
    rows = b"".join(lines[: closed[-1] + 1] if len(closed) else lines)
    return rows + b"\0" * (len(rows) % 2 and rows.startswith(BOM_UTF16_LE))


def _unpack(path: Path, name: str, most_bytes: int) -> bytes:
    try:
        if path.suffix.lower() != ".zip":
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                return stream.read(most_bytes)
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.namelist() if "__MACOSX" not in member]
            tables = [member for member in members if member == "occurrence.txt"] or [
                member for member in members if member.lower().endswith((".csv", ".tsv", ".txt"))
            ]
            if len(tables) != 1:
                raise InputError(f"{name}: unpack it and name one of {listed(tables or members)}.")
            with archive.open(tables[0]) as member:
                return member.read(most_bytes)
    except (*DAMAGED_ARCHIVE, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the archive is damaged or locked ({error}).") from error


def _read_parquet(
    path: Path, name: str, sample: Sample | None, files: int
) -> Iterator[tuple[Table, float]]:
    try:
        file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        crs = geo["columns"][geometry].get("crs", 4326) if geometry else None
        if (rows := file.metadata.num_rows) == 0:  # an empty partition
            return
        for done, batch in _sample_batches(file, sample, files) if sample else _batches(file):
            # Arrow types keep vectors in one buffer, and long ids whole beside nulls.
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            frame = frame.drop(columns="__index_level_0__", errors="ignore")  # from pandas
            frame.index += done + 1
            yield Table(name, frame, geometry=geometry, crs=crs), done / rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: not a readable Parquet file; it may be incomplete.") from error


def _rows_holding(values: int, file: pq.ParquetFile) -> int:
    group = file.metadata.row_group(0)
    held = sum(group.column(i).num_values for i in range(group.num_columns))
    return max(1, values * group.num_rows // max(1, held))


def _batches(file: pq.ParquetFile) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Every batch, with the number of rows before it."""
    done = 0
    for batch in file.iter_batches(_rows_holding(BATCH_VALUES, file)):
        yield done, batch
        done += len(batch)


def _sample_batches(
    file: pq.ParquetFile, sample: Sample, files: int
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """As `_batches`, but only the first rows of some row groups."""
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    groups = sample.choose(np.flatnonzero(sizes).tolist(), SAMPLE_PLACES / files)
    rows = _rows_holding(sample.most_bytes // 4 // files // len(groups), file)
    for group in groups:
        sample.is_partial |= rows < sizes[group]
        yield sum(sizes[:group]), next(file.iter_batches(rows, [group]))


def _from_cells(name: str, cells: pd.DataFrame) -> Table:
    """Name the columns after the first row, and leave out the rows that hold no data."""
    names = [_as_text(cell) for cell in cells.iloc[0]]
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
    if any(dtype == "object" for dtype in frame.dtypes):
        table = replace(table, frame=table.frame.apply(_workbook_column))
    return table


def _workbook_column(cells: pd.Series) -> pd.Series:
    """Numbers if the cells hold nothing else; otherwise text, as in a CSV file."""
    if pd.api.types.infer_dtype(cells[cells != ""]) in {"floating", "mixed-integer-float"}:
        return cells.mask(cells == "").astype(float)
    return cells.map(_as_text).astype("str")


def _as_text(value: object) -> str:
    if isinstance(value, float) and (value.is_integer() or np.isnan(value)):
        return "" if np.isnan(value) else str(int(value))
    return " ".join(str(value).split())


def _select(table: Table, where: dict[str, Value | list[Value]]) -> Table:
    for name, value in where.items():
        wanted = [_as_text(entry) for entry in (value if isinstance(value, list) else [value])]
        column = table.require("where", [name], name)
        cells = table.text(column).str.casefold().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        kept = cells.isin([entry.casefold() for entry in wanted])
        table = table.drop(~kept, f"{column} is not {' or '.join(wanted)}")
    return table
