"""`ecotone init` and `ecotone check`."""

from pathlib import Path
from typing import Annotated

import typer

from analysis.errors import InputError
from app.commands.terminal import StudyArgument, progress_bars

commands = typer.Typer()


@commands.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The folder that holds the files.")] = Path(),
    base: Annotated[
        str, typer.Option(metavar="EXAMPLE", help="Add the files to this example.")
    ] = "",
) -> None:
    """Work out what the files in a folder are, and write a study.toml for them."""
    from analysis.start.draft import already_there, draft_study
    from analysis.start.roles import ROLES
    from analysis.start.survey import survey
    from analysis.study import STUDY_FILE

    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    if (folder / STUDY_FILE).exists():
        raise already_there(folder)
    with progress_bars(transient=True):
        inputs = survey(folder.resolve())
    draft = draft_study(inputs, folder.resolve().name, base)
    for one in inputs:
        reason = next((reason for other, reason in draft.unused if other is one), None)
        title = ROLES[one.role].title if one.role else "Not placed"
        print(f"{title:<18} {one.name}" + (f": {reason}." if reason else ""))
    if not any(one.role for one in inputs):
        raise InputError(f"{folder}: nothing here is an input of a study, so none was written.")
    path = draft.save(folder)
    print("", *draft.lacking, f"Wrote {path}. Next: ecotone check {path}", sep="\n")


@commands.command()
def check(study: StudyArgument) -> None:
    """Report what a study reads, matches and drops, without fitting anything."""
    from rich.filesize import decimal

    from analysis.cache import Cache
    from analysis.examples.catalogue import load_study
    from analysis.start.check import Checker
    from analysis.start.readings import size_bytes

    with progress_bars(transient=True):
        loaded = load_study(study, Cache())
        report = Checker().check(loaded)

    print(loaded.title + " (simulated data)" * loaded.simulated)
    parts = {
        "Read": [
            f"{reading.title}, {source.name}: {reading.summary}"
            + (f", in a sample of its {decimal(size_bytes(source))}." if reading.is_sample else ".")
            for source, reading in report.readings
            if not reading.fault
        ],
        "Matched": report.matches,
        "Left out": report.left_out,
    }
    for heading, lines in parts.items():
        if lines:
            print(f"\n{heading}", *lines, sep="\n  ")
    if faults := [*report.faults, *report.doubts]:
        print(flush=True)
        raise InputError("\nError: ".join(faults))
    print("\nNo fault was found.")
