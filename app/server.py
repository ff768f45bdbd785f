"""The dashboard's web server. It listens to this computer only."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

import panel as pn

from app import assets
from app.inbox import ROUTE, UploadHandler
from app.state import Entry, Job, Library
from app.views.pages import PAGES, pages_of
from app.views.shell import Shell
from app.visitor import Visitor

ADDRESS = "127.0.0.1"


def create_server(studies: Sequence[str], port: int) -> tuple[Any, str]:
    """A server that offers the examples and `studies`, not yet started, and its first address."""
    library = Library()
    keys = [library.add(study) for study in studies]
    # Bokeh's browser side sends a whole button back with its first click, which does no harm.
    warnings.filterwarnings("ignore", "reference already known")
    pn.extension("tabulator")
    if len(keys) == 1:
        Job.start(partial(_load_ahead, library.entries[keys[0]]))

    server = pn.serve(
        {"/": lambda: Shell(Visitor(library)).template()},
        address=ADDRESS,
        port=port,
        websocket_origin=[f"localhost:{port}", f"{ADDRESS}:{port}"],
        static_dirs={"assets": str(assets.FOLDER)},
        extra_patterns=[(ROUTE, UploadHandler)],
        title="Ecotone",
        location=False,
        start=False,
        show=False,
        verbose=False,
    )
    query = f"?{urlencode({'study': keys[0]})}" if len(keys) == 1 else ""
    return server, f"http://localhost:{port}/{query}"


def _load_ahead(entry: Entry) -> None:
    """Read what is cached of a study's first page while the browser starts."""
    pipeline = Job.start(entry.pipeline).outcome.result()
    for stage in PAGES[pages_of(entry.study)[0]].load().needs(pipeline):
        if stage.is_cached():
            Job.start(stage.result)
