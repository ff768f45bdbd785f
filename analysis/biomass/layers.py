"""A stack's rasters, read onto one grid. Training patches and maps both come through here."""

from collections.abc import Mapping

import numpy as np
from pyproj import Geod

from analysis.biomass.features import Layer
from analysis.io.raster_files import AEF, TESSERA
from analysis.io.rasters import Raster, pixel_centres, window_grid
from analysis.spatial.tiles import Grid

PRODUCT_OF_LAYER = {"aef": AEF, "tessera": TESSERA}


def describe_layer(name: str, raster: Raster) -> Layer:
    """What a model must remember about the raster that it was trained on."""
    return Layer(name, raster.bands, raster.product or PRODUCT_OF_LAYER.get(name))


def read_layers(rasters: Mapping[str, Raster], grid: Grid) -> dict[str, np.ndarray]:
    """Each layer on `grid`. Elevation is interpolated, or its slope would be a staircase."""
    return {
        name: raster.interpolate_onto(grid) if name == "dem" else raster.read_onto(grid)
        for name, raster in rasters.items()
    }


def pixel_size_m(grid: Grid) -> tuple[float, float]:
    """The height and width on the ground of the grid's middle pixel."""
    middle = window_grid(grid, (grid.height // 2, grid.width // 2, 2, 2))
    lon, lat = (degrees.ravel() for degrees in pixel_centres(middle, "EPSG:4326"))
    *_, (height, width) = Geod(ellps="WGS84").inv(
        lon[[0, 0]], lat[[0, 0]], lon[[2, 1]], lat[[2, 1]]
    )
    return float(height), float(width)
