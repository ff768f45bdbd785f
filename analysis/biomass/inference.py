"""Mapping rasters of any size with a trained model, block by block."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import rasterio

from analysis import progress
from analysis.biomass.heads.table import HEADS
from analysis.biomass.map_inputs import MapInputs, open_inputs
from analysis.biomass.model import Model, load_model
from analysis.cache import Cache, Stage
from analysis.cluster import spread, task_slots
from analysis.errors import InputError
from analysis.files import replacing
from analysis.io.cog import write_cog
from analysis.io.source import Source
from analysis.spatial.grids import Block

if TYPE_CHECKING:
    from analysis.biomass.predictor import Predictor

Precision = Literal["auto", "float32", "bfloat16"]
Result = TypeVar("Result")

BLOCK_PIXELS = 512
BLOCKS_PER_TASK = 16
GDAL_CACHE_BYTES = 256 * 2**20
COMPILE_FROM_PIXELS = 2**28
# How far bfloat16 may stray from float32, in Mg/ha.
MOST_RMS_ERROR, MOST_MEAN_ERROR = 1.0, 0.2


def predict_to_file(
    model_path: Path,
    rasters: Source,
    out: Path,
    layers: Mapping[str, Source] | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    cache: Cache | None = None,
) -> list[Path]:
    """Map `rasters`, the model's first layer, into `out`, with any other `layers` that it reads.

    Returns the files written: `out`, or `out` numbered if the rasters lie in several CRSs.
    """
    sources, cache = checked_layers(model_path, rasters, layers, [out]), cache or Cache()
    maps = plan_map(cache, plan_model(cache, model_path), sources, device, precision).result()
    return save_maps(maps, out)


def checked_layers(
    model_path: Path, rasters: Source, layers: Mapping[str, Source] | None, outs: list[Path]
) -> dict[str, Source]:
    """All the model's layers by name, once they fit it and its maps can be written to `outs`."""
    description = load_model(model_path).description
    first, *others = (layer.name for layer in description.stack.layers)
    if unused := sorted(set(layers or {}) - set(others)):
        raise InputError(f"{model_path.name} reads no further layer named {', '.join(unused)}.")
    sources = {first: rasters, **(layers or {})}
    count = len(open_inputs(description, sources))  # refuse before the inputs are checksummed
    inputs = [model_path, *(path for source in sources.values() for path in source.content_files())]
    targets = [target for out in outs for target in _targets(out, count)]
    for target in targets:
        _check_target(target, inputs)
    if len({str(target.resolve()).casefold() for target in targets}) < len(targets):
        raise InputError(f"{outs[-1]} is named for two maps: give each a name of its own.")
    return sources


def save_maps(maps: list[Path], out: Path) -> list[Path]:
    """Copy finished maps out of the cache, to `out` or, if there are several, to `out` numbered."""
    targets = _targets(out, len(maps))
    for made, target in zip(maps, targets, strict=True):
        with replacing(target) as scratch:
            shutil.copyfile(made, scratch)
        # GDAL would show the old file's statistics and overviews with the new one.
        for ending in (".aux.xml", ".ovr"):
            target.with_name(target.name + ending).unlink(missing_ok=True)
    return targets


def _targets(out: Path, count: int) -> list[Path]:
    return [out.with_stem(f"{out.stem}-{n + 1}") for n in range(count)] if count > 1 else [out]


def _check_target(target: Path, inputs: list[Path]) -> None:
    if target.exists() and any(target.samefile(path) for path in inputs):
        raise InputError(f"{target} is one of the inputs: choose another name for the map.")
    if target.is_dir() or target.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{target}: the map is a GeoTIFF, so give it a name that ends in .tif.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(
            f"{target} cannot be written: {folder} is no folder that you may write in."
        )


def plan_model(cache: Cache, path: Path) -> Stage[Model]:
    """A model file as a stage, so that maps are keyed by its content."""
    return cache.stage("Reading the model", _read_model, source=Source(path=(str(path),)))


def _read_model(source: Source) -> Model:
    # As it was given, which the key covers: an encoder's weights are looked for beside it.
    return load_model(Path(source.path[0]))


def plan_map(
    cache: Cache,
    model: Stage[Model],
    layers: dict[str, Source],
    device: str = "auto",
    precision: Precision = "auto",
) -> Stage[list[Path]]:
    """`predict_map` as a cached stage, which resumes where it was interrupted."""
    arguments = {"model": model, "layers": layers, "device": device, "precision": precision}
    return cache.stage("Mapping biomass", predict_map, **arguments)


def predict_map(
    model: Model,
    layers: Mapping[str, Source],
    folder: Path,
    device: str = "auto",
    precision: Precision = "auto",
) -> list[Path]:
    """Write one COG per CRS into `folder`: AGB in Mg/ha and, for an ensemble, its s.d.

    Finished blocks wait in `folder` until the COG is whole, so a second call resumes the first.
    """
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES, GDAL_NUM_THREADS="ALL_CPUS"):
        maps = open_inputs(model.description, layers)
        paths = [folder / f"agb-{number + 1}.tif" for number in range(len(maps))]
        for index, (inputs, path) in enumerate(zip(maps, paths, strict=True)):
            if not path.exists():
                predictor = choose_predictor(model, inputs, device, precision)
                chosen = str(predictor.dtype).removeprefix("torch.")
                on_worker = partial(_map_share, model, layers, index, device, chosen)
                with progress.share(index / len(maps), 1 / len(maps)):
                    _map(inputs, predictor, on_worker, path)
            shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    return paths


def choose_predictor(
    model: Model, inputs: MapInputs, device: str, precision: Precision
) -> "Predictor":
    """`auto` takes bfloat16 where the hardware has it and a sample of this map stays accurate."""
    import torch

    from analysis.biomass.predictor import predictor_for
    from analysis.device import choose_device, has_fast_bfloat16

    if precision not in ("auto", "float32", "bfloat16"):
        raise InputError(f"Unknown precision {precision!r}: choose auto, float32 or bfloat16.")
    chosen, may_reduce = choose_device(device), HEADS[model.description.head].maps_in_bfloat16
    reduced = precision == "bfloat16"
    if precision == "auto" and may_reduce and has_fast_bfloat16(chosen) and inputs.sample:
        values, valid = inputs.read(inputs.sample)
        exact, fast = (
            predictor_for(model, chosen, dtype)(values)[valid, 0]
            for dtype in (torch.float32, torch.bfloat16)
        )
        rms, mean = np.sqrt(np.mean((fast - exact) ** 2)), np.mean(fast - exact)
        reduced = rms <= MOST_RMS_ERROR and abs(mean) <= MOST_MEAN_ERROR
    large = inputs.grid.height * inputs.grid.width >= COMPILE_FROM_PIXELS
    dtype = torch.bfloat16 if reduced and may_reduce else torch.float32
    return predictor_for(model, chosen, dtype, compiled=large and chosen.type == "cuda")


def _map(
    inputs: MapInputs,
    predictor: "Predictor",
    on_worker: Callable[[dict[Block, Path]], None],
    path: Path,
) -> None:
    blocks = inputs.main.blocks(BLOCK_PIXELS)
    files = {block: path.with_suffix("") / "{}-{}-{}-{}.npy".format(*block) for block in blocks}
    waiting = [(block, file) for block, file in files.items() if not _is_whole(file)]
    remaining = 0.97 * len(waiting) / max(1, len(blocks))
    with progress.share(0.97 - remaining, remaining):
        if slots := task_slots():
            size = max(1, min(BLOCKS_PER_TASK, len(waiting) // slots))
            shares = [dict(waiting[start : start + size]) for start in range(0, len(waiting), size)]
            for _ in zip(progress.track(shares), spread(on_worker, zip(shares)), strict=True):
                pass
        else:
            _map_blocks(inputs, predictor, dict(waiting))

    def parts() -> Iterator[tuple[int, int, np.ndarray]]:
        for done, block in enumerate(blocks):
            progress.report(0.97 + 0.02 * done / len(blocks))
            if (agb := np.load(files[block])).size:
                yield block[0], block[1], agb

    description = inputs.description
    bands = ["agb", "agb_sd"] if description.members > 1 else ["agb"]
    precision = str(predictor.dtype).removeprefix("torch.")
    tags = {"head": description.head, "input": description.stack.name, "precision": precision}
    write_cog(path, inputs.grid, parts(), bands, unit="Mg/ha", tags=tags)


def _map_share(
    model: Model,
    layers: Mapping[str, Source],
    index: int,
    device: str,
    precision: Any,
    files: dict[Block, Path],
) -> None:
    """A worker opens the rasters for itself, and uses the precision chosen for the whole map."""
    inputs = open_inputs(model.description, layers)[index]
    _map_blocks(inputs, choose_predictor(model, inputs, device, precision), files)


def _map_blocks(inputs: MapInputs, predictor: "Predictor", files: dict[Block, Path]) -> None:
    """Predict each block into its file, while the next is read and the last is written."""
    readers = min(8, os.cpu_count() or 1) if predictor.device.type == "cuda" else 1
    with ThreadPoolExecutor(readers) as reading, ThreadPoolExecutor(1) as writing:
        read = _ahead(reading, readers, lambda block: inputs.read(inputs.widen(block)[0]), files)
        written: Future[None] | None = None
        for block in progress.track(files):
            values, valid = next(read)
            core = inputs.widen(block)[1]
            agb = np.empty((0, 0, 0), np.float32)  # stands for a block without data
            if valid[core].any():
                agb = np.where(valid[core][..., None], predictor(values)[core], np.nan)
            if written:
                written.result()
            written = writing.submit(_save, files[block], agb)
        if written:
            written.result()


def _ahead(
    pool: ThreadPoolExecutor, depth: int, read: Callable[[Block], Result], blocks: Iterable[Block]
) -> Iterator[Result]:
    """`map`, with no more than `depth` results in the making."""
    pending: deque[Future[Result]] = deque()
    for block in blocks:
        pending.append(pool.submit(read, block))
        if len(pending) > depth:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _save(path: Path, values: np.ndarray) -> None:
    with replacing(path) as scratch:
        np.save(scratch, values)


def _is_whole(path: Path) -> bool:
    try:
        np.load(path)
    except (OSError, ValueError, EOFError):
        return False
    return True
