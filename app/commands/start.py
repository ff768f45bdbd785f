"""`ecotone init` and `ecotone check`."""

import typer

commands = typer.Typer()
