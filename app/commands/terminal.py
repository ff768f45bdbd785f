"""What the sub-commands share: options, progress bars and plain output."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from analysis.progress import listening

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study's TOML file, or an example's name.")
]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work out on this Dask scheduler.")
]


@contextmanager
def progress_bars(transient: bool = False) -> Iterator[None]:
    """Show a bar on standard error for each step of the block; `transient` ones then go."""
    tasks: dict[str, TaskID] = {}
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=transient,
    )

    def show(title: str, fraction: float | None) -> None:
        if title not in tasks:
            bars.start()
            tasks[title] = bars.add_task(title, total=None)
        if fraction is not None:
            bars.update(tasks[title], total=1, completed=fraction)

    try:
        with listening(show):
            yield
    finally:
        if tasks:
            bars.stop()
