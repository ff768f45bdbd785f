"""Check and time `fcn_film` inference: `python -m benchmarks.inference [--device cuda]`.

The full-size network is trained briefly on a simulated landscape of AEF-like vectors. The baseline
is the authors' method: eager float32, channels first, 512-pixel windows cropped by 64 on each
side, one pass per member. The command fails if Ecotone's results stray from the baseline's.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
import torch
from rasterio.crs import CRS
from scipy.ndimage import gaussian_filter, uniform_filter

from analysis.biomass.features import Layer, Stack
from analysis.biomass.inference import BLOCK_PIXELS, MOST_MEAN_ERROR, MOST_RMS_ERROR, predict_map
from analysis.biomass.model import Description, Model
from analysis.biomass.predictor import Predictor
from analysis.device import choose_device, has_fast_bfloat16
from analysis.io.cog import write_cog
from analysis.io.products import AEF, decode_aef
from analysis.io.source import Source
from analysis.metrics import regression_scores
from analysis.spatial.tiles import Grid

BANDS = tuple(f"A{band:02}" for band in range(64))
WINDOW, CROP = 512, 64
KEPT = slice(CROP, WINDOW - CROP)


def landscape(size: int) -> tuple[np.ndarray, np.ndarray]:
    """(size, size, 64) int8 codes, and AGB of 0 to 500 Mg/ha that depends on the neighbours."""
    random = np.random.default_rng(0)
    fields = gaussian_filter(random.normal(size=(size, size, 8)), (6, 6, 0))
    fields /= fields.std()
    vectors = np.tanh(fields @ random.normal(0, 0.4, (8, 64))) + random.normal(0, 0.5, 64)
    vectors += random.normal(0, 0.15, vectors.shape)
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    codes = np.round(127.5 * np.sign(vectors) * np.sqrt(np.abs(vectors))).astype(np.int8)
    return codes, 500 / (1 + np.exp(1 - fields[..., 0] - uniform_filter(fields[..., 1], 9)))


def train_briefly(vectors: np.ndarray, agb: np.ndarray, device: torch.device) -> Model:
    """The published network after a hundred small batches from the first 64 rows."""
    description = Description(
        "fcn_film",
        Stack("aef", (Layer("aef", BANDS, AEF),)),
        mean=tuple(vectors.mean(axis=(0, 1)).tolist()),
        scale=tuple(vectors.std(axis=(0, 1)).tolist()),
        agb_mean=float(agb.mean()),
        agb_scale=float(agb.std()),
        members=3,
    )
    torch.manual_seed(0)
    network = description.new_network().to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, total_iters=100)
    target = (agb[:CROP, :, None] - description.agb_mean) / description.agb_scale
    pixels = np.concatenate([description.standardise(vectors[:CROP]), target], axis=-1)
    patches = torch.tensor(pixels, dtype=torch.float32).unfold(0, 9, 1).unfold(1, 9, 1)
    for _ in range(100):
        rows, columns = (torch.randint(side, (12,)) for side in patches.shape[:2])
        batch = patches[rows, columns].to(device, memory_format=torch.channels_last)
        output = network(batch[:, :-1], torch.arange(12, device=device) % 3)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(output, batch[:, -1]).backward()
        optimiser.step()
        schedule.step()
    return Model.from_network(description, network)


def timed(work: Callable[[], torch.Tensor], device: torch.device) -> tuple[float, np.ndarray]:
    """Seconds per call and the result. A GPU is warmed up, and its mean of ten calls is taken."""
    on_gpu = device.type == "cuda"
    for calls in (3, 10) if on_gpu else (1,):
        start = time.perf_counter()
        result = [work() for _ in range(calls)][-1]
        if on_gpu:
            torch.cuda.synchronize(device)
        seconds = (time.perf_counter() - start) / calls
    return seconds, result.cpu().numpy()


def write_raster(path: Path, codes: np.ndarray, rows: int, columns: int) -> None:
    """An AEF file of rows × columns repeats of one block."""
    size = BLOCK_PIXELS
    grid = Grid(
        CRS.from_epsg(32632).to_wkt(), (10, 0, 5e5, 0, -10, 5e6), rows * size, columns * size
    )
    parts = [
        (row * size, column * size, codes[:size, :size])
        for row, column in np.ndindex(rows, columns)
    ]
    write_cog(path, grid, parts, BANDS, dtype="int8", nodata=-128)


def baseline_files_s(path: Path, description: Description, device: torch.device) -> float:
    """What the baseline spends on reading one window, and on writing what it keeps of it."""
    start = time.perf_counter()
    with rasterio.open(path) as source:
        codes = source.read(window=((0, WINDOW), (0, WINDOW)))
        layout = source.profile | {"count": 2, "dtype": "float32", "nodata": np.nan}
    values = description.standardise(decode_aef(codes.transpose(1, 2, 0)))
    kept = torch.from_numpy(values).to(device).permute(2, 0, 1).contiguous()[:2, KEPT, KEPT]
    layout |= {"height": kept.shape[1], "width": kept.shape[2]}
    with rasterio.open(path.with_name("baseline.tif"), "w", **layout) as target:
        target.write(kept.cpu().numpy())
    return time.perf_counter() - start


def main(device_name: str = "cpu") -> None:
    """Print the table."""
    device = choose_device(device_name)
    on_gpu = device.type == "cuda"
    codes, agb = landscape(BLOCK_PIXELS + 32)
    model = train_briefly(decode_aef(codes), agb, device)
    description, members = model.description, model.description.members
    values = torch.from_numpy(description.standardise(decode_aef(codes))).to(device)

    # Every member's pass costs the same, so the baseline's first stands for all three.
    network = model.network().to(device)
    window = values[None, :WINDOW, :WINDOW].permute(0, 3, 1, 2).contiguous()
    first = torch.zeros(1, dtype=torch.long, device=device)
    pass_s, output = timed(lambda: network(window, first)[0, KEPT, KEPT], device)
    expected = np.maximum(output * description.agb_scale + description.agb_mean, 0)
    baseline = expected.size / pass_s
    memory = [("Baseline, float32", baseline, "")]

    results, faults = {}, []
    for dtype in [torch.float32, torch.bfloat16][: 1 + has_fast_bfloat16(device)]:
        name = str(dtype).removeprefix("torch.")
        for compiled in (False, True) if on_gpu and dtype == torch.bfloat16 else (False,):
            predictor = Predictor(model, device, dtype, compiled)
            seconds, result = timed(lambda: predictor.members(values), device)  # noqa: B023
            results[name] = result[:, KEPT, KEPT]
            if dtype == torch.float32:
                error = results[name][0] - expected
            else:
                error = results[name].mean(axis=0) - results["float32"].mean(axis=0)
            rms, mean = np.sqrt(np.mean(error**2)), error.mean()
            label = f"Ecotone, {name}" + (", compiled" if compiled else "")
            memory.append((label, members * BLOCK_PIXELS**2 / seconds, f"{rms:.3f}, {mean:+.3f}"))
            if not (rms <= MOST_RMS_ERROR and abs(mean) <= MOST_MEAN_ERROR):
                faults.append(label)

    with TemporaryDirectory() as scratch:
        path, blocks = Path(scratch, "aef.tif"), (8, 8) if on_gpu else (1, 2)
        write_raster(path, codes, *blocks)
        file_baseline = expected.size / (
            members * pass_s + baseline_files_s(path, description, device)
        )
        start = time.perf_counter()
        [made] = predict_map(model, {"aef": Source(path=(str(path),))}, Path(scratch), device_name)
        file_speed = np.prod(blocks) * BLOCK_PIXELS**2 / (time.perf_counter() - start)
        with rasterio.open(made) as dataset:
            chosen = dataset.tags()["precision"]

    where = (
        torch.cuda.get_device_name(device) if on_gpu else f"{torch.get_num_threads()} CPU threads"
    )
    r2 = regression_scores(agb[KEPT, KEPT].ravel(), results["float32"].mean(axis=0).ravel())["r2"]
    print(
        f"fcn_film with {members} members on {where}; R² {r2:.2f} on held-out simulated pixels.\n"
    )
    print("| | Pixels/s | Pixels/s per member | Speed-up | Error in Mg/ha: RMS, mean |")
    print("|---|--:|--:|--:|--:|")
    rows = [
        (f"{label}, in memory", speed / members, speed / baseline, error)
        for label, speed, error in memory
    ]
    rows += [("Baseline, float32, file to file", file_baseline, 1.0, "")]
    rows += [(f"Ecotone, {chosen}, file to file", file_speed, file_speed / file_baseline, "")]
    for label, speed, gain, error in rows:
        print(f"| {label} | {speed:,.0f} | {speed * members:,.0f} | {gain:.1f}× | {error} |")
    print(
        f"\nThe baseline is timed on one window and one member, and counted {members} times. "
        "Ecotone's float32 is compared with the baseline, and bfloat16 with that float32."
    )
    if faults:
        raise SystemExit(f"Not accurate enough: {'; '.join(faults)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    main(parser.parse_args().device)
