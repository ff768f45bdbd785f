"""The probabilities along a line, beside the map's classes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.biomes.results import BiomeMap
from analysis.decisions.ground import Ground
from analysis.errors import InputError
from analysis.spatial.mercator import project, unproject
from analysis.spatial.sphere import distance_km, wrap_degrees

SAMPLES = 1000
STEPS_PER_LEG = 200


def sample_transect(corners: ArrayLike, biome_map: BiomeMap, ground: Ground) -> pd.DataFrame:
    """Evenly spaced places along the legs between (m, 2) lon and lat, straight on the map.

    Returns
    -------
    `distance_km` along the line on the ellipsoid, `lon, lat`, `map_label` (missing off the map),
    and `entropy` and `p_CLASS` (NaN where no tile lies). Nothing is interpolated.
    """
    lon, lat = trace(corners)
    along_km = np.append(0, distance_km(lon[:-1], lat[:-1], lon[1:], lat[1:]).cumsum())
    if not along_km[-1] > 0:
        raise InputError("A transect needs two different places.")
    at_km = np.linspace(0, along_km[-1], SAMPLES)
    lon, lat = wrap_degrees(np.interp(at_km, along_km, lon)), np.interp(at_km, along_km, lat)
    tile = ground.tiles_at(biome_map.tiles, lon, lat)
    label = pd.Categorical.from_codes(ground.classes_at(lon, lat), ground.map_classes)
    seen = pd.DataFrame(biome_map.probabilities[tile], columns=biome_map.classes).add_prefix("p_")
    seen.insert(0, "entropy", biome_map.entropy[tile])
    seen[tile < 0] = np.nan
    places = {"distance_km": at_km, "lon": lon, "lat": lat, "map_label": label}
    return pd.DataFrame(places).join(seen)


def trace(corners: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Many lon and lat along legs that are straight on the map. They may pass ±180°."""
    lon, lat = np.asarray(corners, dtype=float).T
    legs = np.arange(len(lon))
    steps = np.linspace(0, legs[-1], STEPS_PER_LEG * legs[-1] + 1)
    x, y = project(np.unwrap(lon, discont=300, period=360), lat)  # such a leap crosses ±180°
    return unproject(np.interp(steps, legs, x), np.interp(steps, legs, y))
