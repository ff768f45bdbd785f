"""GEDI L4A granules, versions 2 and 3, as tables of shots."""

from pathlib import Path

import h5py
import pandas as pd

from analysis.errors import InputError
from analysis.io.biomass.sample_tables import QUALITY_FLAGS
from analysis.io.formats.hdf5 import dataset, open_hdf5
from analysis.io.tables import Table

REQUIRED = ["agbd", "lon_lowestmode", "lat_lowestmode", "delta_time"]
OPTIONAL = [
    *QUALITY_FLAGS,
    "agbd_se",
    "degrade_flag",
    "degrade_include_flag",
    "elev_highestreturn_outlier_flag",
    "sensitivity",
    "selected_algorithm",
    "land_cover_data/pft_class",
    "land_cover_data/region_class",
]


def is_granule(path: Path) -> bool:
    """Whether an HDF5 file has GEDI's beams."""
    with open_hdf5(path) as file:
        return any(name.startswith("BEAM") for name in file)


def read_granule(path: Path, name: str) -> Table:
    """Every shot, numbered from 1 through the beams in order."""
    if not is_granule(path):
        raise InputError(f"{name}: not a GEDI L4A granule, as it has no beams.")
    with open_hdf5(path) as file:
        # A subset keeps the groups of beams that missed its area, but empty.
        beams = [_shots(file[beam]) for beam in file if beam.startswith("BEAM") and len(file[beam])]
    shots = pd.concat(beams or [pd.DataFrame(columns=REQUIRED + QUALITY_FLAGS)], ignore_index=True)
    if shots.columns.intersection(QUALITY_FLAGS).empty:
        raise InputError(
            f"{name}: there is no l4_quality_flag, so good shots cannot be told from bad; "
            "download the granule with its quality flags."
        )
    table = Table(name, shots.set_axis(shots.index + 1))
    if path.stem.endswith("_01_V002") and "selected_algorithm" in shots:
        reason = "algorithm setting 10, whose biomass is wrong before version 2.1"
        return table.drop(shots["selected_algorithm"] == 10, reason)
    return table


def _shots(beam: h5py.Group) -> pd.DataFrame:
    names = [*REQUIRED, *(name for name in OPTIONAL if name in beam)]
    columns = {name.rpartition("/")[2]: dataset(beam, name)[:] for name in names}
    return pd.DataFrame(columns).assign(beam=int(beam.name[-4:], 2))
