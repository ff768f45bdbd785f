"""LGND's Clay v1.5 embeddings: GeoParquet by geohash, of which only some row groups are read."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from analysis.fetch.area import Area
from analysis.fetch.publisher import SOURCE_COOPERATIVE, Publisher, Request
from analysis.fetch.remote import Piece, Remote, in_parallel, list_bucket
from analysis.fetch.remote_file import RemoteFile
from analysis.fetch.transfer import Job, fingerprint
from analysis.io.shapes import cut_at_antimeridian

PRODUCT = "clay/lgnd-clay-v1-5-sentinel-2-l2a"
WIDTH = 1024
GEOHASH_DIGITS = "0123456789bcdefghjkmnpqrstuvwxyz"
RIM_DEGREES = 0.15  # a cell may reach out of its partition; this is its width at 81° N
BOUNDS = ("bbox.xmin", "bbox.ymin", "bbox.xmax", "bbox.ymax")


def plan(request: Request) -> list[Job]:
    def partition_jobs(partition: tuple[int, str]) -> list[Job]:
        year, geohash = partition
        prefix = f"{PRODUCT}/aggregated/geohash_l2={geohash}/year={year}/month=06/"
        return [
            job
            for name, remote in list_bucket(request.root, prefix).items()
            if name.endswith(".parquet")
            for job in _file_jobs(request, year, geohash, remote)
        ]

    partitions = [
        (year, _geohash(*cell))
        for year, area in request.areas.items()
        for cell in area.cells(360 / 32, 180 / 32, RIM_DEGREES)
    ]
    return [job for jobs in in_parallel(partition_jobs, partitions) for job in jobs]


def _geohash(column: int, row: int) -> str:
    """Two digits, whose ten bits are those of the column and the row in turn."""
    bits = "".join(map("".join, zip(f"{column:05b}", f"{row:05b}", strict=True)))
    return GEOHASH_DIGITS[int(bits[:5], 2)] + GEOHASH_DIGITS[int(bits[5:], 2)]


def _file_jobs(request: Request, year: int, geohash: str, remote: Remote) -> Iterator[Job]:
    file, area = RemoteFile(remote), request.areas[year]
    with file.as_parquet() as parquet:
        groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    for number, group in enumerate(groups):
        chunks = [group.column(index) for index in range(group.num_columns)]
        near = area.near(*_bounds(chunks))
        if not (group.num_rows and len(near.shapes)):
            continue
        starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
        sizes = [chunk.total_compressed_size for chunk in chunks]
        pieces = remote.pieces([(min(starts), max(map(sum, zip(starts, sizes, strict=True))))])
        source = remote.address.removeprefix(request.root), number, area.checksum
        if request.sampling:
            sample = partial(_sample, file, pieces, number, near)
            yield Job(request.vectors_path(*source), pieces, sample, rows=near.rows.tolist())
        else:
            path = request.folder / f"clay/{year}/{geohash}-{fingerprint(*source)}.parquet"
            yield Job(path, pieces, partial(_cut, file, pieces, number, near))


def _bounds(chunks: list[pq.ColumnChunkMetaData]) -> tuple[float, float, float, float]:
    """A row group's extent, or the world's if the file does not tell."""
    statistics = {chunk.path_in_schema: chunk.statistics for chunk in chunks}
    if not all(statistics.get(name) and statistics[name].has_min_max for name in BOUNDS):
        return -180, -90, 180, 90
    west, south, east, north = (statistics[name] for name in BOUNDS)
    if west.min < -179.5 and east.max > 179.5:  # a cell lies across the antimeridian
        return -180, south.min, 180, north.max
    return west.min, south.min, east.max, north.max


def _batches(
    parquet: pq.ParquetFile, group: int, area: Area
) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    """The rows of a group, with the pairs of the area's shapes and the rows that they meet."""
    for batch in parquet.iter_batches(4096, [group], use_threads=False):
        cells = shapely.from_wkb(batch["geometry"].to_numpy(zero_copy_only=False))
        yield batch, area.pairs(cut_at_antimeridian(cells))


def _cut(
    file: RemoteFile, pieces: list[Piece], group: int, area: Area, part: Path, path: Path
) -> None:
    with (
        file.holding(part, pieces).as_parquet() as parquet,
        pq.ParquetWriter(path, parquet.schema_arrow, use_dictionary=False) as writer,
    ):
        for batch, (_, cells) in _batches(parquet, group, area):
            if len(cells):
                writer.write_batch(batch.take(np.unique(cells)))


def _sample(
    file: RemoteFile, pieces: list[Piece], group: int, area: Area, part: Path, path: Path
) -> None:
    vectors = np.full((len(area.shapes), WIDTH), np.nan, np.float32)
    with file.holding(part, pieces).as_parquet() as parquet:
        for batch, (points, cells) in _batches(parquet, group, area):
            found = batch["embedding"].take(cells).cast(pa.list_(pa.float32(), WIDTH))
            known = found.is_valid().to_numpy(zero_copy_only=False)
            vectors[points[known]] = np.asarray(found.flatten()).reshape(-1, WIDTH)
    np.save(path, vectors)


CLAY = Publisher(
    "clay",
    SOURCE_COOPERATIVE,
    plan,
    lambda request: f'[biomes]\nembeddings = "clay/{max(request.areas)}/*.parquet"',
    f"Clay v1.5 Sentinel-2, by LGND. Source Cooperative, https://source.coop/{PRODUCT}. CC BY 4.0.",
    years="2024 and 2025",
    columns=[f"clay_{number}" for number in range(WIDTH)],
    pattern="clay_*",
)
