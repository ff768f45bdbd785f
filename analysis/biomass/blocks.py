"""Spatial blocks: the units in which samples are held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from analysis.biomass.rows import Rows, count, in_chunks
from analysis.biomass.samples import Inputs
from analysis.biomass.settings import SplitSettings
from analysis.errors import InputError
from analysis.io.biomass.footprints import Footprints
from analysis.io.biomass.sample_tables import SPLITS
from analysis.io.disk_arrays import ArrayFile
from analysis.io.dropped import join_dropped, nothing_left
from analysis.spatial.sphere import distance_km, wrap_degrees

LARGEST_DEGREES, SMALLEST_DEGREES = 5.0, 0.001
METRES_PER_DEGREE = 110_574  # the least that a degree of latitude has
TEST_FOLD = 1


@dataclass(frozen=True)
class Blocks:
    """How the n samples fall into B blocks, alike for every input and head.

    Attributes
    ----------
    degrees : a block's side.
    reach_m : within this distance, two samples' patches could share a pixel.
    rows : the samples that have a biomass value and data in every input.
    touched : (n, 5) each such sample's own block, then those within its reach (or its own again).
    testable : (n,) false near an excluded place.
    fold : (B,) from 1; 0 is never held out.
    validation_order : (B,) validation takes the blocks with the lowest values. Negative ones are
        the given validation split.
    dropped : see `analysis.io.dropped`.
    """

    degrees: float
    reach_m: float
    rows: np.ndarray
    touched: np.ndarray
    testable: np.ndarray
    fold: np.ndarray
    validation_order: np.ndarray
    dropped: pd.DataFrame

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The samples' own blocks."""
        return self.touched[rows, 0]

    def clear_of(self, taken: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether samples are outside the (B,) `taken` blocks and out of reach of them."""
        return ~taken[self.touched[rows]].any(axis=1)

    def is_tested(self, folds: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Whether samples are among the test samples of these folds."""
        return np.isin(self.fold[self.of(rows)], folds) & self.testable[rows]


def assign_blocks(
    footprints: Footprints,
    inputs: list[Inputs],
    settings: SplitSettings,
    use_given_split: bool,
    excluded: gpd.GeoDataFrame | None,
    exclusion_m: float,
    folder: Path,
) -> Blocks:
    """Deal the blocks into folds of similar size. Only places count, never biomass or features."""
    rows, dropped = _usable_rows(footprints, inputs, use_given_split, folder)
    # The diagonal, since a patch may be turned against the meridians.
    reach_m = max(2**0.5 * one.patch_pixels * (one.pixel_m or 0) for one in inputs)
    reach_m *= not use_given_split
    degrees = _block_degrees(footprints, rows, settings, reach_m)

    def key(part: np.ndarray, east: int = 0, north: int = 0) -> np.ndarray:
        lon, lat = footprints.lon[part], footprints.lat[part]
        lon_reach, lat_reach = _in_degrees(reach_m, lat)
        cell = _cell(lon + east * lon_reach, lat + north * lat_reach, degrees)
        return 3 * cell + footprints.split[part] * use_given_split

    keys, sizes = count(rows, key)
    touched, testable = ArrayFile(folder / "touched", "i4"), ArrayFile(folder / "testable", bool)
    is_excluded = _exclusion_test(excluded, exclusion_m)
    for part in in_chunks(range(len(footprints))):
        corners = [(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]
        near = np.column_stack([key(part, *corner) for corner in corners])
        block = np.searchsorted(keys, near).clip(max=len(keys) - 1)
        touched.append(np.where(keys[block] == near, block, block[:, :1]))
        testable.append(~is_excluded(footprints.lon[part], footprints.lat[part]))
    for part in in_chunks(rows):
        if len(untested := part[~testable.mapped()[part]]):
            dropped.append(footprints.ledger(untested, "near an excluded place: not tested on"))

    random = np.random.default_rng(settings.seed)
    fold, order = _deal(sizes, settings.folds, random), random.random(len(keys))
    if use_given_split:
        fold = np.where(keys % 3 == SPLITS["test"], TEST_FOLD, 0)
        order[keys % 3 == SPLITS["validation"]] = -1
        if not fold.any():
            raise InputError(f"{footprints.name}: the given split has no test samples.")
    elif len(keys) < settings.folds + 1:
        raise InputError(
            f"{footprints.name}: the {len(rows):,} usable samples lie in only {len(keys)} spatial "
            f"blocks of {degrees:.3g}°, too few for {settings.folds} folds; "
            "lower `folds`, `block_degrees` or `patch_pixels`."
        )
    arrays = rows, touched.mapped(), testable.mapped(), fold, order
    return Blocks(degrees, reach_m, *arrays, join_dropped(dropped))


def _usable_rows(
    footprints: Footprints, inputs: list[Inputs], use_given_split: bool, folder: Path
) -> tuple[np.ndarray, list[pd.DataFrame]]:
    rows, dropped = ArrayFile(folder / "rows", "i8"), []
    for part in in_chunks(range(len(footprints))):
        tests = {"no biomass value": footprints.agb[part] >= 0}
        if use_given_split:
            tests["the split is not train, val or test"] = footprints.split[part] >= 0
        for one in inputs:
            tests[f"no {one.stack.name} data for its place and year"] = one.usable[part]
        usable = np.ones(len(part), bool)
        for reason, passed in tests.items():
            if (failed := usable & ~passed).any():
                dropped.append(footprints.ledger(part[failed], reason))
            usable &= passed
        rows.append(part[usable])
    if not rows.shape[0]:
        raise nothing_left(footprints.name, join_dropped(dropped))
    return rows.mapped(), dropped


def _block_degrees(
    footprints: Footprints, rows: Rows, settings: SplitSettings, reach_m: float
) -> float:
    """The chosen side, or the largest of 5°, 2.5° … that gives each fold about four blocks."""
    most_polar = max(np.abs(footprints.lat[part]).max() for part in in_chunks(rows))
    # A sample's reach must not span three blocks, or its corners would miss the middle one.
    least = float(2 * _in_degrees(reach_m, most_polar)[0])
    if settings.block_degrees:
        if settings.block_degrees < least:
            raise InputError(
                f"{footprints.name}: `block_degrees` must be above {least:.2g}, "
                "or patches would reach across whole blocks."
            )
        return settings.block_degrees
    degrees = LARGEST_DEGREES

    def cell(part: np.ndarray) -> np.ndarray:
        return _cell(footprints.lon[part], footprints.lat[part], degrees)

    while degrees / 2 >= max(2 * least, SMALLEST_DEGREES):
        shares = count(rows, cell)[1] / len(rows)
        if 1 / (shares @ shares) >= min(4 * settings.folds, len(rows) / 2):
            break
        degrees /= 2
    return degrees


def _in_degrees(metres: float, lat: np.ndarray) -> tuple[np.ndarray, float]:
    """At least that distance, in longitude and in latitude."""
    lat_degrees = metres / METRES_PER_DEGREE
    return lat_degrees / np.cos(np.radians(np.minimum(np.abs(lat) + lat_degrees, 89))), lat_degrees


def _cell(lon: np.ndarray, lat: np.ndarray, degrees: float) -> np.ndarray:
    columns = int(360 / degrees)  # the last takes what is left over
    column = np.minimum((wrap_degrees(lon) + 180) % 360 // degrees, columns - 1)
    return ((lat + 90) // degrees * columns + column).astype(np.int64)


def _deal(sizes: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """In random order, each block joins the fold that has the fewest samples so far."""
    fold, totals = np.empty(len(sizes), np.int64), np.zeros(folds)
    for block in random.permutation(len(sizes)):
        smallest = totals.argmin()
        fold[block] = smallest + 1
        totals[smallest] += sizes[block]
    return fold


def _exclusion_test(
    excluded: gpd.GeoDataFrame | None, radius_m: float
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    shapes = np.empty(0, object) if excluded is None else excluded.geometry.to_numpy()
    tree = shapely.STRtree(shapes)

    def is_excluded(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        found = np.zeros(len(lon), bool)
        for turn in (0, -360, 360) if len(shapes) else ():
            points = shapely.points(lon + turn, lat)
            point, shape = tree.query(points, "dwithin", _in_degrees(radius_m, lat)[0])
            gaps = shapely.get_coordinates(shapely.shortest_line(points[point], shapes[shape]))
            found[point[1000 * distance_km(*gaps[::2].T, *gaps[1::2].T) <= radius_m]] = True
        return found

    return is_excluded
