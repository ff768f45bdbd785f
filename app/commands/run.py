"""`ecotone run`."""

from pathlib import Path
from typing import Annotated

import typer

from app.commands.terminal import DeviceOption, SchedulerOption, StudyArgument, progress_bars

commands = typer.Typer()


@commands.command()
def run(
    study: StudyArgument,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for tables and maps.", show_default="results/STUDY"),
    ] = None,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
) -> None:
    """Compute a study without a browser, and write its tables and maps."""
    from analysis.cache import compute
    from analysis.cluster import on_cluster
    from analysis.export import write_results
    from analysis.io.dropped import count_dropped, join_dropped
    from analysis.pipeline import open_study
    from analysis.progress import step

    with progress_bars():
        pipeline = open_study(study, device=device)
        with on_cluster(scheduler, pipeline.cache.results):
            compute(pipeline.stages())
        out = out or Path("results", _short_name(study))
        with step("Writing the results"):
            written = write_results(pipeline, out)

    print(f"\n{pipeline.study.title}" + " (simulated data)" * pipeline.study.simulated)
    for section in pipeline.sections:
        for finding in section.findings():
            print(f"- {finding}")
    for name, table in (item for part in pipeline.sections for item in part.tables().items()):
        if name in ("auc_summary", "biomass_metrics", "validation_metrics"):
            digits = {"r": "{:.4f}".format, "r2": "{:.4f}".format}
            print("\n" + table.to_string(index=False, float_format="%.3f", formatters=digits))
    print()
    dropped = count_dropped(join_dropped(section.dropped() for section in pipeline.sections))
    for source, reason, count in dropped.itertuples(index=False):
        print(f"Left out {count:,} of {source}: {reason}.")
    computed = len(pipeline.cache.computed)
    print(f"Computed {computed} stages." if computed else "Computed nothing: all was cached.")
    print(f"Wrote {len(written)} files to {out}.")


def _short_name(study: str) -> str:
    """Most study files are called study.toml, so their folder tells them apart."""
    path = Path(study).resolve()
    return path.parent.name if path.stem == "study" else path.stem
