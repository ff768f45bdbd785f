"""Writing Cloud-Optimised GeoTIFFs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.windows import Window

from analysis.files import replacing
from analysis.spatial.tiles import Grid


def write_cog(
    path: Path,
    grid: Grid,
    values: np.ndarray | Iterable[tuple[int, int, np.ndarray]],
    bands: Sequence[str],
    *,
    dtype: str = "float32",
    nodata: float | None = np.nan,
    unit: str = "",
    tags: dict[str, str] | None = None,
) -> None:
    """Write a Cloud-Optimised GeoTIFF, which appears whole or not at all.

    `values` is (rows, columns[, bands]), or yields such windows as `row, column, values`. What no
    window covers is nodata. Overviews average floats and take the nearest of integers.
    """
    layout = {"height": grid.height, "width": grid.width, "count": len(bands), "dtype": dtype}
    placement = {"crs": grid.crs, "transform": Affine(*grid.transform), "nodata": nodata}
    with replacing(path) as scratch:
        plain = scratch.with_name(f"plain-{path.name}")
        with rasterio.open(
            plain, "w", "GTiff", **layout, **placement, tiled=True, sparse_ok=True, bigtiff="yes"
        ) as dataset:
            dataset.descriptions, dataset.units = tuple(bands), (unit,) * len(bands)
            dataset.update_tags(**(tags or {}))
            for row, column, part in [(0, 0, values)] if isinstance(values, np.ndarray) else values:
                window = Window(column, row, part.shape[1], part.shape[0])
                dataset.write(np.atleast_3d(part).transpose(2, 0, 1).astype(dtype), window=window)
        rasterio.shutil.copy(
            plain,
            scratch,
            driver="COG",
            compress="deflate",
            predictor="yes",
            resampling="average" if np.dtype(dtype).kind == "f" else "nearest",
            sparse_ok=True,
            bigtiff="if_safer",
            num_threads="all_cpus",
        )
