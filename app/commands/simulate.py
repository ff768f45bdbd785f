"""`ecotone simulate`."""

import typer

commands = typer.Typer()
