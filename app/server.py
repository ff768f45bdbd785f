"""The dashboard's web server. It listens to this computer only."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import panel as pn

from app import assets
from app.state import Library, Visitor
from app.views.shell import Shell

ADDRESS = "127.0.0.1"


def create_server(studies: Sequence[str], port: int) -> tuple[Any, str]:
    """A server that offers the examples and `studies`, not yet started, and its first address."""
    library = Library()
    keys = [library.add(study) for study in studies]
    pn.extension("tabulator")

    server = pn.serve(
        {"/": lambda: Shell(Visitor(library)).template()},
        address=ADDRESS,
        port=port,
        websocket_origin=[f"localhost:{port}", f"{ADDRESS}:{port}"],
        static_dirs={"assets": str(assets.FOLDER)},
        title="Ecotone",
        location=False,
        start=False,
        show=False,
        verbose=False,
    )
    query = f"?{urlencode({'study': keys[0]})}" if len(keys) == 1 else ""
    return server, f"http://localhost:{port}/{query}"
