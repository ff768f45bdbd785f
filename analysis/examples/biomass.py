"""The `biomass` example: AlphaEarth vectors with biomass worldwide, and a raster of Wisconsin."""

from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import CRS

from analysis.examples.downloads import Downloads
from analysis.io.cog import write_cog
from analysis.io.rasters import open_raster
from analysis.spatial.tiles import Grid

BANDS = [f"A{number:02}" for number in range(64)]
# AlphaEarth's own 10 m pixels, from which the published files were oversampled.
WISCONSIN = Grid(CRS.from_epsg(32616).to_wkt(), (10, 0, 358_410, 0, -10, 4_906_600), 97, 97)


def prepare(files: Downloads, folder: Path) -> None:
    """Join the vectors to their biomass, and stack the raster's bands."""
    vectors = pd.read_csv(files["biomass_alphaearth_centre.csv"], index_col="id")
    vectors = vectors[[f"emb_{number}" for number in range(64)]].set_axis(BANDS, axis=1)
    labels = pd.read_csv(files["biomass_cleaned_centre.csv"], index_col="index")
    labels = labels[["lon", "lat", "biomass_mean"]].rename(columns={"biomass_mean": "agb"})
    labels.join(vectors, how="inner").to_parquet(folder / "samples.parquet", index=False)

    bands: dict[str, np.ndarray] = {}
    for name, path in files.items():
        if name.endswith(".tif"):  # three bands a file, which its name lists
            values = open_raster(path).read_onto(WISCONSIN).transpose(2, 0, 1)
            bands |= dict(zip(Path(name).stem.split("_"), values, strict=True))
    stack = np.stack([bands[name] for name in BANDS], axis=-1)
    write_cog(folder / "wisconsin.tif", WISCONSIN, stack, BANDS)
