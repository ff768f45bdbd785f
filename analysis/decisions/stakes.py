"""Where the boundary matters: places whose class is in doubt between very different numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from analysis.biomes.results import BiomeMap
from analysis.biomes.settings import StakesSettings, ZoneSource
from analysis.errors import InputError
from analysis.io.areas import read_polygons
from analysis.io.biomes.class_map import ClassMap
from analysis.io.dropped import join_dropped
from analysis.spatial.distances import distance_to_polygon_km
from analysis.spatial.sphere import EARTH_RADIUS_KM, unit_vectors
from analysis.spatial.tiles import Tiles

MOST_PLACES, MOST_PEAKS = 10, 60
RADII_IN_SPAN = 60
RADII_APART, RADII_TO_BOUNDARY = 3, 2
LEAST_SHARE_OF_STEP = 0.02  # less doubt than this is not worth a rank
PLACE_COLUMNS = ["lon", "lat", "step_in_doubt", "step", "lower_class", "higher_class"]


@dataclass(frozen=True)
class Stakes:
    """The step in doubt on n tiles, in the unit of the study's numbers.

    Attributes
    ----------
    numbers : the number of each class that has one, outside any zone.
    unnumbered : the map's other classes.
    step_in_doubt : (n,) float32; NaN where the map's class has no number.
    largest_step : between any two classes in one zone, which no tile can exceed.
    places : `rank, lon, lat`, the mean `step_in_doubt` within `radius_km`, the `lower_class` and
        `higher_class` that give most of it, their `step`, and `boundary_km`, how far away the map
        draws the farther of the two, which is at most two radii.
    dropped : rows of the zones' files; see `analysis.io.dropped`.
    """

    numbers: dict[str, float]
    unnumbered: list[str]
    step_in_doubt: np.ndarray
    largest_step: float
    radius_km: float
    places: pd.DataFrame
    dropped: pd.DataFrame


def step_in_doubt(probabilities: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """(n,) `2 Σ p_j p_k |v_j − v_k|` of (n, K) probabilities and (K,) numbers, which may be NaN.

    It is the whole step where two classes are equally likely, and 0 where one class is certain
    or all the likely ones have the same number.
    """
    steps = _steps(numbers).astype(probabilities.dtype)
    return 2 * np.vecdot(probabilities @ steps, probabilities)


def class_numbers(class_map: ClassMap, settings: StakesSettings) -> pd.DataFrame:
    """A column for each of the map's classes; the usual numbers, then a row for each zone."""
    others = pd.Series(settings.others, class_map.classes["label"], dtype=float)
    usual = _numbers(settings.values, class_map, others)
    return pd.DataFrame(
        [usual, *(_numbers(zone.values, class_map, usual) for zone in settings.zones)]
    )


def weigh_stakes(class_map: ClassMap, biome_map: BiomeMap, settings: StakesSettings) -> Stakes:
    """Map the step in doubt, and rank the places where it is greatest."""
    tiles, area_km2 = biome_map.tiles, biome_map.counted_km2
    by_zone = class_numbers(class_map, settings)
    numbers = by_zone[biome_map.classes].to_numpy()
    zone, dropped = _zones_of(tiles, settings.zones)
    doubt = np.zeros(len(tiles), np.float32)
    for index, values in enumerate(numbers):
        doubt[zone == index] = step_in_doubt(biome_map.probabilities[zone == index], values)
    doubt[np.isnan(numbers[zone, biome_map.map_label])] = np.nan
    largest = float(max(_steps(values).max() for values in numbers))

    points = EARTH_RADIUS_KM * unit_vectors(tiles.lon, tiles.lat)
    span_km = float(np.linalg.norm(np.ptp(points, axis=0)))
    tile_km = float(np.sqrt(np.median(tiles.area_km2)))
    radius_km = settings.place_km or float(f"{max(span_km / RADII_IN_SPAN, tile_km):.1g}")
    peaks = _peaks(points, area_km2, np.nan_to_num(doubt), radius_km)
    records = []
    for mean, centre, members in peaks:
        if mean <= LEAST_SHARE_OF_STEP * largest:
            break
        members = members[doubt[members] > 0]
        weights = biome_map.probabilities[members] * np.sqrt(area_km2[members, None])
        lower, higher, step = _leading_pair(weights, zone[members], numbers)
        pair = [biome_map.classes[lower], biome_map.classes[higher]]
        records.append([tiles.lon[centre], tiles.lat[centre], mean, step, *pair])
    places = pd.DataFrame(records, columns=PLACE_COLUMNS)
    places["boundary_km"] = _boundary_km(places, class_map)
    # Far from where the two classes meet, doubt says nothing about their boundary.
    places = places[places["boundary_km"] <= RADII_TO_BOUNDARY * radius_km].head(MOST_PLACES)
    places = places.reset_index(drop=True)
    places.insert(0, "rank", places.index + 1)
    usual, unnumbered = by_zone.iloc[0].dropna(), by_zone.columns[by_zone.isna().all()].tolist()
    return Stakes(usual.to_dict(), unnumbered, doubt, largest, radius_km, places, dropped)


def _steps(numbers: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.abs(numbers[:, None] - numbers))


def _numbers(values: dict[str, float], class_map: ClassMap, others: pd.Series) -> pd.Series:
    """A number for each of the map's classes."""
    given, numbers = class_map.by_class(values, "biomes.stakes"), others.copy()
    numbers[list(given)] = list(given.values())
    return numbers


def _zones_of(tiles: Tiles, zones: tuple[ZoneSource, ...]) -> tuple[np.ndarray, pd.DataFrame]:
    """(n,) the zone, from 1, that holds each tile's centre, or 0; and the rows left out."""
    zone, ledgers = np.zeros(len(tiles), np.intp), []
    for number, source in enumerate(zones, 1):
        polygons, dropped = read_polygons(source)
        inside = shapely.intersects_xy(polygons.union_all(), tiles.lon, tiles.lat)
        if not inside.any():
            raise InputError(f"{source.name}: this zone of [biomes.stakes] holds no tile.")
        zone[inside] = number
        ledgers.append(dropped)
    return zone, join_dropped(ledgers)


def _peaks(
    points: np.ndarray, area_km2: np.ndarray, values: np.ndarray, radius_km: float
) -> list[tuple[float, int, np.ndarray]]:
    """The mean, central tile and all tiles of the discs with the highest means, well apart."""
    from scipy.spatial import KDTree

    # Discs are first compared on cubes of tiles, whose number does not grow with the tiles'.
    cubes = pd.DataFrame(np.floor(points / (radius_km / 4))).groupby([0, 1, 2]).ngroup().to_numpy()
    area, total = np.bincount(cubes, area_km2), np.bincount(cubes, area_km2 * values)
    centres = np.column_stack([np.bincount(cubes, area_km2 * axis) / area for axis in points.T])
    tree = KDTree(centres)
    one, other = tree.query_pairs(radius_km, output_type="ndarray").T
    area, total = (
        own + np.bincount(one, own[other], len(own)) + np.bincount(other, own[one], len(own))
        for own in (area, total)
    )
    # A sliver of coast or a lone tile is no place.
    means = np.where(area >= np.median(area) / 2, total / area, 0)
    found: list[tuple[float, int, np.ndarray]] = []
    while len(found) < MOST_PEAKS and means.max() > 0:
        best = centres[means.argmax()]
        means[tree.query_ball_point(best, RADII_APART * radius_km)] = 0
        near = np.flatnonzero(np.abs(points[:, 0] - best[0]) < 2 * radius_km)
        centre = near[np.linalg.norm(points[near] - best, axis=1).argmin()]
        members = near[np.linalg.norm(points[near] - points[centre], axis=1) <= radius_km]
        found.append((np.average(values[members], weights=area_km2[members]), centre, members))
    return sorted(found, key=lambda one: -one[0])


def _leading_pair(
    weights: np.ndarray, zone: np.ndarray, numbers: np.ndarray
) -> tuple[int, int, float]:
    """The lower and the higher class that give most of some tiles' doubt, and their step."""
    rises = np.nan_to_num(numbers[:, None] - numbers[:, :, None])  # zone, from, to
    together = np.array(
        [weights[zone == one].T @ weights[zone == one] for one in range(len(rises))]
    )
    leading = np.unravel_index((together * rises).argmax(), rises.shape)
    return int(leading[1]), int(leading[2]), float(rises[leading])


def _boundary_km(places: pd.DataFrame, class_map: ClassMap) -> np.ndarray:
    farther_km = np.zeros(len(places))
    for name, shape in zip(class_map.classes["label"], class_map.classes.geometry, strict=True):
        rows = (places[["lower_class", "higher_class"]] == name).any(axis=1).to_numpy()
        if rows.any():
            lon, lat = places.loc[rows, ["lon", "lat"]].to_numpy().T
            away_km = distance_to_polygon_km(lon, lat, shape)
            farther_km[rows] = np.maximum(farther_km[rows], away_km)
    return farther_km
