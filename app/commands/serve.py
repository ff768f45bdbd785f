"""`ecotone serve`."""

import typer

commands = typer.Typer()
