"""Parquet and GeoParquet, in batches."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analysis.errors import InputError
from analysis.io.formats.table_file import SAMPLE_PLACES, TableFile
from analysis.io.sampling import Sample
from analysis.io.tables import Table

BATCH_VALUES = 2**23


def read_parquet(file: TableFile) -> Iterator[Table]:
    """A table for each batch of rows."""
    try:
        parquet = pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False)
        geo = json.loads((parquet.metadata.metadata or {}).get(b"geo", "{}"))
        geometry = geo.get("primary_column")
        crs = geo["columns"][geometry].get("crs", 4326) if geometry else None
        if (rows := parquet.metadata.num_rows) == 0:  # an empty partition
            return
        sample = file.sample
        batches = _sample_batches(parquet, sample, file.files) if sample else _batches(parquet)
        for done, batch in batches:
            # Arrow types keep vectors in one buffer, and long ids whole beside nulls.
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            frame = frame.drop(columns="__index_level_0__", errors="ignore")  # from pandas
            frame.index += done + 1
            yield Table(file.name, frame, geometry=geometry, crs=crs, share_before=done / rows)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file.name}: not a readable Parquet file; it may be incomplete."
        ) from error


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
