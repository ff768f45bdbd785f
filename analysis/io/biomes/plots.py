"""Species plots, from stems, occurrences or a wide matrix."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.biomes.species import ABSENT, NO_NAME, SPECIES, read_matrix, read_records
from analysis.io.columns import listed
from analysis.io.coordinates import LATITUDE, LONGITUDE, read_coordinates
from analysis.io.dropped import dropped_cells, dropped_rows, join_dropped, nothing_left
from analysis.io.names import is_among, spelling_key, unify
from analysis.io.table_files import read_tables
from analysis.io.tables import Table, TableSource
from analysis.spatial.sphere import distance_km

PLOT = [
    "plot id|plot|plot code|plot name|plot no|plot number|ua|parcela|id parcela|parcela id",
    "site id|site|route|releve|unidade amostral",
    "location id",
    "event id|sample id",
]
PLOT_RADIUS_KM = 0.25
MOST_MATRIX_CELLS = 2_000_000_000


class PlotsSource(TableSource):
    """`[biomes] plots`.

    Attributes
    ----------
    plot : the column, or columns together, that name a plot; with none, each place is a plot.
    species : the column of names or, for a matrix, a list of its columns or patterns.
    leave_out : names, or columns of a matrix, that are no species.
    """

    plot: str | tuple[str, ...] | None = None
    species: str | tuple[str, ...] | None = None
    leave_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plots:
    """Which species were recorded where.

    Attributes
    ----------
    name : the input's name, for messages.
    table : one row per plot: `plot_id` (text), `lon` and `lat` in degrees.
    species : the names, sorted.
    presence : (plots, species) bool. A plot surveyed without any species is a row of absences.
    origin : every input row that was used: `source`, `row` and `plot`, a position in `table`.
    dropped : see `analysis.io.dropped`.
    """

    name: str
    table: pd.DataFrame
    species: list[str]
    presence: np.ndarray
    origin: pd.DataFrame
    dropped: pd.DataFrame


def read_plots(source: PlotsSource) -> Plots:
    """Read the records, and gather them by plot."""
    row_parts, record_parts, ledgers = {}, {}, []
    seen: set[str] = set()
    for part, table in enumerate(read_tables(source)):
        ledger = table.dropped
        if len(table):
            row_parts[part], record_parts[part], ledger, names = _read_part(table, source)
            seen.update(names)
        ledgers.append(ledger)
    if not row_parts:
        raise nothing_left(source.name, join_dropped(ledgers))
    rows, records = pd.concat(row_parts), pd.concat(record_parts)
    places = _settle_places(rows)
    surveyed = rows["surveyed"] & places["lon"].notna()
    alone = ~rows["plot_id"].duplicated(keep=False)
    rows.loc[surveyed & alone & (rows["reason"] == NO_NAME), "reason"] = ""  # an empty plot

    plots = places.assign(plot_id=rows["plot_id"])[surveyed].drop_duplicates("plot_id")
    plots = plots[["plot_id", "lon", "lat"]].reset_index(drop=True)
    rows["plot"] = pd.Index(plots["plot_id"]).get_indexer(rows["plot_id"])
    used, unused = rows[rows["reason"] == ""], rows[rows["reason"] != ""]
    ledgers.append(dropped_rows(*unused[["source", "row", "reason"]].to_numpy().T))
    dropped = join_dropped(ledgers)
    records = records[records.index.isin(used.index)]
    if records.empty:
        raise nothing_left(source.name, dropped)
    columns, species = pd.factorize(unify(records, spelling_key(records)), sort=True)
    if len(plots) * len(species) > MOST_MATRIX_CELLS:
        raise InputError(
            f"{source.name}: {len(plots):,} plots by {len(species):,} species is more than the "
            f"limit of {MOST_MATRIX_CELLS:,}; keep a part with `where`."
        )
    presence = np.zeros((len(plots), len(species)), dtype=bool)
    presence[rows["plot"].reindex(records.index), columns] = True
    origin = used[["source", "row", "plot"]].reset_index(drop=True)
    unknown, reason = _unknown_names(source.leave_out, sorted(seen))
    dropped = join_dropped([dropped, dropped_cells(source.name, unknown, reason)])
    return Plots(source.name, plots, species.tolist(), presence, origin, dropped)


def _unknown_names(leave_out: tuple[str, ...], seen: list[str]) -> tuple[int, str]:
    """How many names in `leave_out` are not among those `seen`, and the ledger's reason."""
    names = pd.Series(leave_out, dtype="str")
    hints = [
        repr(name) + "".join(f", perhaps for {near!r}" for near in get_close_matches(name, seen, 1))
        for name in names[~is_among(names, seen)]
    ]
    return len(hints), f"names in `leave_out` that match nothing ({'; '.join(hints)})"


def _read_part(
    table: Table, source: PlotsSource
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, list[str]]:
    """The table's rows, the species that they record (by row number), its ledger and its names."""
    lon, lat = read_coordinates(table, source)
    rows = table.origin.assign(lon=lon, lat=lat).set_axis(table.frame.index)
    chosen = source.species
    species = None if isinstance(chosen, tuple) else table.find("species", SPECIES, chosen)
    id_columns = plot_columns(table, source, is_matrix=species is None)
    rows["plot_id"] = _plot_ids(table, id_columns, lon, lat)
    if species:
        records, rows["reason"], names = read_records(table, species, list(source.leave_out))
        # A stem without a name shows that its plot was surveyed; a stray record does not.
        rows["surveyed"] = bool(id_columns) | rows["reason"].isin(["", ABSENT])
        rows.loc[rows["reason"] == ABSENT, "reason"] = ""
        return rows, records, table.dropped, names

    placed = table.drop(np.isnan(lon), "no coordinates")
    rows = rows.loc[placed.frame.index].assign(reason="", surveyed=True)
    if not chosen and 2 * rows["plot_id"].nunique() < len(rows):  # records, not a matrix
        table.require("species", SPECIES)
    place_columns = [
        table.find("lon", LONGITUDE, source.lon),
        table.find("lat", LATITUDE, source.lat),
    ]
    others = [name for name in [*id_columns, *place_columns, table.geometry] if name]
    records, unused = read_matrix(placed, chosen or (), [*others, *source.leave_out])
    reason = f"columns that are not taken as species ({listed(unused, len(unused))})"
    ledger = join_dropped([placed.dropped, dropped_cells(table.name, len(unused), reason)])
    return rows, records, ledger, table.columns


def plot_columns(table: Table, source: PlotsSource, is_matrix: bool) -> list[str]:
    """The columns that name a plot; none if each place is one."""
    if source.plot is not None:
        chosen = [source.plot] if isinstance(source.plot, str) else source.plot
        return [table.require("plot", PLOT, name) for name in chosen]
    if table.find("plot", ["gbif id"]):  # its publishers each number their sites, or do not
        return []
    # In a list of records, a bare "id" numbers the records.
    column = table.find("plot", [*PLOT, "id"] if is_matrix else PLOT)
    return [column] if column and (table.text(column) != "").any() else []


def _plot_ids(table: Table, columns: list[str], lon: np.ndarray, lat: np.ndarray) -> pd.Series:
    if columns:
        first, *others = (table.text(column) for column in columns)
        return first.str.cat(others, sep=" / ").str.strip("/ ") if others else first
    codes, places = pd.factorize(lon + 1j * lat)
    names = [f"{place.real:.5f}, {place.imag:.5f}" for place in places]
    return pd.Series([*names, ""], dtype="str").take(codes).set_axis(table.frame.index)


def _settle_places(rows: pd.DataFrame) -> pd.DataFrame:
    """The `lon, lat` of each row's plot, which may be written on only one of its rows.

    Unifies the ids in `rows`, and gives a reason to each row that has no plot or no place.
    """
    rows["plot_id"] = unify(rows["plot_id"], rows["plot_id"].str.casefold())
    places = rows.groupby("plot_id")[["lon", "lat"]].transform("first")
    places.loc[rows["plot_id"] == ""] = np.nan
    _refuse_two_places(rows, places)
    lost = places["lon"].isna()
    rows.loc[lost, "reason"] = np.where(rows["lon"][lost].isna(), "no coordinates", "no plot id")
    return places


def _refuse_two_places(rows: pd.DataFrame, places: pd.DataFrame) -> None:
    moved = (rows["lon"] - places["lon"]).abs() + (rows["lat"] - places["lat"]).abs() > 0
    rows, places = rows[moved], places[moved]
    apart_km = distance_km(rows["lon"], rows["lat"], places["lon"], places["lat"])
    if (far := apart_km > PLOT_RADIUS_KM).any():
        row = rows.iloc[far.argmax()]
        raise InputError(
            f"{row['source']}, row {row['row']}: the plot {row['plot_id']!r} is also at another "
            f"place, {apart_km[far.argmax()]:,.1f} km away; mend it, or set `plot` to a list of "
            "the columns that name a plot ([] makes each place one)."
        )
