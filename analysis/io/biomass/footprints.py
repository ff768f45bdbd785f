"""Biomass samples from tables, GEDI L4A granules or AGBD files, as columns on disk."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis import progress
from analysis.errors import InputError
from analysis.io.biomass.agbd import agbd_samples, list_parts
from analysis.io.biomass.gedi import is_granule, read_granule
from analysis.io.biomass.sample_tables import Batch, Columns, SamplesSource, table_samples
from analysis.io.disk_arrays import ArrayFile
from analysis.io.dropped import (
    count_dropped,
    dropped_cells,
    dropped_rows,
    join_dropped,
    nothing_left,
)
from analysis.io.formats.catalogue import is_hdf5
from analysis.io.table_files import read_tables
from analysis.spatial.continents import continent_of

COLUMN_TYPES = {"lon": "f8", "lat": "f8", "agb": "f4", "year": "i2", "split": "i1", "row": "i8"}
COLUMN_TYPES |= dict.fromkeys(["region", "land_cover", "file"], "i4")
MOST_CLASSES = 500


@dataclass(frozen=True)
class Footprints:
    """n samples. Every array is mapped from disk.

    Attributes
    ----------
    name : the input's name, for messages.
    in_agbd_files : whether these are AGBD's, whose patches lie in the same files in this order.
    lon, lat, agb, year, split : (n,), as in `Batch`.
    region, land_cover, file : (n,) positions in `regions`, `land_covers`, `files`; −1 if unknown.
    row : (n,) the row in a table, or 0 in an HDF5 file.
    vectors, bands : by input name, the table's (n, width) float32 vectors and their names.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    in_agbd_files: bool
    lon: np.ndarray
    lat: np.ndarray
    agb: np.ndarray
    year: np.ndarray
    split: np.ndarray
    region: np.ndarray
    land_cover: np.ndarray
    file: np.ndarray
    row: np.ndarray
    regions: list[str]
    land_covers: list[str]
    files: list[str]
    vectors: dict[str, np.ndarray]
    bands: dict[str, tuple[str, ...]]
    dropped: pd.DataFrame

    def __len__(self) -> int:
        return len(self.agb)

    def describe(self, rows: np.ndarray) -> pd.DataFrame:
        """`lon, lat, year, region, land_cover, observed` of some samples."""
        year = pd.Series(self.year[rows], dtype="Int16")
        columns = {"lon": self.lon[rows], "lat": self.lat[rows], "year": year.mask(year == 0)}
        for key, names in [("region", self.regions), ("land_cover", self.land_covers)]:
            columns[key] = pd.array([*names, None], dtype="str")[getattr(self, key)[rows]]
        return pd.DataFrame(columns).assign(observed=self.agb[rows])

    def ledger(self, rows: np.ndarray, reason: str) -> pd.DataFrame:
        """Entries for leaving out some samples: by row from a table, otherwise as counts."""
        sources = np.array(self.files)[self.file[rows]]
        if self.row[rows].all():
            return dropped_rows(sources, self.row[rows], reason)
        counts = zip(*np.unique(sources, return_counts=True), strict=True)
        return join_dropped(dropped_cells(source, count, reason) for source, count in counts)


def read_footprints(
    source: SamplesSource, vectors: Mapping[str, Columns], folder: Path
) -> Footprints:
    """Stream the samples into `folder`, with the `vectors` columns of each input name."""
    paths = source.files()
    in_hdf5 = is_hdf5(paths[0])
    in_agbd_files = in_hdf5 and not is_granule(paths[0])
    vectors = {} if in_hdf5 else vectors
    if in_agbd_files:
        batches = agbd_samples(list_parts(paths))
    elif in_hdf5:
        batches = _granule_samples(source)
    else:
        batches = (table_samples(table, source, vectors) for table in read_tables(source))

    columns = {key: ArrayFile(folder / key, dtype) for key, dtype in COLUMN_TYPES.items()}
    arrays = {name: ArrayFile(folder / f"vectors-{i}", "f4") for i, name in enumerate(vectors)}
    classes: dict[str, dict[str, int]] = {"region": {}, "land_cover": {}, "file": {}}
    bands: dict[str, tuple[str, ...]] = {}
    ledgers = []
    for batch in batches:
        ledgers.append(batch.dropped)
        if batch.frame.empty:
            continue
        bands = bands or batch.bands
        if batch.bands != bands:
            raise InputError(f"{batch.name}: its vectors' columns differ from the first file's.")
        frame = batch.frame.assign(file=batch.name)
        if "region" not in frame:
            frame["region"] = continent_of(frame["lon"].to_numpy(), frame["lat"].to_numpy())
        for key, known in classes.items():
            frame[key] = _numbered(frame[key], known) if key in frame else -1
            if key != "file" and len(known) > MOST_CLASSES:
                raise InputError(f"{batch.name}: `{key}` has more than {MOST_CLASSES} values.")
        for key, column in columns.items():
            column.append(frame[key])
        for name, values in batch.vectors.items():
            arrays[name].append(values)

    dropped = join_dropped(ledger for ledger in ledgers if len(ledger))
    if not columns["agb"].shape[0]:
        raise nothing_left(source.name, dropped)
    return Footprints(
        source.name,
        in_agbd_files,
        **{key: column.mapped() for key, column in columns.items()},
        regions=list(classes["region"]),
        land_covers=list(classes["land_cover"]),
        files=list(classes["file"]),
        vectors={name: array.mapped() for name, array in arrays.items()},
        bands=bands,
        dropped=dropped,
    )


def _granule_samples(source: SamplesSource) -> Iterator[Batch]:
    for path in progress.track(source.files()):
        batch = table_samples(read_granule(path, source.file_name(path)), source, {})
        # Most of a granule's shots fail its filters, and none has a row that a user could look up.
        counts = join_dropped([count_dropped(batch.dropped).assign(row=pd.NA)])
        yield Batch(batch.name, batch.frame.assign(row=0), counts.astype({"row": "Int64"}))


def _numbered(names: pd.Series, known: dict[str, int]) -> np.ndarray:
    """Each name's number, adding new names to `known`. Letter case makes no new name."""
    positions, distinct = pd.factorize(names)
    folded = {name.casefold(): number for name, number in known.items()}
    for name in distinct:
        if name.casefold() not in folded:
            folded[name.casefold()] = known[name] = len(known)
    return np.array([*(folded[name.casefold()] for name in distinct), -1])[positions]
