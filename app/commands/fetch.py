"""`ecotone fetch`."""

from typing import Annotated

import typer

from app.commands.terminal import progress_bars

commands = typer.Typer()


@commands.command()
def fetch(
    examples: Annotated[
        list[str], typer.Argument(metavar="EXAMPLE...", help="brazil, us-birds, agbref or biomass.")
    ],
) -> None:
    """Download examples. An interrupted download keeps the files that are complete."""
    from analysis.cache import Cache
    from analysis.examples.catalogue import fetch_example, missing_bytes
    from analysis.examples.downloads import megabytes

    cache = Cache()
    sizes = {name: missing_bytes(name, cache) for name in examples}
    for name, size in sizes.items():
        typer.echo(f"{name}: {megabytes(size) if size else 'nothing'} to download.")
    with progress_bars():
        for name in sizes:
            fetch_example(name, cache)
    typer.echo(f"All files match their checksums. Open them with: ecotone serve {' '.join(sizes)}")
