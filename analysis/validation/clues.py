"""Where to look for the cause of a large error: in the map, its region or the reference."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.spatial.sphere import distance_km
from analysis.validation.comparison import Comparison

LARGE = 3  # times the map's median absolute error
SMALL = 1 / 3  # of the error in question
NEIGHBOURS, FEWEST_NEIGHBOURS, NEAR_KM = 8, 3, 200
UNIT_FACTOR = 4  # a map that is off by more, throughout a region, is hardly just inaccurate
USUAL_FILLS = (-99, -1, 0, 255, 999)


def error_clues(
    comparison: Comparison, row: int, name: str, pixels: np.ndarray | None = None
) -> list[str]:
    """What the pixels, the other maps and the neighbours say of map `name`'s error in a cell.

    `pixels` are the map's values there, NaN for nodata. An ordinary error has no clues.
    """
    errors = comparison.errors[name].abs()
    if not errors.iloc[row] > LARGE * errors.median():
        return []
    return [
        *(_fill_values(comparison, row, name, pixels) if pixels is not None else []),
        *_other_maps(comparison, row, name),
        *_neighbours(comparison, row, name),
    ]


def _fill_values(comparison: Comparison, row: int, name: str, pixels: np.ndarray) -> Iterator[str]:
    """A usual fill value that accounts for half of the error or more."""
    reference, error = comparison.cells["agb"].iloc[row], comparison.errors[name].iloc[row]
    for fill in USUAL_FILLS:
        share = np.mean(pixels[~np.isnan(pixels)] == fill)
        if share * (fill - reference) / error >= 0.5:
            yield (
                f"{share:.0%} of its pixels here are exactly {fill}. If that stands for no data, "
                f"give the map the option nodata = {fill}."
            )


def _other_maps(comparison: Comparison, row: int, name: str) -> Iterator[str]:
    errors = comparison.errors.iloc[row].dropna()
    shares = errors.drop(name) / errors[name]
    if shares.empty:
        return
    others = "The other maps are" if len(shares) > 1 else f"{comparison.titles[shares.index[0]]} is"
    if (shares.abs() < SMALL).all():
        yield f"{others} much closer to the reference here, which points to this map."
    elif (shares > 1 - SMALL).all():
        side = "low" if errors[name] < 0 else "high"
        yield f"{others} far too {side} as well: they share a weakness, or the reference is wrong."


def _neighbours(comparison: Comparison, row: int, name: str) -> Iterator[str]:
    cells, error = comparison.cells, comparison.errors[name].iloc[row]
    lon, lat, reference = cells[["lon", "lat", "agb"]].iloc[row]
    gaps_km = pd.Series(distance_km(*np.broadcast_arrays(lon, lat, cells["lon"], cells["lat"])))
    is_near = (gaps_km <= NEAR_KM) & comparison.values[name].notna() & (gaps_km.index != row)
    nearest = gaps_km[is_near].nsmallest(NEIGHBOURS)
    if len(nearest) < FEWEST_NEIGHBOURS:
        return
    observed, mapped = cells["agb"][nearest.index], comparison.values[name][nearest.index]
    where = f"the {len(nearest)} nearest {comparison.noun}s, within {np.ceil(nearest.max()):.0f} km"
    if (around := (mapped - observed).median()) / error >= SMALL:
        side = "low" if around < 0 else "high"
        yield f"This map is also too {side} in {where}, typically by {abs(around):,.0f} Mg/ha."
        factor = (mapped / observed.where(observed > 0)).median()
        # One value throughout is a fill value or a large pixel, and tells nothing of the unit.
        if mapped.nunique() > 1 and factor > 0 and not 1 / UNIT_FACTOR < factor < UNIT_FACTOR:
            yield f"There it reads about {_rounded(factor):g} times the reference: check its unit."
    elif (observed.median() - reference) / error > 1 - SMALL:
        yield (
            f"The reference stands out: in {where}, it is typically {observed.median():,.0f} "
            f"Mg/ha. Check this {comparison.noun}'s field data."
        )
    else:
        yield f"The error is local: it is much smaller in {where}."


def _rounded(factor: float) -> float:
    return float(f"{factor:.1g}")
