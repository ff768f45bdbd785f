"""`ecotone cache`."""

from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete the results. Studies and models stay.")
    ] = False,
) -> None:
    """Show where computed results are kept and how much space they take."""
    from rich.filesize import decimal

    from analysis.cache import Cache

    store = Cache()
    size = decimal(store.size_bytes())
    if clear:
        store.clear()
    print(f"{'Cleared ' * clear}{size} of results in {store.results}")
