"""The published results of Sialelli et al. 2026: AGBref cells, test predictions and maps."""

import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from analysis.examples.downloads import Downloads
from analysis.io.table_files import read_tables
from analysis.io.tables import TableSource

PUBLISHED_COLUMNS = ["POINT_X", "POINT_Y", "AGB_T_HA", "varTot", "AVG_YEAR", "n", "BIO", "TIER"]
# Natural Earth lacks the eleventh region, Shaanxi, which changes no cell of the paper's subset.
TRAINING_COUNTRIES = [
    "Austria",
    "Cuba",
    "French Guiana",
    "Ghana",
    "Greece",
    "Nepal",
    "New Zealand",
    "Paraguay",
    "Tanzania",
]


def prepare(files: Downloads, folder: Path) -> None:
    """Write the inputs that `agbref.toml` names."""
    _cells(files).to_parquet(folder / "cells.parquet")
    _training_regions(files).to_parquet(folder / "training_regions.parquet")
    for name, path in files.items():
        if path.suffix in {".tif", ".h5"}:
            shutil.copyfile(path, folder / name)


def _cells(files: Downloads) -> pd.DataFrame:
    """All of AGBref at 10 km, with the maps' means in the 780 cells that the authors measured."""
    path = files["AGBref_fin_10km_2025-04-01.Rdata"]
    source = TableSource(path=(path.name,), folder=path.parent, sheet="mpAGB", encoding="latin1")
    cells = next(read_tables(source)).frame.reset_index(drop=True)
    measured = cells[(cells["AVG_YEAR"] >= 2017) & (cells["n"] >= 5)]
    with np.load(files["comparison_results.npz"]) as results:  # in the same order
        means = pd.DataFrame({"aef": results["nico_mean"], "cci": results["cci_mean"]})

    # The authors publish the cells that they kept, but not their training tiles: a cell that is
    # left out for neither of the paper's other two reasons lies in one.
    kept = pd.read_csv(files["perplot_notrain_skip_jap_mean_max500.csv"])
    left_out = ~_places(measured, "POINT_X", "POINT_Y").isin(_places(kept, "point_x", "point_y"))
    in_japan = left_out & (measured["CODE"] == "ASI_JAP")
    in_training_tile = left_out & ~in_japan & (measured["AGB_T_HA"] <= 500)
    return (
        cells[PUBLISHED_COLUMNS]
        .join(means.set_axis(measured.index))
        .assign(
            in_training_tile=in_training_tile.reindex(cells.index, fill_value=False),
            in_japan=in_japan.reindex(cells.index, fill_value=False),
        )
    )


def _places(cells: pd.DataFrame, lon: str, lat: str) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(cells[[lon, lat]].round(2))


def _training_regions(files: Downloads) -> gpd.GeoDataFrame:
    countries = gpd.read_file(files["ne_110m_admin_0_map_units.json"], columns=["NAME"])
    states = gpd.read_file(files["ne_50m_admin_1_states_provinces.json"], columns=["name"])
    regions = [
        countries[countries["NAME"].isin(TRAINING_COUNTRIES)].rename(columns={"NAME": "name"}),
        states[states["name"] == "California"],
    ]
    return pd.concat(regions, ignore_index=True)
