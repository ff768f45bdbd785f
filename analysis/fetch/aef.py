"""AlphaEarth embeddings: bottom-up COGs by UTM zone, of which only some blocks are read."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.features import geometry_mask
from rasterio.windows import Window

from analysis import progress
from analysis.errors import InputError
from analysis.fetch.publisher import SOURCE_COOPERATIVE, Publisher, Request, embedding_lines
from analysis.fetch.remote import Piece, address_of, in_parallel, look_up
from analysis.fetch.remote_file import RemoteFile
from analysis.fetch.transfer import Job, fingerprint
from analysis.io.products import AEF_NODATA, decode_aef

FOLDER = "tge-labs/aef/v1/annual"
BANDS = tuple(f"A{band:02}" for band in range(64))
PIXELS_M = tuple(str(10 * 2**level) for level in range(10))
BOUNDS = [f"wgs84_{side}" for side in ("west", "south", "east", "north")]
HEADER_BYTES = 2**17
MARGIN_M = 160  # as far as `fcn_film` looks
RIM_DEGREES = 0.02  # more than that margin at any latitude


@dataclass(frozen=True)
class Block:
    """The pieces of a file that hold one block of all bands, at the level that `options` open."""

    file: RemoteFile
    options: dict[str, int]
    pieces: list[Piece]

    def open(self, part: Path) -> AbstractContextManager[rasterio.DatasetReader]:
        return self.file.holding(part, self.pieces).as_raster(**self.options)


def plan(request: Request) -> list[Job]:
    index_file = RemoteFile(look_up(f"{request.root}/{FOLDER}/aef_index.parquet"))
    with index_file.as_parquet() as parquet:
        index = parquet.read(["path", "year", *BOUNDS], use_threads=False).to_pandas()
        years, paths = index["year"].astype(int), index["path"].to_numpy()
        boxes = index[BOUNDS].to_numpy() + np.array([-1, -1, 1, 1]) * RIM_DEGREES
    wanted = []
    for year, area in request.areas.items():
        entries = np.flatnonzero(years == year)
        wanted += [(year, entry) for entry in entries[area.meets(boxes[entries])]]

    def with_header(path: str) -> RemoteFile:
        key = f"{FOLDER}/{path.rpartition('/annual/')[2]}"
        file = RemoteFile(look_up(address_of(request.root, key)), HEADER_BYTES)
        file.read(0, 1)
        return file

    files = in_parallel(with_header, [paths[entry] for _, entry in wanted])
    jobs: list[Job] = []
    for (year, entry), file in zip(wanted, files, strict=True):
        progress.check()
        jobs += _file_jobs(request, year, file, boxes[entry])
    return jobs


def _file_jobs(request: Request, year: int, file: RemoteFile, box: np.ndarray) -> Iterator[Job]:
    level = PIXELS_M.index(request.variant)
    options = {"overview_level": level - 1} if level else {}
    with file.as_raster(**options) as dataset:
        epsg = dataset.crs and dataset.crs.to_epsg()
        if not epsg or dataset.dtypes != ("int8",) * 64 or dataset.transform.e < 0:
            raise InputError(f"{file.remote.address} is not laid out as AlphaEarth's files are.")
        # Files overrun their zone, but the next zone's pixels are the better ones there.
        number, southern = epsg % 100, epsg > 32700
        west, south = number * 6 - 186, -90 * southern
        zone = shapely.box(west, south, west + 6, south + 90) & shapely.box(*box)
        area = request.areas[year].near(*zone.bounds)
        shapes = _in_pixels(shapely.intersection(area.shapes, zone), dataset)
        margin = 0 if request.sampling else MARGIN_M // int(request.variant)

        for place, window, inside in _windows(dataset, shapes, margin):
            if not (pieces := _block_pieces(file, dataset, *place)):
                continue
            block = Block(file, options, pieces)
            source = file.remote.address.removeprefix(request.root), level, window
            if request.sampling:
                path = request.vectors_path(*source, request.areas[year].checksum)
                sample = partial(_sample, block, window, shapely.get_coordinates(shapes[inside]))
                yield Job(path, pieces, sample, rows=area.rows[inside].tolist())
            else:
                name = f"{number}{'NS'[southern]}-{fingerprint(*source)}.tif"
                path = request.folder / _folder(request, year) / name
                yield Job(path, pieces, partial(_cut, block, window, zone))


def _windows(
    dataset: rasterio.DatasetReader, shapes: np.ndarray, margin: int
) -> Iterator[tuple[tuple[int, int], Window, np.ndarray]]:
    """Each block within `margin` pixels of shapes, the window around them, and their positions."""
    tree = shapely.STRtree(shapes)
    for place, whole in dataset.block_windows(1):
        (top, bottom), (left, right) = whole.toranges()
        reach = shapely.box(left - margin, top - margin, right + margin, bottom + margin)
        if len(inside := np.sort(tree.query(reach, "intersects"))):
            bounds = np.floor(shapely.total_bounds(shapely.intersection(shapes[inside], reach)))
            start = np.clip(bounds[:2] - margin, [left, top], [right - 1, bottom - 1])
            stop = np.minimum(bounds[2:] + margin + 1, [right, bottom])
            yield place, Window(*map(int, (*start, *(stop - start)))), inside


def _in_pixels(shapes: np.ndarray, dataset: rasterio.DatasetReader) -> np.ndarray:
    """Shapes in degrees as columns and rows."""
    project = Transformer.from_crs(4326, dataset.crs, always_xy=True).transform
    return shapely.make_valid(
        shapely.transform(
            shapely.segmentize(shapes, 0.01),
            lambda lon, lat: ~dataset.transform @ project(lon, lat),
            interleaved=False,
        )
    )


def _block_pieces(
    file: RemoteFile, dataset: rasterio.DatasetReader, row: int, column: int
) -> list[Piece]:
    spans = []
    for band in dataset.indexes:
        start, size = (
            int(dataset.get_tag_item(f"BLOCK_{key}_{column}_{row}", "TIFF", band) or 0)
            for key in ("OFFSET", "SIZE")
        )
        spans += [(start, start + size)] if size else []
    return file.remote.pieces(spans, gap_bytes=8)  # a COG frames each block with 8 bytes


def _cut(block: Block, window: Window, zone: shapely.Polygon, part: Path, path: Path) -> None:
    """Write a window north-up, with its integer codes, and without the pixels beyond the zone."""
    with block.open(part) as dataset:
        codes, outline = dataset.read(window=window), _in_pixels(np.array([zone]), dataset)
        crs, corner = dataset.crs, Affine.translation(window.col_off, window.row_off)
        transform = dataset.transform @ corner @ Affine(1, 0, 0, 0, -1, window.height)
    codes[:, geometry_mask(outline, codes.shape[1:], corner, all_touched=True)] = AEF_NODATA
    layout = {"width": window.width, "height": window.height, "count": 64, "dtype": "int8"}
    storage = {"nodata": AEF_NODATA, "tiled": True, "compress": "zstd", "zstd_level": 1}
    with rasterio.open(
        path, "w", "GTiff", crs=crs, transform=transform, **layout, **storage
    ) as out:
        out.descriptions = BANDS
        out.write(codes[:, ::-1])


def _sample(block: Block, window: Window, places: np.ndarray, part: Path, path: Path) -> None:
    with block.open(part) as dataset:
        codes = dataset.read(window=window)
    pixels = places.astype(int) - [window.col_off, window.row_off]
    columns, rows = np.minimum(pixels, [window.width - 1, window.height - 1]).T
    np.save(path, decode_aef(codes[:, rows, columns].T))


def _folder(request: Request, year: int) -> str:
    return f"aef/{year}" if request.variant == PIXELS_M[0] else f"aef-{request.variant}m/{year}"


AEF = Publisher(
    "aef",
    SOURCE_COOPERATIVE,
    plan,
    embedding_lines("aef", _folder, "*.tif"),
    "The AlphaEarth Foundations Satellite Embedding dataset is produced by Google and Google "
    "DeepMind. CC BY 4.0.",
    years="2017 to 2025",
    variants=PIXELS_M,
    columns=BANDS,
    pattern="A[0-9][0-9]",
)
