"""`ecotone biomass`."""

import typer

commands = typer.Typer()
