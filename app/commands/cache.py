"""`ecotone cache`."""

import typer

commands = typer.Typer()
