"""The `ecotone` command."""

import os
import sys

import typer

from analysis.errors import InputError
from app.commands import biomass, cache, fetch, report, run, serve, simulate, start

cli = typer.Typer(
    help="Continuous biome maps and biomass maps from satellite embeddings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, run, report, start, biomass, fetch, simulate, cache):
    cli.add_typer(module.commands)


def main() -> None:
    """Run the command; what the user can mend ends in one sentence, not a traceback."""
    # PyTorch's idle threads otherwise spin, which is ten times slower beside a busy browser.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        cli(prog_name="ecotone")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
