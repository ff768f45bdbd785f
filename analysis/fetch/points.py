"""A table of points, and the same table with each point's vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from analysis.errors import InputError
from analysis.fetch.area import Area
from analysis.fetch.transfer import Job
from analysis.files import replacing
from analysis.io.biomass.footprints import read_footprints
from analysis.io.biomass.sample_tables import AGB, SamplesSource, read_years
from analysis.io.columns import fold
from analysis.io.coordinates import GEOMETRY, LATITUDE, LONGITUDE, locate
from analysis.io.dropped import join_dropped, nothing_left
from analysis.io.formats.catalogue import is_hdf5
from analysis.io.table_files import read_tables
from analysis.io.tables import Table


@dataclass(frozen=True)
class Points:
    """The rows that have a place.

    Attributes
    ----------
    frame : their columns, with `lon` and `lat` in WGS 84 degrees.
    years : (n,) the year of each; 0 if it has none.
    dropped : see `analysis.io.dropped`.
    """

    source: SamplesSource
    frame: pd.DataFrame
    years: np.ndarray
    dropped: pd.DataFrame

    def by_year(self, year: int | None = None) -> dict[int, Area]:
        """The points of each year, or all of them for the given one."""
        years = np.full(len(self.frame), year) if year else self.years
        if not years.any():
            raise InputError(f"{self.source.name} has no column of years or dates: give --year.")
        shapes = shapely.points(self.frame[["lon", "lat"]].to_numpy())
        rows = {one: np.flatnonzero(years == one) for one in np.unique(years[years > 0]).tolist()}
        return {one: Area(shapes[rows[one]], rows[one]) for one in rows}


def read_points(source: SamplesSource) -> Points:
    """Any table with coordinates, or the usable footprints of GEDI granules or AGBD files."""
    if is_hdf5(source.files()[0]):
        return _from_hdf5(source)
    frames, years, ledgers = [], [], []
    for table in read_tables(source):
        table, lon, lat = locate(table, source)
        frames.append(_own_columns(table, source).assign(lon=lon, lat=lat))
        years.append(read_years(table, source))
        ledgers.append(table.dropped)
    if not sum(map(len, frames)):
        raise nothing_left(source.name, join_dropped(ledgers))
    frame = pd.concat(frames, ignore_index=True)
    mixed = [name for name in frame if frame[name].dtype == object]
    frame = frame.astype(dict.fromkeys(mixed, "str"))
    return Points(source, frame, np.concatenate(years), join_dropped(ledgers))


def _own_columns(table: Table, source: SamplesSource) -> pd.DataFrame:
    """The cells as stored, without the columns that could be mistaken for `lon` and `lat`."""
    places = set(map(fold, f"{LONGITUDE[0]}|{LATITUDE[0]}|{GEOMETRY[0]}".split("|")))
    others = [name for name in table.columns if fold(name.partition("(")[0]) not in places]
    frame = table.frame[[name for name in others if name != table.geometry]]
    # Parquet would not remember which decimal mark this kind of file has.
    agb = table.find("agb", AGB, source.agb)
    return frame.assign(**{agb: table.numbers(agb)}) if agb else frame


def _from_hdf5(source: SamplesSource) -> Points:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        footprints = read_footprints(source, {}, Path(scratch))
        frame = footprints.describe(np.arange(len(footprints))).rename(columns={"observed": "agb"})
        frame["split"] = pd.array(["train", "val", "test", None], "str")[footprints.split]
        years = np.array(footprints.year)
    return Points(source, frame.dropna(axis=1, how="all"), years, footprints.dropped)


def write_samples(points: Points, jobs: Sequence[Job], columns: Sequence[str], path: Path) -> int:
    """Join the finished jobs' vectors to the points, and count the points that have one.

    The others stay, with missing values, for a study to drop with its reason.
    """
    vectors = np.full((len(points.frame), len(columns)), np.nan, np.float32, order="F")
    found = np.zeros(len(vectors), bool)
    for job in jobs:
        rows, values = np.array(job.rows), np.load(job.path)
        fresh = ~found[rows] & np.isfinite(values).all(axis=1) & values.any(axis=1)
        vectors[rows[fresh]], found[rows[fresh]] = values[fresh], True
    if found.any():
        own = points.frame.drop(columns=list(columns), errors="ignore")
        frame = pd.concat([own, pd.DataFrame(vectors, columns=columns, copy=False)], axis=1)
        with replacing(path) as scratch:
            pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), scratch)
    for job in jobs:
        job.path.unlink(missing_ok=True)
    return int(found.sum())
