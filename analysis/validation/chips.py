"""One reference cell up close: imagery, each raster map and its pixels' distribution."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from analysis.io.biomass.agb_maps import AgbMap
from analysis.io.rasters import Raster
from analysis.spatial.sphere import EARTH_RADIUS_KM
from analysis.spatial.tiles import Grid

CHIP_PIXELS = 240
AROUND_POINT_DEGREES = 0.005
HISTOGRAM_BINS = 30


@dataclass(frozen=True)
class Chips:
    """North-up pictures of one cell, or of the ground around a plot, `CHIP_PIXELS` square.

    Attributes
    ----------
    height_km : their extent from north to south.
    imagery : (rows, columns, 3) from 0 to 255, NaN for nodata; None if there is none here.
    maps : by name, (rows, columns) in Mg/ha, NaN for nodata.
    edges, shares : the histograms' common bin edges, and by name the share of the area in each bin.
    """

    height_km: float
    imagery: np.ndarray | None
    maps: dict[str, np.ndarray]
    edges: np.ndarray
    shares: dict[str, np.ndarray]


def cut_chips(
    lon: float,
    lat: float,
    cell_degrees: float,
    reference_agb: float,
    maps: dict[str, AgbMap],
    imagery: Raster | None,
) -> Chips:
    """Sample every raster on one even lattice, so that the chips line up. Nothing is smoothed."""
    side = cell_degrees or AROUND_POINT_DEGREES
    step = side / CHIP_PIXELS
    transform = (step, 0, lon - side / 2, 0, -step, lat + side / 2)
    grid = Grid(CRS(4326).to_wkt(), transform, CHIP_PIXELS, CHIP_PIXELS)
    chips = {name: agb_map.read_onto(grid) for name, agb_map in maps.items()}
    values = {
        name: chip[~np.isnan(chip)] for name, chip in chips.items() if not np.isnan(chip).all()
    }
    top = max([1.0, 1.1 * reference_agb, *(np.quantile(one, 0.995) for one in values.values())])
    edges = np.linspace(0, top, HISTOGRAM_BINS + 1)
    shares = {
        name: np.histogram(one.clip(0, top), edges)[0] / len(one) for name, one in values.items()
    }
    colours = (
        imagery.read_onto(grid, range(3) if len(imagery.bands) >= 3 else [0] * 3)
        if imagery
        else None
    )
    if colours is not None and np.isnan(colours).all():
        colours = None
    elif colours is not None and not 1 < np.nanmax(colours) <= 255:  # reflectances, not colours
        colours = (255 * colours / max(np.nanquantile(colours, 0.99), 1e-6)).clip(0, 255)
    height_km = np.radians(side) * EARTH_RADIUS_KM
    return Chips(height_km, colours, {name: chips[name] for name in values}, edges, shares)
