"""One fetch from a publisher: checked and sized first, then carried out."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis import progress
from analysis.errors import InputError
from analysis.fetch.aef import AEF
from analysis.fetch.area import Area, read_area
from analysis.fetch.cci import CCI
from analysis.fetch.clay import CLAY
from analysis.fetch.ibge import IBGE
from analysis.fetch.points import Points, read_points, write_samples
from analysis.fetch.publisher import Publisher, Request
from analysis.fetch.tessera import TESSERA
from analysis.fetch.transfer import Job, remaining_bytes, run_jobs, size_text
from analysis.io.biomass.sample_tables import SamplesSource
from analysis.io.dropped import count_dropped, join_dropped
from analysis.io.tables import TableSource

PUBLISHERS = {publisher.name: publisher for publisher in (CLAY, AEF, TESSERA, CCI, IBGE)}


@dataclass(frozen=True)
class Order:
    """Jobs that are ready to run, and the rows `dropped` from the file of the area or the points.

    With `points`, they end in the file `table`.
    """

    publisher: Publisher
    request: Request
    jobs: list[Job]
    dropped: pd.DataFrame
    points: Points | None = None
    table: Path = Path()

    @property
    def size_bytes(self) -> int:
        """What is left to download."""
        return remaining_bytes(self.jobs, self.request.folder)

    def carry_out(self) -> tuple[str, str]:
        """Download, and return what arrived and the lines for a study in the folder."""
        folder, name = self.request.folder, self.publisher.name
        if not self.points:
            existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
            if (free := shutil.disk_usage(existing).free) < self.size_bytes:
                raise InputError(f"{folder} has only {size_text(free)} free.")
        with progress.step(f"Downloading {name}"):
            run_jobs(self.jobs, folder)
        if not self.points:
            files = f"{len(self.jobs):,} {'files are' if self.jobs[1:] else 'file is'}"
            return self._report(f"{files} in {folder}."), self.publisher.study_lines(self.request)

        _refuse_existing(self.table)
        found = write_samples(self.points, self.jobs, self.publisher.columns, self.table)
        if not found:
            raise InputError(f"{name} has no data at any point of {self.points.source.name}.")
        outcome = f"{self.table}: {found:,} of {len(self.points.frame):,} points have a vector."
        # How the file was read no longer matters; what its columns mean still does.
        spent = {*TableSource.model_fields, "features"}
        options = self.points.source.model_dump(exclude=spent, exclude_defaults=True)
        entries = "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}, "
            for key, value in ({"path": self.table.name} | options).items()
        )
        features = f'features = {{ {name} = "{self.publisher.pattern}" }}'
        lines = f"[biomass]\nsamples = {{ {entries}{features} }}"
        return self._report(outcome), lines

    def _report(self, outcome: str) -> str:
        left_out = [
            f"Left out of {source}: {count:,} ({reason})."
            for source, reason, count in count_dropped(self.dropped).to_numpy()
        ]
        return "\n".join([outcome, *left_out])


def plan_order(
    publisher: Publisher,
    root: str,
    folder: Path,
    area: SamplesSource | None,
    points: SamplesSource | None,
    years: Sequence[int],
    variant: str | None,
) -> Order:
    """Find what must be downloaded from `root`. Nothing is written."""
    name, variant = publisher.name, variant or publisher.variants[0]
    if variant not in publisher.variants:
        choices = ", ".join(publisher.variants) or "none"
        raise InputError(f"{name} has no variant {variant!r}; it has {choices}.")
    sampled, table, dropped = None, Path(), join_dropped([])
    areas: dict[int, Area] = {}
    if not publisher.years:
        if area or points or years:
            raise InputError(f"{name} is one file, and takes no area, points or year.")
    elif points and publisher.columns and not area and not years[1:]:
        files = points.files()
        table = folder / f"{'samples' if files[1:] else files[0].stem}-{name}.parquet"
        _refuse_existing(table)
        with progress.step("Reading the points"):
            sampled = read_points(points)
        areas, dropped = sampled.by_year(*years), sampled.dropped
    elif area and years and not points:
        with progress.step("Reading the area"):
            wanted, dropped = read_area(area)
        areas = dict.fromkeys(years, wanted)
    else:
        otherwise = ", or --points and at most one --year" * bool(publisher.columns)
        raise InputError(f"{name}: give --area and --year{otherwise}.")

    request = Request(root.rstrip("/"), folder, areas, bool(sampled), variant)
    with progress.step(f"Finding what {name} has"):
        jobs = publisher.plan(request)
    year_folders = {job.path.parent.name for job in jobs}
    lacking = [year for year in years if area and str(year) not in year_folders]
    if lacking or not jobs:
        raise InputError(
            f"{name} has nothing there for {', '.join(map(str, lacking or areas))}; "
            f"it covers land, in {publisher.years}."
        )
    return Order(publisher, request, jobs, dropped, sampled, table)


def _refuse_existing(table: Path) -> None:
    if table.exists() or table.is_symlink():
        raise InputError(f"{table} exists already: move it, or fetch elsewhere.")
