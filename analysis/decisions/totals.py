"""The biomass and carbon of an area, from maps at their full resolution."""

from collections.abc import Callable
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from analysis import progress
from analysis.decisions.map_errors import LEAST_PLACES, MapErrors, Patches
from analysis.decisions.pixels import may_overlap, patches_of, windows_in
from analysis.io.biomass.agb_maps import AgbMap
from analysis.spatial.tiles import Grid

CARBON_FRACTION = 0.47
CO2_PER_CARBON = 44 / 12
HECTARES_PER_KM2 = 100
UNTESTED = f"fewer than {LEAST_PLACES} held-out footprints test this map"
TOO_FAR = "the footprints that test this map are too far from this area"
MEASURED = ["covered_ha", "outside_applicability", "mean_agb", "bias", "margin", "no_interval"]


@dataclass(frozen=True)
class MapPart:
    """One mosaic, and what reads 1 outside its area of applicability and 0 inside, if known."""

    agb: AgbMap
    read_outside: Callable[[Grid], np.ndarray] | None = None


@dataclass(frozen=True)
class YearMap:
    """One map of one year. Where its parts overlap, the first with a value counts."""

    title: str
    year: int | None
    parts: list[MapPart]
    errors: Callable[[], MapErrors | None]


def biomass_totals(
    areas: gpd.GeoDataFrame, maps: list[YearMap], carbon_fraction: float = CARBON_FRACTION
) -> pd.DataFrame:
    """A row for each of `areas` and each map that covers some of it. Years are never added up.

    Returns
    -------
    `name, map, year, area_ha, covered_ha, coverage`; the share of the covered part that is
    `outside_applicability`; the map's `mean_agb` (Mg/ha) and its totals `agb_mg, carbon_mg,
    co2e_mg`, each with the `_low` and `_high` ends of a 90% interval for the true value; the
    `bias` of the mean that the intervals allow for; the reason for `no_interval`; and the factors.
    """
    shapes, records = areas.geometry.to_numpy(), []
    area_ha = HECTARES_PER_KM2 * areas["area_km2"].to_numpy()
    for row, name in enumerate(areas["name"]):
        for index, one in enumerate(maps):
            step = 1 / len(shapes) / len(maps)
            with progress.share((row * len(maps) + index) * step, step):
                progress.report(0)
                if measured := _measure(shapes[row], one):
                    records.append([name, one.title, one.year, area_ha[row], *measured])
    table = pd.DataFrame(records, columns=["name", "map", "year", "area_ha", *MEASURED])
    table = table.astype(dict.fromkeys(["area_ha", *MEASURED[:-1]], float) | {"year": "Int16"})
    table.insert(5, "coverage", (table["covered_ha"] / table["area_ha"]).clip(upper=1))
    mean, bias, margin, reason = (table.pop(column) for column in MEASURED[2:])
    total = table["covered_ha"]
    carbon = carbon_fraction * total
    factors = {"mean_agb": 1, "agb_mg": total, "carbon_mg": carbon}
    for column, factor in (factors | {"co2e_mg": CO2_PER_CARBON * carbon}).items():
        table[column] = factor * mean
        table[f"{column}_low"] = factor * (mean - bias - margin).clip(lower=0)
        table[f"{column}_high"] = factor * (mean - bias + margin).clip(lower=0)
    stated = {"carbon_fraction": carbon_fraction, "co2_per_carbon": CO2_PER_CARBON}
    return table.assign(bias=bias, no_interval=reason, **stated)


def _measure(shape: shapely.Geometry, year_map: YearMap) -> tuple | None:
    """The values of `MEASURED`; None if the map has nothing in the polygon."""
    covered_km2 = total = outside_km2 = assessed_km2 = 0.0
    patches, errors = [], None
    for number, part in enumerate(year_map.parts):
        (raster,) = part.agb.mosaics
        for grid, area_km2 in windows_in(raster, shape):
            agb = part.agb.read_onto(grid)
            for earlier in year_map.parts[:number]:
                if may_overlap(raster, earlier.agb.mosaics[0]):
                    agb[~np.isnan(earlier.agb.read_onto(grid))] = np.nan
            area_km2[np.isnan(agb)], agb = 0, np.nan_to_num(agb)
            if not area_km2.any():
                continue
            covered_km2 += area_km2.sum()
            total += (area_km2 * agb).sum()
            if part.read_outside:
                outside = part.read_outside(grid)
                outside_km2 += area_km2[outside > 0].sum()
                assessed_km2 += area_km2[outside >= 0].sum()
            if errors := year_map.errors():
                patches.append(patches_of(grid, area_km2, errors.size.at(agb)))
    if not covered_km2:
        return None
    mean, bias, margin, reason = total / covered_km2, np.nan, np.nan, UNTESTED
    if errors:
        margin = errors.margin(Patches(*map(np.concatenate, zip(*patches, strict=True))), mean)
        bias, reason = (np.nan, TOO_FAR) if np.isnan(margin) else (errors.bias_at(mean), "")
    share_outside = outside_km2 / assessed_km2 if assessed_km2 else np.nan
    return HECTARES_PER_KM2 * covered_km2, share_outside, mean, bias, margin, reason
