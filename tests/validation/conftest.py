import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from analysis.cache import Cache
from analysis.pipeline import open_study


@pytest.fixture
def write_raster(tmp_path):
    """Write (rows, columns) or (bands, rows, columns) with its north-west corner at a place."""

    def write(name, values, west=10.0, north=1.0, step=0.01, bands=None, bottom_up=False, **more):
        values = np.array(values, ndmin=3)
        transform = Affine(step, 0, west, 0, -step, north)
        if bottom_up:
            values, transform = values[:, ::-1], transform @ Affine(1, 0, 0, 0, -1, values.shape[1])
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        profile = {"crs": "EPSG:4326", "transform": transform, "dtype": values.dtype} | more
        with rasterio.open(tmp_path / name, "w", "GTiff", *values.shape[::-1], **profile) as file:
            file.write(values)
            if bands:
                file.descriptions = bands

    return write


@pytest.fixture
def validate(tmp_path):
    """The validation stages of a study with these reference columns and further lines."""

    def stages(columns, lines, reference='"reference.csv"'):
        if columns:
            pd.DataFrame(columns).to_csv(tmp_path / "reference.csv", index=False)
        (tmp_path / "study.toml").write_text(f"[validation]\nreference = {reference}\n{lines}")
        return open_study(tmp_path / "study.toml", cache=Cache(tmp_path / "cache")).validation

    return stages
