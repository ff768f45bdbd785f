"""Ten epochs of a decoder on stored features, against running the frozen encoder at each epoch.

    python -m benchmarks.encoders --device cuda

The samples are noise and the weights random, which takes the same time and needs no network.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from pyproj import CRS

from analysis.biomass import network_training
from analysis.biomass.encoders.stored import encode_samples
from analysis.biomass.encoders.table import L2A_BANDS
from analysis.biomass.experiments import fit_without
from analysis.biomass.settings import BiomassSettings
from analysis.biomass.stages import BiomassStages
from analysis.cache import Cache
from analysis.io.cog import write_cog
from analysis.spatial.grids import pixel_centres
from analysis.spatial.tiles import Grid
from benchmarks.timing import HEADER, Comparison

SIDE_PIXELS = 512
USUAL_ENCODERS = {
    "cpu": ["RemoteCLIP"],
    "cuda": ["timm/resnet18", "SSL4EO-MoCo", "RemoteCLIP", "GFM-Swin", "timm/vit_base_patch16_224"],
}
USUAL_SAMPLES = {"cpu": 170, "cuda": 4000}


def write_samples(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    transform = 10, 0, 500_000, 0, -10, 5_000_000
    grid = Grid(CRS.from_epsg(32633).to_wkt(), transform, SIDE_PIXELS, SIDE_PIXELS)
    image = random.uniform(0, 0.3, (SIDE_PIXELS, SIDE_PIXELS, 12)).astype(np.float32)
    write_cog(folder / "s2.tif", grid, image, L2A_BANDS)
    chosen = random.choice(SIDE_PIXELS**2, count, replace=False)
    lon, lat = (angles.ravel()[chosen] for angles in pixel_centres(grid, "EPSG:4326"))
    split = np.resize(["train"] * 8 + ["val", "test"], count)
    table = pd.DataFrame({"lon": lon, "lat": lat, "agb": random.uniform(0, 400, count)})
    table.assign(split=split).to_parquet(folder / f"{count}.parquet")


def train(folder: Path, count: int, name: str, device: str, **decoder: float) -> tuple[float, ...]:
    """The wall-clock and CPU seconds to encode and fit, the stored bytes and the last RMSE."""
    settings = {
        "samples": f"{count}.parquet",
        "layers": {"sentinel2": "s2.tif"},
        "heads": ["upernet"],
        "encoders": [{"name": name, "weights": "random"}],
        "protocols": ["given_split"],
        "upernet": {"patience": 1000} | decoder,
    }
    checked = BiomassSettings.model_validate(settings, context={"folder": folder})
    with TemporaryDirectory(dir=folder) as cache:
        stages = BiomassStages(checked, Cache(Path(cache)), device)
        by_function = {stage.function: stage for stage in stages.stages()}
        assert stages.blocks
        stages.blocks.result()
        wall, processor = time.perf_counter(), time.process_time()
        fit = by_function[fit_without].result()
        seconds = time.perf_counter() - wall, time.process_time() - processor
        stored = by_function[encode_samples].result().features.nbytes
    return *seconds, stored, fit.curve["validation_rmse"].iloc[-1]


def main(device: str, names: list[str], count: int, epochs: int) -> None:
    print(HEADER)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_samples(folder, count)
        write_samples(folder, 20)
        for name in names:
            train(folder, 20, name, device, epochs=1)  # imports, and starts the device
            # A study that fits in one load would keep its features in memory either way.
            with patch.object(network_training, "MOST_LOAD_ROWS", count // 2):
                stored = train(folder, count, name, device, epochs=epochs)
                plain = train(folder, count, name, device, epochs=epochs, disk_gb=0)
            stored_s, stored_cpu_s, size, rmse = stored
            note = (
                f"Encodes at each epoch; {plain[1] / stored_cpu_s:.1f}× in CPU time. Stored: "
                f"{size / count / 1e3:.0f} kB a sample. RMSE {plain[3]:.1f} against {rmse:.1f}"
            )
            work = f"{name}, {count:,} samples, {epochs} epochs"
            print(Comparison(plain[0], stored_s, note).row(work), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.encoders", description=__doc__)
    parser.add_argument("encoders", nargs="*", metavar="ENCODER")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--samples", type=int, help="at least 170")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    kind = options.device.partition(":")[0]
    names, count = options.encoders or USUAL_ENCODERS[kind], options.samples or USUAL_SAMPLES[kind]
    main(options.device, names, count, options.epochs)
