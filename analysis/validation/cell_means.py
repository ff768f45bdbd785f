"""A raster map's mean over each reference cell."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.biomass.agb_maps import AgbMap, AgbMapSource, open_agb_map
from analysis.io.biomass.reference import Reference
from analysis.io.rasters import open_mosaics
from analysis.spatial.grids import Block, window_grid
from analysis.spatial.zonal import cell_squares, zonal_means

ScenePaths = dict[int | None, list[Path]]
"""The rasters that a study's own model predicted, by their scenes' year."""
MapFiles = AgbMapSource | ScenePaths


def open_years(files: MapFiles) -> dict[int | None, AgbMap]:
    """See `analysis.io.biomass.agb_maps.open_agb_map`."""
    if isinstance(files, dict):
        return {year: AgbMap(open_mosaics(paths)) for year, paths in files.items()}
    return open_agb_map(files)


def average_map(reference: Reference, files: MapFiles) -> pd.DataFrame:
    """Per cell, the map's `agb`, its `coverage` from 0 to 1 and the `year` that was used.

    Of several years, a cell takes the one nearest to its own, and the earlier of two as near.
    """
    maps, cells = open_years(files), reference.cells
    squares = cell_squares(cells["lon"].to_numpy(), cells["lat"].to_numpy(), reference.cell_degrees)
    if isinstance(files, dict):
        return _average_scenes(maps, reference, squares).round(6)
    means = pd.DataFrame({"agb": np.nan, "coverage": 0.0, "year": np.nan}, cells.index)
    years = np.sort(np.array(list(maps), dtype=float))
    if len(years) == 1:
        means["year"] = years[0]
    elif cells["year"].isna().all():
        name = next(iter(maps.values())).mosaics[0].name
        raise InputError(
            f"{name}: the map has several years ({years[0]:.0f} to {years[-1]:.0f}) and "
            f"{reference.name} has none; set the map's `year`."
        )
    else:
        gaps = np.abs(cells[["year"]].to_numpy() - years)
        means["year"] = np.where(cells["year"].notna(), years[gaps.argmin(axis=1)], np.nan)

    for year, agb_map in maps.items():
        chosen = np.ones(len(cells), bool) if year is None else means["year"].to_numpy() == year
        if chosen.any():
            means.loc[chosen, ["agb", "coverage"]] = _average_mosaics(agb_map, squares[chosen])
    return means.round(6)


def _average_scenes(
    maps: dict[int | None, AgbMap], reference: Reference, squares: np.ndarray
) -> pd.DataFrame:
    """Each year may show other ground, so a cell chooses among the years that cover it."""
    cells, order = reference.cells, sorted(maps, key=lambda year: year or np.inf)
    years = np.array(order, dtype=float)
    agb, coverage = np.array([_average_mosaics(maps[year], squares) for year in order]).T
    undecided = cells["year"].isna().to_numpy() & ((coverage > 0).sum(axis=1) > 1)
    if undecided.any() and cells["year"].isna().all():
        raise InputError(
            f"{reference.name} has no years, but scenes of several years cover its cells; "
            "keep the scenes of one year."
        )
    gaps = np.nan_to_num(np.abs(cells[["year"]].to_numpy() - years), nan=1e4)  # undated: last
    nearest = np.where(coverage > 0, gaps, np.inf).argmin(axis=1)
    chosen = np.arange(len(cells)), nearest
    means = {"agb": agb[chosen], "coverage": coverage[chosen], "year": years[nearest]}
    frame = pd.DataFrame(means, cells.index)
    frame.loc[undecided] = [np.nan, 0.0, np.nan]
    return frame


def _average_mosaics(agb_map: AgbMap, squares: np.ndarray) -> np.ndarray:
    """Each mosaic is averaged on its own pixels, so that nothing is resampled."""

    def read(number: int, shared: bool, block: Block) -> np.ndarray:
        grid = window_grid(agb_map.mosaics[number].grid, block)
        values = replace(agb_map, mosaics=agb_map.mosaics[number : number + 1]).read_onto(grid)
        if shared:  # where mosaics overlap, only the first counts
            earlier = replace(agb_map, mosaics=agb_map.mosaics[:number]).read_onto(grid)
            values[~np.isnan(earlier)] = np.nan
        return values

    total, coverage = np.zeros((2, len(squares)))
    for number, mosaic in enumerate(agb_map.mosaics):
        begun = (coverage > 0) & (coverage < 1 - 1e-6)
        for shared, chosen in [(False, coverage == 0), (True, begun)]:
            if chosen.any():
                mean, share = zonal_means(
                    mosaic.grid, partial(read, number, shared), squares[chosen]
                )
                total[chosen] += np.nan_to_num(mean) * share
                coverage[chosen] += share
    return np.column_stack([total / np.where(coverage > 0, coverage, np.nan), coverage.clip(max=1)])
