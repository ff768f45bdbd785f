"""`ecotone simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from app.commands.terminal import progress_bars

commands = typer.Typer()


@commands.command()
def simulate(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Each seed gives another island.")] = 0,
    tiles: Annotated[int, typer.Option(min=1000, max=10_000_000, help="Embedded tiles.")] = 60_000,
    features: Annotated[int, typer.Option(min=2, max=4096, help="Values per embedding.")] = 64,
    classes: Annotated[int, typer.Option(min=2, max=30, help="Biomes on the map.")] = 6,
    plots: Annotated[int, typer.Option(min=50, max=100_000, help="Species plots.")] = 1200,
    species: Annotated[int, typer.Option(min=2, max=10_000, help="Species in the plots.")] = 300,
    years: Annotated[bool, typer.Option(help="Embed five years, with a planted change.")] = False,
) -> None:
    """Write an invented island of any size, as ordinary input files and a study."""
    from analysis.examples.simulated import World, write_study

    with progress_bars():
        study = write_study(World(seed, tiles, features, classes, plots, species, years), folder)
    typer.echo(f"Wrote {study}")
