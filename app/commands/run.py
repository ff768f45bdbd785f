"""`ecotone run`."""

import typer

commands = typer.Typer()
