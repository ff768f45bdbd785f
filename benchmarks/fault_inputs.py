"""The commands that `benchmarks.faults` breaks, and their tiny simulated inputs."""

import os
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine

from analysis.biomass.features import Layer, Stack
from tests.biomass.model_builders import random_model
from tests.biomass.study_builders import landscape, utm_grid
from tests.fetch.host import Host
from tests.fetch.published import AefFile, aef_bucket, tiff

COMMANDS = {
    "run": "run study.toml --out {out} --device cpu",
    "train": "train study.toml --head fcn_film -o {out}/model.safetensors --device cpu",
    "predict": "predict model.safetensors wide.tif -o {out}/agb.tif --device cpu",
    "fetch": "fetch aef --area -50.005,-10.005,-49.995,-9.995 --year 2020 --to {out}",
    "fetch-points": "fetch aef --points points.csv --year 2020 --to {out}",
}
STUDY = """
[biomes]
embeddings = "tiles.csv"
map = "map.geojson"
plots = "plots.csv"
scoring = { folds = 2, c_grid = [1], blur_km = [50], blend_weights = [0.5] }

[biomass]
samples = "samples.csv"
layers = { noise = "noise.tif" }
heads = ["lp", "fcn_film"]
patch_pixels = 5
splits = { block_degrees = 0.004, folds = 3, test_folds = 1 }
fcn_film = { epochs = 3, width = 8, blocks = 1, mixed_precision = false }
scenes = [{ name = "All", layers = { noise = "noise.tif" } }]
"""


def write_inputs(folder: Path) -> None:
    """A study of biomes and biomass, a model, a raster of six blocks and some points."""
    folder.mkdir()
    random = np.random.default_rng(0)
    bands = shapely.box([0, 2], 0, [2, 4], 4)
    classes = gpd.GeoDataFrame({"biome": ["Dry", "Wet"]}, geometry=bands, crs=4326)
    classes.to_file(folder / "map.geojson")
    places = pd.DataFrame(np.mgrid[0.1:4:0.2, 0.1:4:0.2].reshape(2, -1).T, columns=["lon", "lat"])
    features = pd.DataFrame(random.normal(places[["lon"]], size=(len(places), 4)))
    features.add_prefix("emb_").join(places).to_csv(folder / "tiles.csv", index=False)
    presence = (features > 2).astype(int).add_prefix("Species ")
    presence.join(places).to_csv(folder / "plots.csv", index_label="plot_id")
    landscape(96, 300)[1][["lon", "lat", "agb"]].to_csv(folder / "samples.csv", index=False)
    (places[::7] / 400 + [-50.005, -10.005]).to_csv(folder / "points.csv", index=False)
    stack = Stack("noise", (Layer("noise", ("b0", "b1", "b2")),))
    random_model(stack=stack, blocks=1).save(folder / "model.safetensors")
    (folder / "study.toml").write_text(STUDY)
    write_editable(folder)


def write_editable(folder: Path, shift: float = 0) -> None:
    """Write the rasters. Where they exist, they keep their sizes and dates."""
    values = landscape(96)[0].transpose(2, 0, 1) + np.float32(shift)
    grid = utm_grid(96)
    for name, repeats in {"noise.tif": 1, "wide.tif": (6, 11)}.items():
        before = (path := folder / name).exists() and path.stat()
        path.write_bytes(tiff(np.tile(values, repeats), grid.crs, Affine(*grid.transform)))
        if before:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert path.stat().st_size == before.st_size


def publish(host: Host) -> None:
    """Give the stand-in for the publishers one AlphaEarth file."""
    host.files = aef_bucket([AefFile(-50, -10, "22S", 2020, seed=1)])
