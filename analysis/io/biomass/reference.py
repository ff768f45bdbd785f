"""Reference biomass: AGBref cells in any of their forms, or a table of field plots."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from analysis.io.biomass.agb_maps import without_fill
from analysis.io.coordinates import locate
from analysis.io.dropped import dropped_rows, join_dropped, nothing_left
from analysis.io.table_files import read_tables
from analysis.io.tables import Table, TableSource

AGBREF_CELL_DEGREES = (0.25, 0.1, 0.01, 0.005)
AGB = ["agb|agbd|agb t ha|agb mg ha|agb ha|agbref", "biomass|above ground biomass"]
SD = ["sd|agb sd|sd agb|agbd sd|agb se|agbd se", "std|se|stdev|standard deviation"]
YEAR = ["epoch", "avg year|year", "survey year|inventory year|ano"]
PLOTS = ["n|plots|n plots|plot count"]
ID = ["plot id|cell id", "plot|cell", "id"]
BIOME = ["bio|biome", "fez|forest class|forest type"]
TRUE, FALSE = ["true", "t", "yes", "y", "1", "x"], ["false", "f", "no", "n", "0", "", "na"]


class ReferenceSource(TableSource):
    """`[validation] reference`. Each column is found by its usual names unless named here.

    Attributes
    ----------
    plots : the column of the number of field plots in a cell.
    epoch : the epoch to keep of a file that holds several; by default the latest.
    cell_degrees : the side of the cell centred on each row, or 0 for points. By default rows on
        one of AGBref's grids are its cells, and any others are points.
    """

    id: str | None = None
    agb: str | None = None
    sd: str | None = None
    year: str | None = None
    plots: str | None = None
    epoch: int | None = None
    cell_degrees: float | None = Field(None, ge=0, le=5)


@dataclass(frozen=True)
class Reference:
    """Measured biomass, a row per cell or plot.

    Attributes
    ----------
    name : the input's name, for messages.
    cells : `source, row`; `cell_id`; `lon, lat` of the centre; `agb, sd` in Mg/ha; `year`; `plots`;
        `biome`. What the file lacks is NaN, or "" for text.
    values, flags : the numeric and the true/false columns that were asked for, by name.
    cell_degrees : a cell's side, or 0 for points.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    cells: pd.DataFrame
    values: dict[str, np.ndarray]
    flags: dict[str, np.ndarray]
    cell_degrees: float
    dropped: pd.DataFrame

    def drop(self, unwanted: ArrayLike, reason: str) -> Self:
        """The reference without the rows where `unwanted` is true, which join `dropped`."""
        kept = ~np.asarray(unwanted, dtype=bool)
        gone = self.cells[~kept]
        dropped = join_dropped([self.dropped, dropped_rows(gone["source"], gone["row"], reason)])
        if not kept.any():
            raise nothing_left(self.name, dropped)
        cells = self.cells[kept].reset_index(drop=True)
        values = {name: column[kept] for name, column in self.values.items()}
        flags = {name: column[kept] for name, column in self.flags.items()}
        return replace(self, cells=cells, values=values, flags=flags, dropped=dropped)


def read_reference(source: ReferenceSource, values: list[str], flags: list[str]) -> Reference:
    """Read the reference, with its columns of ready-made map `values` and of `flags`."""
    parts, ledgers = [], []
    for table in read_tables(source):
        table, lon, lat = locate(table, source)
        parts.append(
            (
                _read_cells(table, source).assign(lon=lon, lat=lat),
                {name: table.numbers(table.require("column", [], name)) for name in values},
                {name: _read_flags(table, name) for name in flags},
            )
        )
        ledgers.append(table.dropped)
    if not any(len(part[0]) for part in parts):
        raise nothing_left(source.name, join_dropped(ledgers))
    frames, numbers, marks = zip(*parts, strict=True)
    cells = pd.concat(frames, ignore_index=True)
    epochs = cells.pop("epoch")
    reference = Reference(
        source.name,
        cells,
        {name: without_fill(np.concatenate([part[name] for part in numbers])) for name in values},
        {name: np.concatenate([part[name] for part in marks]) for name in flags},
        _grid_degrees(cells) if source.cell_degrees is None else source.cell_degrees,
        join_dropped(ledgers),
    )
    if epochs.notna().any() or source.epoch:
        epoch = source.epoch or epochs.max()
        reference = reference.drop(epochs != epoch, f"not of epoch {epoch:.0f}")
    reference = reference.drop(reference.cells["agb"].isna(), "no biomass value")
    return reference.drop(reference.cells["agb"] < 0, "negative biomass")


def _read_cells(table: Table, source: ReferenceSource) -> pd.DataFrame:
    def numbers(column: str | None) -> np.ndarray:
        values = table.numbers(column) if column else np.full(len(table), np.nan)
        return np.where(values >= 0, values, np.nan)

    def text(column: str | None) -> np.ndarray | str:
        return table.text(column).to_numpy() if column else ""

    sd, variance = table.find("sd", SD, source.sd), table.find("sd", ["var tot"])
    return table.origin.assign(
        cell_id=text(table.find("id", ID, source.id)),
        agb=without_fill(table.numbers(table.require("agb", AGB, source.agb))),
        sd=numbers(sd) if sd else np.sqrt(numbers(variance)),
        year=numbers(table.find("year", YEAR, source.year)),
        plots=numbers(table.find("plots", PLOTS, source.plots)),
        biome=text(table.find("biome", BIOME)),
        epoch=numbers(table.find("epoch", ["epoch"])),
    )


def _read_flags(table: Table, name: str) -> np.ndarray:
    column = table.require("exclude", [], name)
    words = table.text(column).str.casefold()
    if (unclear := ~words.isin(TRUE + FALSE)).any():
        row = unclear.idxmax()
        raise table.error(row, f"in column {column!r}, {words[row]!r} is neither true nor false")
    return words.isin(TRUE).to_numpy()


def _grid_degrees(cells: pd.DataFrame) -> float:
    """The side of the AGBref grid on whose cell centres nearly all rows lie, or 0."""
    centres = cells[["lon", "lat"]].to_numpy()
    for side in AGBREF_CELL_DEGREES:
        if (np.abs(centres % side - side / 2).max(axis=1) < 2e-5).mean() >= 0.9:
            return side
    return 0.0
