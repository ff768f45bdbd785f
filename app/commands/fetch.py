"""`ecotone fetch`."""

import typer

commands = typer.Typer()
