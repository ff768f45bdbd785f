"""A stack's rasters, read onto one grid. Training patches and maps both come through here."""

from collections.abc import Mapping

import numpy as np
from pyproj import Geod

from analysis.biomass.features import Layer
from analysis.io.products import AEF, TESSERA
from analysis.io.rasters import Raster
from analysis.spatial.grids import pixel_centres, window_grid
from analysis.spatial.tiles import Grid

PRODUCT_OF_LAYER = {"aef": AEF, "tessera": TESSERA}


def as_layer(raster: Raster, product: str | None) -> Raster:
    """`raster` as one year of a layer. Files that name no product are decoded as `product`."""
    raster.refuse_twins("give one year at a time")
    for file in raster.files:
        file.product = file.product or raster.product or product
    return Raster(raster.files)


def describe_layer(name: str, raster: Raster) -> Layer:
    """What a model must remember about the raster that it was trained on."""
    return Layer(name, raster.bands, raster.product)


def read_layers(rasters: Mapping[str, Raster], grid: Grid) -> dict[str, np.ndarray]:
    """Each layer on `grid`. Elevation is interpolated, or its slope would be a staircase."""
    return {
        name: raster.interpolate_onto(grid) if name == "dem" else raster.read_onto(grid)
        for name, raster in rasters.items()
    }


def pixel_size_m(grid: Grid) -> tuple[float, float]:
    """The height and width on the ground of the grid's middle pixel."""
    height, width = row_pixel_sizes_m(grid, grid.height // 2, 1)
    return height.item(), width.item()


def row_pixel_sizes_m(grid: Grid, top: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for each row from `top`, as (rows, 1): in degrees, pixels narrow towards a pole."""
    lon, lat = pixel_centres(window_grid(grid, (top, grid.width // 2, rows + 1, 2)), "EPSG:4326")
    between = Geod(ellps="WGS84").inv
    heights = between(lon[:-1, 0], lat[:-1, 0], lon[1:, 0], lat[1:, 0])[2]
    widths = between(lon[:-1, 0], lat[:-1, 0], lon[:-1, 1], lat[:-1, 1])[2]
    return np.reshape(heights, (rows, 1)), np.reshape(widths, (rows, 1))
