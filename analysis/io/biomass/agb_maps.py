"""Biomass maps as they are published: tiles, and years as bands, as files or as folders."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from pydantic import PositiveInt

from analysis.errors import InputError
from analysis.io.biomass.sample_tables import FILL_FROM_MG_HA
from analysis.io.columns import fold, listed
from analysis.io.rasters import Raster, RasterSource, open_mosaics, open_raster
from analysis.spatial.grids import degree_bounds
from analysis.spatial.tiles import Grid

YEAR = re.compile(r"(?<!\d)(?:19[89]|20[0-3])\d(?!\d)")
FILL_UP_TO_MG_HA = -999  # a map may dip below zero, but never so far


class AgbMapSource(RasterSource):
    """A map in Mg/ha. With `year`, only that year of the files is used.

    Attributes
    ----------
    band : the band's number or name, where the file holds several things.
    nodata : a fill value that the files do not declare.
    """

    band: PositiveInt | str | None = None
    nodata: float | None = None


@dataclass(frozen=True)
class AgbMap:
    """One year of a map: a band (from 0) of mosaics, of which the first with a value wins."""

    mosaics: list[Raster]
    band: int = 0
    nodata: float | None = None

    def read_onto(self, grid: Grid) -> np.ndarray:
        """(rows, columns) of the value under each pixel's centre, NaN for nodata."""
        merged = np.full((grid.height, grid.width), np.nan, np.float32)
        for mosaic in self.mosaics:
            values = without_fill(mosaic.read_onto(grid, [self.band])[..., 0], self.nodata)
            merged = np.where(np.isnan(merged), values, merged)
        return merged


def without_fill(agb: np.ndarray, nodata: float | None = None) -> np.ndarray:
    """Biomass with NaN in place of fill values. Zero is a value."""
    is_value = (agb > FILL_UP_TO_MG_HA) & (agb < FILL_FROM_MG_HA) & (agb != nodata)
    return np.where(is_value, agb, np.nan)


def open_agb_map(source: AgbMapSource) -> dict[int | None, AgbMap]:
    """The map by year; None if its files do not tell one."""
    # ESA CCI's standard deviations lie beside its maps.
    paths = [path for path in source.files() if "AGB_SD" not in path.name] or source.files()
    years: dict[int | None, AgbMap] = {}
    for file_year, files in _files_by_year(paths, source).items():
        mosaics = open_mosaics(files, source.variable, source.year)
        for mosaic in mosaics:
            mosaic.refuse_twins("name one of them, or put each one's year in its name")
        for band_year, band in _bands_by_year(mosaics[0], source).items():
            years[band_year or file_year] = AgbMap(mosaics, band, source.nodata)
    if source.year is None or list(years) == [None]:
        return years
    if source.year not in years:
        held = ", ".join(map(str, years))
        raise InputError(f"{source.name} has no map of {source.year}, only of {held}.")
    return {source.year: years[source.year]}


def _files_by_year(paths: list[Path], source: AgbMapSource) -> dict[int | None, list[Path]]:
    years = [year_in(path.name) for path in paths]
    folder_years = [year_in(path.parent.name) for path in paths]
    if len(set(folder_years)) > 1:  # one folder's year may be that of a project
        years = [own or folder for own, folder in zip(years, folder_years, strict=True)]
    if len(set(years)) > 1:
        grids = [open_raster(path, source.variable, source.year).grid for path in paths]
        # Tiles may be numbered like years; only real years cover the same ground twice.
        extents = shapely.box(*np.transpose([degree_bounds(grid) for grid in grids]))
        pairs = shapely.STRtree(extents).query(shapely.centroid(extents), "within").T
        if None in years or all(years[one] == years[other] for one, other in pairs):
            years = [None] * len(paths)
    found: dict[int | None, list[Path]] = {}
    for path, year in zip(paths, years, strict=True):
        found.setdefault(year, []).append(path)
    return found


def _bands_by_year(raster: Raster, source: AgbMapSource) -> dict[int | None, int]:
    years = [year_in(name) for name in raster.bands]
    if source.band is None and None not in years and len(set(years)) == len(years):
        return {year: band for band, year in enumerate(years)}
    wanted = fold(str(source.band or "agb"))
    names = [(str(band + 1), fold(name)) for band, name in enumerate(raster.bands)]
    band = next((band for band, both in enumerate(names) if wanted in both), None)
    if band is None and (source.band or len(names) > 2):  # a second band is the first one's s.d.
        raise InputError(f"{raster.name}: set `band` to one of {listed(raster.bands)}.")
    return {years[band or 0]: band or 0}


def year_in(name: str) -> int | None:
    """The one year that a name holds, if it holds just one."""
    years = set(YEAR.findall(name))
    return int(years.pop()) if len(years) == 1 else None
