"""`ecotone serve`."""

import errno
import gc
import os
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from analysis.errors import InputError
from app.site import LOOPBACK, Site, read_passwords

commands = typer.Typer()
HOSTING = "Hosting: each of these makes visitors read-only"


@commands.command()
def serve(
    studies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDY]...", help="Study files to offer beside the examples."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5006,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    address: Annotated[
        str, typer.Option(help="The address to listen on.", rich_help_panel=HOSTING)
    ] = LOOPBACK,
    public_url: Annotated[
        str,
        typer.Option(
            metavar="URL", help="What visitors type, as behind a proxy.", rich_help_panel=HOSTING
        ),
    ] = "",
    users: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="JSON names and passwords of those who may log in and change things.",
            rich_help_panel=HOSTING,
        ),
    ] = None,
) -> None:
    """Start the dashboard, by default for this computer only."""
    site = Site(port, address, public_url, read_passwords(users) if users else {})
    gc.disable()  # it would search the objects of the imports over and over, and free none
    from app.server import create_server
    from app.state import Job

    gc.freeze()
    gc.enable()

    try:
        server, url = create_server(studies or [], site)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use: choose another with --port.") from error
        raise InputError(f"Cannot serve on {address}:{port}: {error}.") from error
    server.start()
    typer.echo(f"Ecotone is at {url} (Ctrl+C stops it)")
    if site.is_hosted:
        typer.echo(f"Open to all, read-only: {', '.join(studies or ['the examples'])}")
    elif browser:
        server.io_loop.run_in_executor(None, webbrowser.open, url)
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
    if not Job.cancel_all(patience_s=3):
        os._exit(0)  # PyTorch aborts if Python shuts down under it; an unfinished stage is safe
