"""Whole studies: a cold run, then each of its parts beside its baseline."""

import resource
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from analysis.biomes.representations import standardised
from analysis.cache import Cache
from analysis.examples.simulated import World
from analysis.export import write_results
from analysis.pipeline import open_study
from benchmarks.timing import HEADER, PAPER, Comparison, seconds, simulated_study, timed

OTHER_SHAPES = [
    World(seed=1, tiles=200_000, features=36, classes=2, plots=500, species=300),
    World(seed=2, tiles=200_000, features=64, classes=30, plots=100_000, species=1000),
    World(seed=3, tiles=100_000, features=768, classes=6, plots=3000, species=2000),
]
SCALES = [World(tiles=tiles, features=64) for tiles in (1_309_529, 13_095_290)]
K_DIMENSIONAL = 3  # map label, predicted label and continuous; the baseline runs no controls


def paper(device: str) -> None:
    """The biome paper's size, from Parquet files to tables."""
    from benchmarks.probe import time_saga

    study = simulated_study(PAPER)
    total_s = _print_cold_run(study, device)
    print(HEADER)
    probe, few, many, geometry = _print_parts("Paper size", study, device)
    stages = open_study(study).biomes
    saga_s, note = time_saga(stages.embeddings.result().features, stages.labels.result())
    print(replace(probe, baseline_s=saga_s, note=note).row("Paper size: probe, the paper's solver"))
    per_fold_s = K_DIMENSIONAL * few.baseline_s + many.baseline_s
    baseline_s = probe.baseline_s + geometry.baseline_s + 10 * per_fold_s
    print(Comparison(baseline_s, total_s, "the sum, with ten folds").row("Paper size: whole study"))


def real(device: str) -> None:
    """The real examples."""
    print(HEADER)
    for name in ("brazil", "us-birds"):
        _print_parts(f"`{name}`", name, device)


def shapes(device: str) -> None:
    """Simulated studies of other shapes."""
    print(HEADER)
    for world in OTHER_SHAPES:
        _print_parts(f"{world.classes} classes", simulated_study(world), device)


def scale(device: str) -> None:
    """Cold runs at the paper's number of tiles and at ten times that."""
    for world in SCALES:
        _print_cold_run(simulated_study(world), device)


def _print_parts(title: str, study: str | Path, device: str) -> list[Comparison]:
    from benchmarks.geometry import compare_geometry
    from benchmarks.probe import compare_probe
    from benchmarks.species import compare_species

    stages = open_study(study, device=device).biomes
    embeddings, labels = stages.embeddings.result(), stages.labels.result()
    plots, folds = stages.matched_plots.result(), stages.folds.result()
    held_out = folds == 1 + np.bincount(folds)[1:].argsort()[folds.max() // 2]  # the median fold
    compared = []

    def show(work: str, comparison: Comparison) -> None:
        compared.append(comparison)
        print(comparison.row(f"{title}: {work}"), flush=True)

    size = f"{np.sum(labels >= 0):,} × {embeddings.features.shape[1]:,}"
    show(f"probe, {size}", compare_probe(embeddings.features, labels, device))
    for features in (plots.probabilities.astype(float), standardised(plots.embedding, ~held_out)):
        size = f"{len(plots.species):,} species, {len(features):,} × {features.shape[1]:,}"
        show(size, compare_species(features, plots.presence, held_out, device))
    classes = stages.class_map.result().classes
    show("geometry", compare_geometry(embeddings.tiles, classes, plots.table))
    return compared


def _print_cold_run(study: Path, device: str) -> float:
    for stage in open_study(study).stages():
        shutil.rmtree(stage.folder, ignore_errors=True)
    shutil.rmtree(Cache().results / "checksums", ignore_errors=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:  # for its own peak memory
        total_s, rows = timed(process.submit(_run, study, device).result)
    print(f"{study.parent.name}\n\n| Step | Time | Peak memory so far |\n|---|---|---|")
    print(*rows, f"| All | {seconds(total_s)} | |\n", sep="\n", flush=True)
    return total_s


def _run(study: Path, device: str) -> list[str]:
    spent_s: Counter[str] = Counter()
    peak_gb = {}
    with TemporaryDirectory() as out:
        pipeline = open_study(study, device=device)
        steps = [(stage.title.partition(",")[0], stage.result) for stage in pipeline.stages()]
        for title, work in [*steps, ("Writing", lambda: write_results(pipeline, Path(out)))]:
            start = time.perf_counter()
            work()
            spent_s[title] += time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            peak_gb[title] = peak / 1e9 * (1 if sys.platform == "darwin" else 1024)
    return [f"| {step} | {seconds(spent_s[step])} | {peak_gb[step]:.1f} GB |" for step in spent_s]
