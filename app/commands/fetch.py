"""`ecotone fetch`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.errors import InputError
from app.commands.terminal import progress_bars

if TYPE_CHECKING:
    from analysis.io.biomass.sample_tables import SamplesSource

commands = typer.Typer()
ASK_ABOVE_BYTES = 10**9


@commands.command()
def fetch(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="Examples (brazil, us-birds, agbref, biomass), "
            "or one publisher (clay, aef, tessera, cci, ibge).",
        ),
    ],
    area: Annotated[
        str | None, typer.Option(help="WEST,SOUTH,EAST,NORTH in degrees, or a file of shapes.")
    ] = None,
    points: Annotated[
        str | None, typer.Option(help="A table, GEDI granules or AGBD files to sample vectors at.")
    ] = None,
    year: Annotated[
        list[int] | None, typer.Option(help="May be repeated. Points default to their own years.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(help="The study's folder; by default this one.")
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(help="aef: pixels of 10, 20, 40 … 5120 m. tessera: v1.1 or v1."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="How to read that file: crs=EPSG:31983."),
    ] = None,
    root: Annotated[
        str | None, typer.Option(help="The address of a mirror, to replace the publisher's.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before passing 1 GB.")] = False,
) -> None:
    """Download examples, or published inputs for a study. An interrupted download resumes."""
    from analysis.fetch.order import PUBLISHERS, plan_order
    from analysis.fetch.transfer import size_text

    name = names[0]
    if name not in PUBLISHERS or names[1:]:
        if {*names} & {*PUBLISHERS} or any([area, points, year, to, variant, setting, root]):
            raise InputError(f"Name one of {', '.join(PUBLISHERS)}, or examples without options.")
        _fetch_examples(names)
        return

    publisher = PUBLISHERS[name]
    root = root or os.environ.get(f"ECOTONE_{name.upper()}_ROOT") or publisher.root
    shapes, table = (_source(path, setting or []) if path else None for path in (area, points))
    with progress_bars():
        order = plan_order(publisher, root, to or Path.cwd(), shapes, table, year or [], variant)
    typer.echo(f"{name}: {size_text(order.size_bytes)} to download.")
    if order.size_bytes > ASK_ABOVE_BYTES and not yes:
        typer.confirm("Go on? (--yes skips this question)", abort=True)
    with progress_bars():
        report, lines = order.carry_out()
    typer.echo(f"{report}\n\nFor a study.toml in that folder:\n")
    typer.echo(f'credits = ["{publisher.credit}"]\n\n{lines}')


def _source(path: str, settings: list[str]) -> "SamplesSource":
    from pydantic import ValidationError

    from analysis.io.biomass.sample_tables import SamplesSource
    from analysis.study import explain

    options = dict(setting.partition("=")[::2] for setting in settings)
    try:
        return SamplesSource.model_validate(options | {"path": path})
    except ValidationError as error:
        raise InputError(f"--set {explain(error)}.") from error


def _fetch_examples(examples: list[str]) -> None:
    from analysis.cache import Cache
    from analysis.examples.catalogue import fetch_example, missing_bytes
    from analysis.fetch.transfer import size_text

    cache = Cache()
    sizes = {name: missing_bytes(name, cache) for name in examples}
    for name, size in sizes.items():
        typer.echo(f"{name}: {size_text(size)} to download.")
    with progress_bars():
        for name in sizes:
            fetch_example(name, cache)
    typer.echo(f"All files match their checksums. Open them with: ecotone serve {' '.join(sizes)}")
