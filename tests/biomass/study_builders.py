"""Small biomass studies with a planted truth."""

import numpy as np
import pandas as pd
from pyproj import CRS, Transformer

from analysis.biomass.settings import BiomassSettings
from analysis.biomass.stages import BiomassStages
from analysis.cache import Cache
from analysis.io.cog import write_cog
from analysis.spatial.tiles import Grid

SLOPES = np.array([30.0, -20.0, 10.0, 0.0])
QUICK_MLP = {"epochs": 2, "members": 2}
QUICK_FCN = {"epochs": 1, "width": 8, "blocks": 1}


def vector_table(count=900, seed=0):
    """Biomass is linear in the vectors. West and East each span 30° of longitude."""
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, len(SLOPES)))
    lon = random.uniform(0, 60, count)
    return (
        pd.DataFrame(vectors)
        .add_prefix("emb_")
        .assign(
            lon=lon,
            lat=random.uniform(-20, 20, count),
            agb=200 + vectors @ SLOPES + random.normal(0, 5, count),
            region=np.where(lon < 30, "West", "East"),
            year=random.choice([2019, 2020], count, p=[0.3, 0.7]),
            land_cover=random.choice([20, 40, 112], count, p=[0.1, 0.3, 0.6]),
        )
    )


def utm_grid(size, epsg=32633):
    return Grid(CRS.from_epsg(epsg).to_wkt(), (10, 0, 500_000, 0, -10, 5_000_000), size, size)


def footprints_on(grid, rows, columns):
    x, y = grid.transform[2] + 10 * (columns + 0.5), grid.transform[5] - 10 * (rows + 0.5)
    lon, lat = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(x, y)
    return pd.DataFrame({"lon": lon, "lat": lat, "pixel_row": rows, "pixel_column": columns})


def landscape(size=160, count=700):
    """Three bands of noise, and footprints whose biomass lies in their neighbours' first band."""
    random = np.random.default_rng(0)
    values = random.normal(size=(size, size, 3)).astype(np.float32)
    rows, columns = random.integers(2, size - 2, (2, count))
    beside = values[rows, columns + 1, 0] + values[rows - 1, columns, 0]
    return values, footprints_on(utm_grid(size), rows, columns).assign(agb=200 + 25 * beside)


def write_layer(path, values, grid=None):
    values = np.atleast_3d(values)
    bands = [f"b{number}" for number in range(values.shape[2])]
    write_cog(path, grid or utm_grid(len(values)), values, bands)


def plan(folder, table=None, device="cpu", **settings):
    """The stages of a study in `folder`, whose samples are `table`."""
    folder.mkdir(exist_ok=True)
    if table is not None:
        table.to_parquet(folder / "samples.parquet")
        settings = {"samples": "samples.parquet"} | settings
    checked = BiomassSettings.model_validate(settings, context={"folder": folder})
    return BiomassStages(checked, Cache(folder / "cache"), device)


def plan_landscape(folder, values, table, **settings):
    write_layer(folder / "noise.tif", values)
    defaults = {
        "layers": {"noise": "noise.tif"},
        "heads": ["lp", "fcn_film"],
        "patch_pixels": 5,
        "splits": {"block_degrees": 0.004, "test_folds": 1},
        "fcn_film": QUICK_FCN,
    }
    return plan(folder, table, **defaults | settings)


def same_weights(model, other):
    return model.description == other.description and all(
        np.array_equal(weight, other.weights[name]) for name, weight in model.weights.items()
    )
