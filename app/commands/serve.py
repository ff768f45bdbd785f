"""`ecotone serve`."""

import errno
import gc
import os
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from analysis.errors import InputError

commands = typer.Typer()


@commands.command()
def serve(
    studies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDY]...", help="Study files to offer beside the examples."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on localhost.")] = 5006,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Start the dashboard, for this computer only."""
    gc.disable()  # it would search the objects of the imports over and over, and free none
    from app.server import create_server
    from app.state import Job

    gc.freeze()
    gc.enable()

    try:
        server, address = create_server(studies or [], port)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(f"Port {port} is in use: choose another with --port.") from error
    server.start()
    typer.echo(f"Ecotone is at {address} (Ctrl+C stops it)")
    if browser:
        server.io_loop.run_in_executor(None, webbrowser.open, address)
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
    if not Job.cancel_all(patience_s=3):
        os._exit(0)  # PyTorch aborts if Python shuts down under it; an unfinished stage is safe
