"""Small raster files for tests, written without the code under test."""

import numpy as np
import rasterio
from affine import Affine

AEF_BANDS = tuple(f"A{band:02}" for band in range(64))
WEST, NORTH = 500_000, 5_000_000


def write_tiff(
    path, values, *, row=0, column=0, pixel=10, crs=32632, bands=None, bottom_up=False, **profile
):
    """(rows, columns[, bands]) north-up values, `row` and `column` pixels from a fixed corner."""
    values = np.atleast_3d(values)
    height, width, count = values.shape
    transform = Affine(pixel, 0, WEST + column * pixel, 0, -pixel, NORTH - row * pixel)
    if bottom_up:
        values, transform = values[::-1], transform @ Affine(1, 0, 0, 0, -1, height)
    layout = {"height": height, "width": width, "count": count, "dtype": values.dtype}
    placement = {"driver": "GTiff", "crs": crs and f"EPSG:{crs}", "transform": transform}
    with rasterio.open(path, "w", **(layout | placement | profile)) as dataset:
        dataset.write(values.transpose(2, 0, 1))
        if bands:
            dataset.descriptions = tuple(bands)
    return path


def aef_codes(rows, columns, seed=0):
    """Random unit vectors in AlphaEarth's int8 coding."""
    vectors = np.random.default_rng(seed).normal(size=(rows, columns, 64))
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.round(127.5 * np.sign(vectors) * np.sqrt(np.abs(vectors))).astype(np.int8)


def decoded(codes):
    """The published formula."""
    values = np.sign(codes) * (codes / 127.5) ** 2
    return np.where(codes == -128, np.nan, values).astype(np.float32)


def write_aef(path, codes, **options):
    return write_tiff(path, codes, **({"bands": AEF_BANDS, "nodata": -128} | options))
