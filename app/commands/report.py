"""`ecotone report`."""

from pathlib import Path
from typing import Annotated

import typer

from app.commands.terminal import DeviceOption, StudyArgument, progress_bars

commands = typer.Typer()


@commands.command()
def report(
    study: StudyArgument,
    out: Annotated[Path, typer.Option("--out", "-o", help="The HTML file.")] = Path("report.html"),
    device: DeviceOption = "auto",
) -> None:
    """Write a study's findings as one HTML file that opens offline and prints to PDF."""
    from rich.filesize import decimal

    from analysis.cache import compute
    from analysis.errors import InputError
    from analysis.examples.catalogue import EXAMPLE_NAMES
    from analysis.pipeline import open_study
    from app.report.write import check_target, write_report

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report's name ends in .html; a browser prints it to PDF.")
    with progress_bars():
        pipeline = open_study(study, device=device)
        check_target(pipeline, out)  # before any long work
        compute(pipeline.stages())
        write_report(pipeline, out, study if study in EXAMPLE_NAMES else Path(study))
    print(f"Wrote {out} ({decimal(out.stat().st_size)}).")
