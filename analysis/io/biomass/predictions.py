"""Test predictions that were made elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass

import h5py
import numpy as np
import pandas as pd
from pydantic import Field

from analysis.errors import InputError
from analysis.io.biomass.codes import GEDI_REGIONS, named
from analysis.io.biomass.sample_tables import AGB, FILL_FROM_MG_HA, LAND_COVER, REGION, cover_names
from analysis.io.dropped import join_dropped, nothing_left
from analysis.io.formats.catalogue import is_hdf5
from analysis.io.formats.hdf5 import open_hdf5
from analysis.io.table_files import read_tables
from analysis.io.tables import Table, TableSource

OBSERVED = ["observed|label|labels|reference|target", *AGB]
PREDICTED = ["predicted|prediction|predictions|pred"]


class PredictionsSource(TableSource):
    """`[[biomass.predictions]]`: a table, or an HDF5 file of arrays with GEDI's region codes.

    `features`, `head` and `credit` say whose model it was. Each column is found by its usual
    names unless it is given.
    """

    features: str
    head: str
    credit: str = Field(min_length=1)
    observed: str | None = None
    predicted: str | None = None
    region: str | None = None
    land_cover: str | None = None


@dataclass(frozen=True)
class Predictions:
    """`frame` holds `observed, predicted, region, land_cover`; see also `analysis.io.dropped`."""

    frame: pd.DataFrame
    dropped: pd.DataFrame


def read_predictions(source: PredictionsSource) -> Predictions:
    """The rows that have both values."""
    in_hdf5 = is_hdf5(source.files()[0])
    frames, ledgers = [], []
    for table in _hdf5_tables(source) if in_hdf5 else read_tables(source):
        observed = table.numbers(table.require("observed", OBSERVED, source.observed))
        predicted = table.numbers(table.require("predicted", PREDICTED, source.predicted))
        usable = (observed >= 0) & (np.maximum(observed, np.abs(predicted)) < FILL_FROM_MG_HA)
        table = table.drop(~usable, "no observed or predicted biomass")
        frame = pd.DataFrame({"observed": observed[usable], "predicted": predicted[usable]})
        if region := table.find("region", REGION, source.region):
            frame["region"] = named(table.text(region), GEDI_REGIONS if in_hdf5 else {})
        if cover := table.find("land_cover", LAND_COVER, source.land_cover):
            frame["land_cover"] = cover_names(table, cover)
        frames.append(frame.reindex(columns=["observed", "predicted", "region", "land_cover"]))
        ledgers.append(table.dropped)
    if not sum(map(len, frames)):
        raise nothing_left(source.name, join_dropped(ledgers))
    pairs = pd.concat(frames, ignore_index=True).astype({"region": "str", "land_cover": "str"})
    return Predictions(pairs, join_dropped(ledgers))


def _hdf5_tables(source: PredictionsSource) -> Iterator[Table]:
    for path in source.files():
        name = source.file_name(path)
        with open_hdf5(path) as file:
            arrays = {key: one[:] for key, one in file.items() if _is_column(one)}
        if len({len(array) for array in arrays.values()}) != 1:
            raise InputError(f"{name}: it must hold one-dimensional arrays of one length.")
        frame = pd.DataFrame(arrays)
        yield Table(name, frame.set_axis(frame.index + 1))


def _is_column(item: object) -> bool:
    return isinstance(item, h5py.Dataset) and item.ndim == 1
