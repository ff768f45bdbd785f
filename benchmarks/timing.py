"""What the benchmarks share: a clock, a table and simulated studies."""

import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

from analysis.cache import Cache
from analysis.examples.simulated import World, write_study

Result = TypeVar("Result")
PAPER = World(tiles=1_309_529, features=1024, classes=6, plots=10_015, species=4672)


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same work, and how the baseline was run."""

    baseline_s: float
    ecotone_s: float
    note: str = ""

    def row(self, work: str) -> str:
        ratio = self.baseline_s / self.ecotone_s
        times = f"{seconds(self.baseline_s)} | {seconds(self.ecotone_s)}"
        return f"| {work} | {times} | {ratio:,.{int(ratio < 10)}f}× | {self.note} |"


HEADER = "| Work | Baseline | Ecotone | Ratio | Baseline's method |\n|---|---|---|---|---|"


def seconds(value: float) -> str:
    return f"{value:,.0f} s" if value >= 100 else f"{value:.3g} s"


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Wall-clock seconds and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def simulated_study(world: World) -> Path:
    """The `[biomes]` part of a simulated study, kept beside the cache for later runs."""
    folder = Cache().folder / "benchmarks" / "-".join(map(str, astuple(world)))
    study = folder / "biomes.toml"
    if not study.exists():
        study.write_text(write_study(world, folder).read_text().partition("[biomass]")[0])
    return study
