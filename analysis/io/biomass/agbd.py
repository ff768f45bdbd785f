"""AGBD and AGBD-Lite HDF5 files, and the files of AEF and TESSERA patches that go with them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.biomass.codes import GEDI_REGIONS, LAND_COVERS, named
from analysis.io.biomass.sample_tables import SPLITS, Batch
from analysis.io.disk_arrays import chunks
from analysis.io.dropped import join_dropped
from analysis.io.formats.hdf5 import dataset, open_hdf5
from analysis.io.products import decode_aef, decode_tessera

PATCH_PIXELS, PIXEL_M, LITE_YEAR = 25, 10.0, 2020
S2_BANDS = (*(f"B0{number}" for number in range(1, 9)), "B8A", "B09", "B11", "B12")
FIRST_DAY = np.datetime64("2019-04-17")
# Each layer's array and its bands.
LAYERS = {
    "sentinel2": ("S2_bands", S2_BANDS),
    "palsar": ("ALOS_bands", ("HH", "HV")),
    "dem": ("DEM", ("elevation",)),
    "land_cover": ("LC", ("class",)),
    "canopy_height": ("CH/ch", ("height",)),
    "day_of_year": ("Sentinel_metadata/S2_date", ("day",)),
}
NODATA = {"sentinel2": 0, "palsar": 0, "dem": -9999, "land_cover": 255, "canopy_height": 255}


@dataclass(frozen=True)
class Part:
    """Samples that are stored together: a Sentinel-2 tile of a full file, or a whole Lite file."""

    path: Path
    group: str
    rows: int
    year: int
    split: str | None


def list_parts(paths: Sequence[Path]) -> list[Part]:
    """The parts of the files, in the order in which their samples are numbered."""
    parts = []
    for path in paths:
        with open_hdf5(path) as file:
            groups = ["/"] if "GEDI" in file else [name for name in file if f"{name}/GEDI" in file]
            if not groups:
                raise InputError(f"{path.name}: neither a GEDI L4A granule nor an AGBD file.")
            year = _year_of(path) or (LITE_YEAR if groups == ["/"] else 0)
            for group in groups:
                rows = len(dataset(file[group], "GEDI/agbd"))
                parts.append(Part(path, group, rows, year, _split_of(path)))
    return parts


def agbd_samples(parts: Sequence[Part]) -> Iterator[Batch]:
    """Every sample, also one without biomass, so that their numbers match the patches'."""
    middle = PATCH_PIXELS // 2
    for part in parts:
        for rows in chunks(part.rows):
            with open_hdf5(part.path) as file:
                group = file[part.group]
                columns = {
                    "lon": _degrees(group, "lon", rows),
                    "lat": _degrees(group, "lat", rows),
                    "agb": dataset(group, "GEDI/agbd")[rows],
                    "region": named(dataset(group, "GEDI/region_cla")[rows], GEDI_REGIONS),
                    "land_cover": named(dataset(group, "LC")[rows, middle, middle, 0], LAND_COVERS),
                }
            split = SPLITS.get(part.split or "", -1)
            frame = pd.DataFrame(columns).assign(year=part.year, split=split, row=0)
            yield Batch(part.path.name, frame, join_dropped([]))


class AgbdPatches:
    """The samples' patches, read from the files as they are needed.

    Attributes
    ----------
    bands : the names of each available layer's bands.
    """

    def __init__(self, paths: Sequence[Path], embeddings: Mapping[str, Sequence[Path]]) -> None:
        self._parts = list_parts(paths)
        self._starts = np.cumsum([0, *(part.rows for part in self._parts)])
        self.bands = dict(_own_bands(self._parts))
        self._embeddings = {}
        for layer, files in embeddings.items():
            self._embeddings[layer], width = _match(self._parts, files)
            self.bands[layer] = tuple(f"band {number + 1}" for number in range(width))

    def read(self, layer: str, rows: np.ndarray, size: int) -> np.ndarray:
        """The middle of the rising `rows`' patches: (n, size, size, bands), NaN for nodata."""
        middle = slice((PATCH_PIXELS - size) // 2, (PATCH_PIXELS + size) // 2)
        values = np.empty((len(rows), size, size, len(self.bands[layer])), np.float32)
        owners = np.searchsorted(self._starts, rows, "right") - 1
        for owner in np.unique(owners):
            part, positions = self._parts[owner], np.flatnonzero(owners == owner)
            embedded = layer in self._embeddings
            path, name = self._embeddings[layer][owner] if embedded else (part.path, part.group)
            with open_hdf5(path) as file:
                # HDF5 reads a run far faster than a list of rows.
                for run in np.split(positions, np.flatnonzero(np.diff(rows[positions]) > 1) + 1):
                    start = rows[run[0]] - self._starts[owner]
                    window = (slice(start, start + len(run)), middle, middle)
                    values[run[0] : run[-1] + 1] = (
                        _embedding(file, name, window)
                        if embedded
                        else _measurement(file[name], layer, window)
                    )
        return values


def _own_bands(parts: Sequence[Part]) -> Iterator[tuple[str, tuple[str, ...]]]:
    with open_hdf5(parts[0].path) as file:
        group = file[parts[0].group]
        yield from ((layer, bands) for layer, (name, bands) in LAYERS.items() if name in group)


def _match(parts: Sequence[Part], paths: Sequence[Path]) -> tuple[list[tuple[Path, str]], int]:
    """Each part's file and array of patches, by tile and year or by split; and their width."""
    arrays = {}
    for path in paths:
        with open_hdf5(path) as file:
            for name in file:
                key = _split_of(path) if name == "embeddings" else (name, _year_of(path))
                if name != "scales":
                    arrays[key] = path, name, dataset(file, name).shape
    matched, width = [], 0
    for part in parts:
        is_lite = part.group == "/"
        what = part.path.name if is_lite else f"tile {part.group} of {part.path.name}"
        if (found := arrays.get(part.split if is_lite else (part.group, part.year))) is None:
            need = "an array 'embeddings' and the same split" if is_lite else "that tile and year"
            raise InputError(f"{what}: no file of embedding patches has {need}.")
        path, name, shape = found
        width = width or shape[-1]
        if shape != (expected := (part.rows, PATCH_PIXELS, PATCH_PIXELS, width)):
            raise InputError(f"{path.name}: {name} has shape {shape}, but {what} needs {expected}.")
        matched.append((path, name))
    return matched, width


def _embedding(file: h5py.File, name: str, window: tuple[slice, ...]) -> np.ndarray:
    stored = file[name][window]
    if "scales" in file:
        return decode_tessera(stored, file["scales"][window])
    return decode_aef(stored) if stored.dtype.kind == "i" else stored


def _measurement(group: h5py.Group, layer: str, window: tuple[slice, ...]) -> np.ndarray:
    array, rows = dataset(group, LAYERS[layer][0]), window[0]
    if layer == "day_of_year":
        days = FIRST_DAY + array[rows].astype("timedelta64[D]")
        return (days - days.astype("datetime64[Y]")).astype(int).reshape(-1, 1, 1, 1) + 1
    stored = array[window]
    stored = stored.reshape(*stored.shape[:3], -1)
    values = np.where(stored == NODATA[layer], np.nan, stored.astype(np.float32))
    if layer == "sentinel2":
        order = np.array(array.attrs.get("order", S2_BANDS)).astype(str).tolist()
        flags = group.get("Sentinel_metadata/S2_boa_offset")
        offset = 1000.0 * flags[rows].reshape(-1, 1, 1, 1) if flags else 0
        return np.maximum(values[..., [*map(order.index, S2_BANDS)]] - offset, 0) / 10_000
    return 20 * np.log10(values) - 83 if layer == "palsar" else values[..., :1]


def _degrees(group: h5py.Group, axis: str, rows: slice) -> np.ndarray:
    decimal = dataset(group, f"GEDI/{axis}_decimal")[rows].astype(float)
    return np.copysign(np.abs(decimal) + dataset(group, f"GEDI/{axis}_offset")[rows], decimal)


def _year_of(path: Path) -> int:
    return int(found[0]) if (found := re.search(r"(?<!\d)20\d\d(?!\d)", path.name)) else 0


def _split_of(path: Path) -> str | None:
    return found[0] if (found := re.search("(train|val|test)$", path.stem.lower())) else None
