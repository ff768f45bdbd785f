"""TESSERA embeddings: NumPy tiles of 0.1°, named by their centre, with scales and a land mask."""

from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
import shapely
from pyproj import Transformer

from analysis import progress
from analysis.errors import InputError
from analysis.fetch.area import Area
from analysis.fetch.publisher import SOURCE_COOPERATIVE, Publisher, Request, embedding_lines
from analysis.fetch.remote import Piece, Remote, in_parallel, list_bucket
from analysis.fetch.remote_file import RemoteFile, Stream
from analysis.fetch.transfer import Job
from analysis.io.products import decode_tessera

FOLDER = "tessera/tessera"
RUNS = {"v1.1": "v1.1-cam", "v1": "v1"}
"""Each model version's folder of tiles."""
WIDTH = 128
GAP_BYTES = 2**14  # less than this is quicker to read than to ask for again


@dataclass(frozen=True)
class Tile:
    """A published tile and the part of the area in it."""

    name: str
    year: int
    area: Area
    codes: Remote
    scales: Remote
    mask: Remote


class RemoteArray:
    """A `.npy` file whose first two axes are rows and columns."""

    def __init__(self, remote: Remote) -> None:
        self.file = RemoteFile(remote, read_ahead_bytes=128)
        stream = Stream(self.file)
        with self.file.naming_damage(ValueError):
            np.lib.format.read_magic(stream)
            self.shape, by_column, self.dtype = np.lib.format.read_array_header_1_0(stream)
            if by_column or self.dtype.kind not in "if":
                raise ValueError
        self.start, self.pixel_bytes = stream.position, prod(self.shape[2:]) * self.dtype.itemsize

    def pieces(self, pixels: np.ndarray) -> list[Piece]:
        starts = (self.start + pixels * self.pixel_bytes).tolist()
        return self.file.remote.pieces([(one, one + self.pixel_bytes) for one in starts], GAP_BYTES)

    def read(self, pixels: np.ndarray, part: Path, pieces: list[Piece]) -> np.ndarray:
        file, starts = self.file.holding(part, pieces), self.start + pixels * self.pixel_bytes
        content = b"".join(file.read(start, self.pixel_bytes) for start in starts.tolist())
        return np.frombuffer(content, self.dtype).reshape(len(pixels), *self.shape[2:])


def plan(request: Request) -> list[Job]:
    strips = [
        (year, strip)
        for year, area in request.areas.items()
        for column, row in area.cells(1, 1)
        for strip in _strips(area, column - 180, row - 90)
    ]
    listed = in_parallel(lambda strip: _list_tiles(request, *strip), strips)
    tiles = [tile for strip in listed for tile in strip]
    if request.sampling:
        headers = in_parallel(_headers, tiles)
        jobs = (_sampling_job(request, *one) for one in zip(tiles, headers, strict=True))
        return [job for job in jobs if job.rows]
    return [
        Job(request.folder / _folder(request, tile.year) / (tile.name + ending), [remote.whole()])
        for tile in tiles
        for ending, remote in {
            ".tiff": tile.mask,
            "_scales.npy": tile.scales,
            ".npy": tile.codes,
        }.items()
    ]


def _strips(area: Area, west: int, south: int) -> list[dict[str, Area]]:
    """The area in each tile of a square degree, by name, and by column of tiles."""
    area, strips = area.near(west, south, west + 1, south + 1), []
    for lon in west + 0.05 + np.arange(10) / 10:
        strip = {
            f"grid_{lon:.2f}_{lat:.2f}": area.near(
                *np.round([lon - 0.05, lat - 0.05, lon + 0.05, lat + 0.05], 1)
            )
            for lat in south + 0.05 + np.arange(10) / 10
        }
        strips.append({name: part for name, part in strip.items() if len(part.shapes)})
    return [strip for strip in strips if strip]


def _list_tiles(request: Request, year: int, strip: dict[str, Area]) -> list[Tile]:
    """The names in a strip differ only in their decimals, so one listing finds them all."""
    start = next(iter(strip))[:-2]
    arrays = list_bucket(request.root, f"{FOLDER}/npy/{RUNS[request.variant]}/{year}/{start}")
    masks = arrays and list_bucket(request.root, f"{FOLDER}/landmasks/{request.variant}/{start}")
    tiles = []
    for name, area in strip.items():
        end = name[-2:]
        codes, scales = (arrays.get(f"{end}/{name}{ending}.npy") for ending in ("", "_scales"))
        # Without its scales a tile has no values, and without its mask no place.
        if codes and scales and (mask := masks.get(f"{end}.tiff")):
            tiles.append(Tile(name, year, area, codes, scales, mask))
    return tiles


def _headers(tile: Tile) -> tuple[RemoteArray, RemoteArray, RemoteFile]:
    mask = RemoteFile(tile.mask, read_ahead_bytes=4096)
    mask.read(0, 1)
    return RemoteArray(tile.codes), RemoteArray(tile.scales), mask


def _sampling_job(
    request: Request, tile: Tile, headers: tuple[RemoteArray, RemoteArray, RemoteFile]
) -> Job:
    progress.check()
    codes, scales, mask = headers
    with mask.as_raster() as dataset:
        if codes.shape != (*dataset.shape, WIDTH) or scales.shape[:2] != dataset.shape:
            raise InputError(f"{tile.codes.address}, its scales and its land mask differ in size.")
        project = Transformer.from_crs(4326, dataset.crs, always_xy=True).transform
        place = ~dataset.transform @ project(*shapely.get_coordinates(tile.area.shapes).T)
    columns, rows = np.floor(place).astype(np.int64)
    height, width = codes.shape[:2]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    pixels = (rows * width + columns)[inside]
    pieces = codes.pieces(pixels) + scales.pieces(pixels)

    def sample(part: Path, path: Path) -> None:
        np.save(path, decode_tessera(*(one.read(pixels, part, pieces) for one in (codes, scales))))

    path = request.vectors_path(tile.codes.address.removeprefix(request.root), pixels.tolist())
    return Job(path, pieces, sample, rows=tile.area.rows[inside].tolist())


def _folder(request: Request, year: int) -> str:
    return f"tessera-{request.variant}/{year}"


TESSERA = Publisher(
    "tessera",
    SOURCE_COOPERATIVE,
    plan,
    embedding_lines("tessera", _folder, "*.npy"),
    "TESSERA: Feng et al., arXiv:2506.20380. CC0.",
    years="2017 to 2025, with gaps",
    variants=tuple(RUNS),
    columns=[f"Tessera_Band_{band}" for band in range(WIDTH)],
    pattern="Tessera_Band_*",
)
