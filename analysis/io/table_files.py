"""The one reader of tables, whatever their format."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from analysis import progress
from analysis.cluster import spread, task_slots
from analysis.errors import InputError
from analysis.io.formats.catalogue import GIS_SUFFIXES, PARQUET, ZIP, format_of, is_zipped_layer
from analysis.io.formats.delimited import read_delimited
from analysis.io.formats.gis import gdal_address, read_gis
from analysis.io.formats.table_file import SAMPLE_PLACES, TEXT_COST, TableFile
from analysis.io.sampling import sample_of
from analysis.io.source import Source
from analysis.io.tables import Table, TableSource, Value, as_text

Result = TypeVar("Result")


def read_tables(source: TableSource) -> Iterator[Table]:
    """Yield a table for each file of `source`, and several for a large Parquet file."""
    return map_tables(lambda table: table, source)


def map_tables(function: Callable[[Table], Result], source: TableSource) -> Iterator[Result]:
    """`function` of each of `read_tables`. On a cluster, the workers share out the files."""
    paths = [file for path in source.files() for file in _files_in(path, source)]
    if sample := sample_of(sum(map(_cost_bytes, paths))):
        paths = sample.choose(paths, SAMPLE_PLACES)

    def read(path: Path) -> Iterator[tuple[Result, float]]:
        name = source.file_name(path)
        file = TableFile(path, name, source.sheet, source.encoding, sample, len(paths))
        for table in _read_file(file):
            selected = _select(replace(table, decimal=source.decimal), source.where)
            yield function(selected), table.share_before

    files: Iterator[Iterable[tuple[Result, float]]] = map(read, paths)
    if len(paths) > 1 and task_slots():
        files = spread(lambda path: list(read(path)), zip(paths))
    for number, parts in enumerate(files):
        for result, share_read in parts:
            progress.report((number + share_read) / len(paths))
            yield result


def find_layers(path: Path) -> list[str]:
    """GDAL's address for the GIS file at `path`, or for each one in that archive."""
    if path.suffix.lower() in GIS_SUFFIXES:
        return [gdal_address(path)]
    if format_of(path) is not ZIP or not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return [gdal_address(path, one) for one in archive.namelist() if is_zipped_layer(one)]


def _read_file(file: TableFile) -> Iterator[Table]:
    """Text may have any suffix."""
    if addresses := find_layers(file.path):
        return read_gis(file, addresses)
    return (format_of(file.path).read_table or read_delimited)(file)


def _files_in(path: Path, source: Source) -> list[Path]:
    """A folder stands for the partitions of a Parquet data set."""
    if not path.is_dir():
        return [] if path.name.startswith("~$") else [path]  # Excel's mark of an open workbook
    partitions = sorted(file for file in path.rglob("*") if format_of(file) is PARQUET)
    if not partitions:
        name = source.file_name(path)
        raise InputError(f"{name}: this is a folder; name its files, as in '{name}/*.csv'.")
    return [file for file in partitions if file.is_file()]


def _cost_bytes(path: Path) -> int:
    return path.stat().st_size * (1 if format_of(path) is PARQUET else TEXT_COST)


def _select(table: Table, where: dict[str, Value | list[Value]]) -> Table:
    for name, value in where.items():
        wanted = [as_text(entry) for entry in (value if isinstance(value, list) else [value])]
        column = table.require("where", [name], name)
        cells = table.text(column).str.casefold().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        kept = cells.isin([entry.casefold() for entry in wanted])
        table = table.drop(~kept, f"{column} is not {' or '.join(wanted)}")
    return table
