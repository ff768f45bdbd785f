"""Tiles and their embeddings from the rows of tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from analysis.errors import InputError
from analysis.io.biomes.feature_file import CHUNK_VALUES, FeatureFile
from analysis.io.columns import fold, listed
from analysis.io.coordinates import LATITUDE, LONGITUDE, read_coordinates, read_shapes
from analysis.io.dropped import dropped_rows, join_dropped, nothing_left
from analysis.io.features import feature_columns, read_features
from analysis.io.shapes import polygons_only, unwrap
from analysis.io.table_files import map_tables
from analysis.io.tables import Table, TableSource
from analysis.spatial.tiles import Tiles

FEWEST_IN_AN_EMBEDDING = 32


def read_table_tiles(
    source: TableSource, store: FeatureFile, chosen: str | Sequence[str] | None, average: bool
) -> tuple[Tiles, pd.DataFrame, pd.DataFrame]:
    """Fill `store`, and return the tiles, their `source` and `row`, and the ledger."""
    places, origins, ledgers = [], [], []
    first_columns: list[str] = []
    for table, place, columns, features in map_tables(partial(_decode, source, chosen), source):
        if len(table):
            complete = store.append(features, table.name)
            first_columns = first_columns or columns
            _refuse_other_columns(table, columns, first_columns)
            table = table.drop(~complete, "the embedding is missing or incomplete")
            places.append(place[complete])
            origins.append(table.origin)
        ledgers.append(table.dropped)
    if not places:
        raise nothing_left(source.name, join_dropped(ledgers))
    store.check()
    tiles = _join_places([place for place in places if len(place)], source.name)
    origin = pd.concat(origins, ignore_index=True)

    # Centres that agree to a centimetre are one place.
    groups, _ = pd.factorize(tiles.lon.round(7) + 1j * tiles.lat.round(7))
    kept = ~pd.Index(groups).duplicated()
    if not kept.all():
        _merge_repeats(store, groups, kept, origin, average)
        repeats = origin[~kept]
        reason = "averaged into an earlier row" if average else "repeats an earlier row"
        ledgers.append(dropped_rows(repeats["source"].to_numpy(), repeats["row"], reason))
        tiles, origin = tiles.take(np.flatnonzero(kept)), origin[kept].reset_index(drop=True)
        if tiles.are_points:  # repeats hide the spacing
            tiles = Tiles.from_points(tiles.lon, tiles.lat)
    return tiles, origin, join_dropped(ledgers)


def _decode(
    source: TableSource, chosen: str | Sequence[str] | None, table: Table
) -> tuple[Table, np.ndarray, list[str], np.ndarray]:
    """The rows that have a place, without their cells; their places, feature names and features."""
    if not len(table):
        return table, np.empty(0), [], np.empty(0)
    place, known = _read_places(table, source)
    table = table.drop(~known, "no coordinates")
    columns = feature_columns(table, chosen)
    if not chosen and 1 < len(columns) < FEWEST_IN_AN_EMBEDDING:
        _refuse_other_measurements(table, columns, source)
    features = read_features(table, columns)
    return replace(table, frame=table.frame[[]]), place[known], columns, features


def _refuse_other_measurements(table: Table, columns: list[str], source: TableSource) -> None:
    """Beside a short series such as B2, B3, B4, a column B8A or ndvi may be a feature too."""
    place = [table.find("lon", LONGITUDE, source.lon), table.find("lat", LATITUDE, source.lat)]
    cells = table.frame.head(20).drop(columns=[*columns, *filter(None, [*place, table.geometry])])
    banded = re.sub(r"\d+", r"\\d+[a-z]", re.escape(columns[0].lower()))
    others = [
        name
        for name in cells
        if re.fullmatch(banded, name.lower())
        or any(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", str(cell)) for cell in cells[name])
    ]
    if others:
        raise InputError(
            f"{table.name}: besides {listed(columns)}, {listed(others)} could be features too; "
            "set `features` to the list of those that are."
        )


def _refuse_other_columns(table: Table, columns: list[str], first_columns: list[str]) -> None:
    for name, first in zip(columns, first_columns, strict=False):
        if len(columns) > 1 and fold(name) != fold(first):
            raise InputError(
                f"{table.name}: it has the feature {name!r} where earlier files have {first!r}."
            )


def _read_places(table: Table, source: TableSource) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) points, (n, 4, 2) corners or n polygons, and which of them are known."""
    shapes = None if source.lon or source.lat else read_shapes(table, source)
    if shapes is None or not (shapely.get_dimensions(shapes) == 2).any():
        lon, lat = read_coordinates(table, source)
        return np.column_stack([lon, lat]), ~np.isnan(lon)
    if (shapely.get_num_coordinates(shapes) == 5).all() and (shapely.area(shapes) > 0).all():
        corners = shapely.get_coordinates(shapes).reshape(-1, 5, 2)[:, :4]
        return corners, np.ones(len(shapes), dtype=bool)
    shapes = polygons_only(unwrap(shapes))
    return shapes, ~shapely.is_missing(shapes)


def _join_places(places: list[np.ndarray], name: str) -> Tiles:
    kinds = {place.ndim for place in places}
    if kinds == {2}:
        lon, lat = np.concatenate(places).T.copy()
        if np.ptp(lon) == np.ptp(lat) == 0:
            raise InputError(f"{name}: every row has the same coordinates.")
        return Tiles.from_points(lon, lat)
    if kinds == {3}:
        return Tiles.from_corners(np.concatenate(places))
    if 2 in kinds:
        raise InputError(f"{name}: some files hold points and others polygons; keep one kind.")
    polygons = [unwrap(shapely.polygons(part)) if part.ndim == 3 else part for part in places]
    return Tiles.from_polygons(np.concatenate(polygons))


def _merge_repeats(
    store: FeatureFile, groups: np.ndarray, kept: np.ndarray, origin: pd.DataFrame, average: bool
) -> None:
    """Leave one row for each place. Rows that differ are two dates, never mixed unasked."""
    features, first_rows, sizes = store.mapped(), np.flatnonzero(kept), np.bincount(groups)
    repeats = np.flatnonzero(~kept)
    for rows in np.array_split(repeats, 1 + len(repeats) * store.width // CHUNK_VALUES):
        firsts = first_rows[groups[rows]]
        if average:
            np.add.at(features, firsts, features[rows])
        elif (differs := ~np.isclose(features[rows], features[firsts]).all(axis=1)).any():
            one, other = (origin.iloc[part[differs.argmax()]] for part in (rows, firsts))
            raise InputError(
                f"{one['source']}, row {one['row']}: row {other['row']} of {other['source']} has "
                "the same place but another embedding; choose one date with `path` or `where`, "
                "or set `average_repeats = true`."
            )
    if average:
        for group in np.array_split(np.flatnonzero(sizes > 1), 1 + features.size // CHUNK_VALUES):
            features[first_rows[group]] /= sizes[group, None]
    features.flush()
    del features  # Windows cannot shorten a file that is mapped
    store.keep(kept)
