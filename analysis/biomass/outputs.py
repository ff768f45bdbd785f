"""The biomass results as tidy tables and named files."""

import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import pandas as pd

from analysis.biomass.findings import benchmark_saturation
from analysis.biomass.results import Benchmark, Scene
from analysis.biomass.scores import METRICS
from analysis.biomass.trust.assessment import Trust
from analysis.biomass.trust.scenes import MapTrust, trust_summary
from analysis.files import replacing


def join_metrics(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables of scores. `credit` is empty but for predictions that were made elsewhere."""
    filled = [table for table in tables if len(table)] or [pd.DataFrame()]
    table = pd.concat(filled, ignore_index=True).reindex(columns=[*METRICS, "credit"])
    return table.astype({"credit": "str"}).fillna({"credit": ""})


def tidy_tables(
    metrics: pd.DataFrame,
    benchmarks: list[Benchmark],
    trusts: dict[str, Trust],
    scenes: list[tuple[Scene, dict[str, MapTrust]]],
) -> dict[str, pd.DataFrame]:
    """The tables that have any rows, by file stem. `trusts` are the models', by title."""
    parts = {"metrics": [metrics]}
    for name in ("predictions", "residuals", "curves"):
        parts[name] = [
            _labelled(getattr(one, name), features=one.features, head=one.head, credit=one.credit)
            for one in benchmarks
        ]
    parts["saturation"] = [
        _labelled(pd.DataFrame([found]), features=one.features, head=one.head, credit=one.credit)
        for one in benchmarks
        if (found := benchmark_saturation(one))
    ]
    parts["scenes"] = [_labelled(scene.scores(), scene=scene.name) for scene, _ in scenes]
    parts["trust"] = [_labelled(trust_summary(*one), scene=one[0].name) for one in scenes]
    parts["coverage"] = [
        _labelled(trust.calibration.coverage, scene="", map=title)
        for title, trust in trusts.items()
        if trust.calibration
    ] + [
        _labelled(trust.calibration.coverage, scene=scene.name, map=title)
        for scene, maps in scenes
        for title, trust in maps.items()
        if trust.calibration and title not in trusts
    ]
    filled = {name: [part for part in parts[name] if len(part)] for name in parts}
    return {
        f"biomass_{name}": pd.concat(tables, ignore_index=True)
        for name, tables in filled.items()
        if tables
    }


def _labelled(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]


def file_stem(names: Iterable[str]) -> str:
    """Any names as one that every file system takes."""
    return "_".join(re.sub(r"[^\w+]+", "-", name.lower())[:40] for name in names)


def copy_maps(maps: dict[tuple[str, ...], list[Path]], folder: Path) -> None:
    """Write each map under the `file_stem` of its names, numbered where they would clash."""
    taken: set[str] = set()
    for names, paths in maps.items():
        stem = file_stem(names)
        for path in paths:
            choices = (stem + f"_{number}" * (number > 1) for number in count(1))
            taken.add(name := next(choice for choice in choices if choice not in taken))
            with replacing(folder / f"{name}.tif") as scratch:
                shutil.copyfile(path, scratch)


def gather_maps(
    maps: list[list[Path]], years: list[int | None], folder: Path
) -> dict[int | None, list[Path]]:
    """Several stages' maps by year. They are copied, as a stage's files must be its own."""
    gathered: dict[int | None, list[Path]] = {}
    dated = [(year, path) for year, paths in zip(years, maps, strict=True) for path in paths]
    for number, (year, path) in enumerate(dated):
        gathered.setdefault(year, []).append(shutil.copyfile(path, folder / f"{number}.tif"))
    return gathered
