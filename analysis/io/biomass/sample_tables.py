"""Biomass samples from a table of footprints, with or without their vectors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from analysis.io.biomass.codes import GEDI_REGIONS, LAND_COVERS, PLANT_TYPES, named
from analysis.io.columns import fold
from analysis.io.coordinates import locate
from analysis.io.features import feature_columns, read_features
from analysis.io.numbers import MISSING
from analysis.io.tables import Table, TableSource

Columns = str | list[str] | None
AGB = ["agb|agbd|agb t ha|agb mg ha", "biomass|above ground biomass|agb mean|biomass mean"]
YEAR = ["year", "date", "datetime", "time", "delta time"]
REGION = ["region|regions", "continent", "region class"]
LAND_COVER = ["land cover|lc", "biome|biomes", "pft class"]
SPLITS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}
QUALITY_FLAGS = ["l4_quality_flag", "l4a_quality_flag_rel3"]
POWER_BEAMS = [0b0101, 0b0110, 0b1000, 0b1011]
GEDI_EPOCH, SPREADSHEET_EPOCH = pd.Timestamp("2018-01-01"), pd.Timestamp("1899-12-30")
FILL_FROM_MG_HA = 9999


class SamplesSource(TableSource):
    """`[biomass] samples`. Each column is found by its usual names unless it is given.

    Attributes
    ----------
    features : the vectors' columns or their pattern, or one such entry per input name.
    min_sensitivity, drop_degraded, power_beams_only, max_relative_error : filters on GEDI shots.
    """

    agb: str | None = None
    year: str | None = None
    region: str | None = None
    land_cover: str | None = None
    split: str | None = None
    features: Columns | dict[str, Columns] = None
    min_sensitivity: float = Field(0.95, ge=0, le=1)
    drop_degraded: bool = False
    power_beams_only: bool = False
    max_relative_error: PositiveFloat | None = None


@dataclass(frozen=True)
class Batch:
    """Some samples of one file.

    Attributes
    ----------
    frame : `lon, lat, agb, year` (0 if unknown), `split` (see `SPLITS`; −1 if unknown), `row`
        and, where the file has them, `region` and `land_cover` as names.
    dropped : see `analysis.io.dropped`.
    vectors, bands : by input name, (rows, width) values and their names.
    """

    name: str
    frame: pd.DataFrame
    dropped: pd.DataFrame
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    bands: dict[str, tuple[str, ...]] = field(default_factory=dict)


def table_samples(table: Table, source: SamplesSource, vectors: Mapping[str, Columns]) -> Batch:
    """The usable rows. A table with GEDI's quality columns is filtered by them."""
    column = table.require("agb", AGB, source.agb)
    for unwanted, reason in _faults(table, column, source):
        table = table.drop(unwanted[table.frame.index], reason)
    table, lon, lat = locate(table, source)
    frame = pd.DataFrame({"lon": lon, "lat": lat, "agb": table.numbers(column)})
    frame = frame.assign(year=read_years(table, source), split=-1, row=table.frame.index)
    if region := table.find("region", REGION, source.region):
        codes = GEDI_REGIONS if fold(region) == "regionclass" else {}
        frame["region"] = named(table.text(region), codes)
    if cover := table.find("land_cover", LAND_COVER, source.land_cover):
        frame["land_cover"] = cover_names(table, cover)
    if split := table.find("split", ["split"], source.split):
        frame["split"] = table.text(split).str.casefold().map(SPLITS).fillna(-1).to_numpy()
    batch = Batch(table.name, frame, table.dropped)
    for name, chosen in vectors.items():
        columns = feature_columns(table, chosen)
        if column in columns:
            raise table.error(1, f"`features` takes in {column!r}, which is the biomass itself")
        values = batch.vectors[name] = read_features(table, columns)
        width = values.shape[1]
        numbered = (f"{columns[0]} {number}" for number in range(width))
        batch.bands[name] = tuple(columns if len(columns) == width else numbered)
    return batch


def cover_names(table: Table, column: str) -> pd.Series:
    """A land-cover column as names. Numbers are named only if all belong to a known legend."""
    cells = table.text(column).str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    legend = PLANT_TYPES if fold(column) == "pftclass" else LAND_COVERS
    fits = cells.isin(["", "0", "255", *map(str, legend)]).all()
    return named(cells, legend if fits else {})


def _faults(table: Table, column: str, source: SamplesSource) -> Iterator[tuple[pd.Series, str]]:
    def numbers(name: str) -> pd.Series:
        return pd.Series(table.numbers(table.require(name, [name])), table.frame.index)

    def has(name: str) -> bool:
        return table.find(name, [name]) is not None

    agb = pd.Series(table.numbers(column), table.frame.index)
    yield ~agb.between(0, FILL_FROM_MG_HA, inclusive="left"), "no biomass value"
    for flag in filter(has, QUALITY_FLAGS):
        yield numbers(flag) != 1, f"{flag} is not 1"
    if has(sound := "degrade_include_flag"):  # version 3 says which degraded shots are sound
        yield numbers(sound) != 1, f"{sound} is not 1"
    if source.drop_degraded:
        yield numbers("degrade_flag") != 0, "degrade_flag is not 0"
    if has(outlier := "elev_highestreturn_outlier_flag"):
        yield numbers(outlier) != 0, f"{outlier} is not 0"
    if has("sensitivity"):
        least = source.min_sensitivity
        yield ~(numbers("sensitivity") > least), f"sensitivity is not above {least:g}"
    if source.power_beams_only:
        yield ~numbers("beam").isin(POWER_BEAMS), "not a power beam"
    if most := source.max_relative_error:
        yield ~(numbers("agbd_se") <= most * agb), f"agbd_se is above {most:g} of the biomass"


def read_years(table: Table, source: SamplesSource) -> np.ndarray:
    """Each row's year, from a year or a date; 0 where it is unknown."""
    column = table.find("year", YEAR, source.year)
    if column is None:
        return np.zeros(len(table), int)
    if fold(column) == "deltatime":
        times = GEDI_EPOCH + pd.to_timedelta(table.numbers(column), unit="s")
        return times.year.fillna(0).to_numpy(int)
    cells = table.text(column)
    written = cells.str.extract(r"(?<![\d:])((?:19|20)\d\d)(?:\d{4})?(?!\d)")[0].astype(float)
    days = cells.str.extract(r"^([34]\d{4})(?:[.,]\d*)?$")[0].astype(float)
    years = (SPREADSHEET_EPOCH + pd.to_timedelta(days, unit="D")).dt.year.fillna(written)
    unreadable = years.isna() & ~cells.str.fullmatch(MISSING)
    if unreadable.any() and (source.year or fold(column) != "time"):  # that may be the time of day
        row = int(unreadable.idxmax())
        raise table.error(row, f"{cells[row][:40]!r} in {column!r} has no four-digit year")
    return years.fillna(0).to_numpy(int)
