"""Delimited text, also as .gz or as the one table in a .zip."""

import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from codecs import BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.columns import fold, listed
from analysis.io.coordinates import GEOMETRY
from analysis.io.formats.cells import ROWS_SEARCHED, header_position, table_of_cells, table_width
from analysis.io.formats.table_file import TEXT_COST, TableFile
from analysis.io.tables import Table
from analysis.io.text import decode_text

SEPARATORS = "\t;,|"
DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)

csv.field_size_limit(2**30)  # a cell may hold a whole polygon


def read_delimited(file: TableFile) -> Iterator[Table]:
    """The file's one table, of text."""
    most_bytes = file.sample.most_bytes // file.files // TEXT_COST if file.sample else -1
    content = _unpack(file.path, file.name, most_bytes)
    if file.sample and len(content) == most_bytes:
        file.sample.is_partial, content = True, _whole_rows(content)
    if (text := decode_text(content, file.encoding)) is None:
        raise InputError(f"{file.name}: not a text table, or its `encoding` must be set.")
    cells, separator = _read_cells(text, file.name)
    yield replace(table_of_cells(file.name, cells), usual_decimal="." if separator == "," else None)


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


def _whole_rows(content: bytes) -> bytes:
    """The start of a text, up to the last line break that is not inside quotation marks."""
    lines = content.splitlines(keepends=True)[:-1]
    closed = np.flatnonzero(np.cumsum([line.count(b'"') for line in lines]) % 2 == 0)
    rows = b"".join(lines[: closed[-1] + 1] if len(closed) else lines)
    return rows + b"\0" * (len(rows) % 2 and rows.startswith(BOM_UTF16_LE))


def _find_header(text: str, name: str, dialect: dict[str, Any]) -> tuple[str, list[list[str]], int]:
    """The separator, the first rows, and the header's position among them."""
    lines = list(islice(io.StringIO(text[:4_000_000], newline=None), ROWS_SEARCHED))
    heads = {mark: list(csv.reader(lines, delimiter=mark, **dialect)) for mark in SEPARATORS + " "}
    separator = max(SEPARATORS, key=lambda mark: table_width(heads[mark]))
    if table_width(heads[separator]) < 2:
        # Only shapes make a table alone, and they are full of spaces and commas.
        shape_names = set(map(fold, GEOMETRY[0].split("|")))
        for position, line in enumerate(lines):
            if fold(line[:100]) in shape_names:
                separator = max(SEPARATORS, key=line.count)
                return separator, heads[separator], position
        separator = " "
    if table_width(head := heads[separator]) < 2:
        raise InputError(f"{name}: {'no header row was found' if text.strip() else 'it is empty'}.")
    return separator, head, header_position(head)


def _read_cells(text: str, name: str) -> tuple[pd.DataFrame, str]:
    """The cells from the header down, indexed by row number, and their separator."""
    # GBIF quotes nothing, so a quotation mark there is an ordinary character.
    quoting = csv.QUOTE_NONE if text.startswith("gbifID\t") else csv.QUOTE_MINIMAL
    dialect: dict[str, Any] = {"quoting": quoting, "skipinitialspace": True}
    separator, head, header = _find_header(text, name, dialect)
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
    if width > 1 and text.count("\n") > len(cells) + header:
        _refuse_swallowed_rows(cells, name, separator, width)
    return cells.iloc[:, :width], separator


def _refuse_swallowed_rows(cells: pd.DataFrame, name: str, separator: str, width: int) -> None:
    """Two stray quotation marks would turn all the rows between them into one cell."""
    for _, column in cells.items():
        broken = column[column.str.contains("\n")]
        if (whole_row := broken.str.count(re.escape(separator)) >= width - 1).any():
            raise InputError(f"{name}, row {whole_row.idxmax()}: a quotation mark is not closed.")
