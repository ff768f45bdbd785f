"""The dashboard's web server."""

import ctypes
import logging
import platform
import secrets
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import urlencode

import panel as pn
from bokeh.events import DocumentReady
from panel.reactive import Syncable
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import PeriodicCallback
from tornado.routing import Matcher, Rule
from tornado.web import ErrorHandler, StaticFileHandler
from tornado.websocket import WebSocketClosedError

from analysis.examples.catalogue import EXAMPLE_NAMES
from app import access, assets, inbox, outbox
from app.site import Site
from app.state import Entry, Job, Library
from app.views.frame.shell import Shell
from app.views.pages import PAGES, pages_of
from app.visitor import Visitor

TRIM_EVERY_MS = 5000

# Panel answers a click that overtakes a widget's change without the document's lock, and Bokeh
# then refuses every change to a figure.
for handler in ("_event_coroutine", "_change_coroutine"):
    setattr(Syncable, handler, pn.io.with_lock(getattr(Syncable, handler)))


class FromElsewhere(Matcher):
    """Requests by which another site could act as the dashboard's own page.

    It can point a name of its own at this address, or link here with Bokeh's options for
    embedding, which choose the session and the host that scripts come from.
    """

    def __init__(self, site: Site) -> None:
        self._names = site.host_names

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        embeds = any(name.startswith("bokeh-") for name in request.arguments)
        return {} if embeds or request.host_name not in self._names else None


def create_server(studies: Sequence[str], site: Site) -> tuple[Any, str]:
    """A server that is not yet started, and its first address.

    Read-only visitors are offered `studies`, or else the examples. Others have both, and the
    stored studies too.
    """
    library = Library()
    keys = [library.add(study) for study in studies]
    public = [library.entries[key] for key in keys or EXAMPLE_NAMES]
    access.users = set(site.passwords) if site.is_hosted else None
    # Bokeh's browser side sends a whole button back with its first click, which does no harm.
    warnings.filterwarnings("ignore", "reference already known")
    for name in ("asyncio", "bokeh.server.views.ws"):
        logging.getLogger(name).addFilter(_is_news)
    pn.extension("tabulator")
    # Imported by a page, on a job's thread, Panel would use it while it was half done.
    import_module("holoviews.plotting.bokeh")
    if len(keys) == 1:
        Job.start(partial(_load_ahead, library.entries[keys[0]]))

    def visit() -> Any:
        _end_with_its_tab(pn.state.curdoc)
        may_change = access.may_change()
        offered = library if may_change else library.only(public)
        return Shell(Visitor(offered, may_change=may_change)).template()

    server = pn.serve(
        {"/": visit},
        address=site.address,
        port=site.port,
        prefix=site.prefix,
        websocket_origin=site.origins,
        unused_session_lifetime_milliseconds=120_000,  # for a slow browser to connect
        check_unused_sessions_milliseconds=2000,
        use_xheaders=bool(site.public_url),
        sign_sessions=True,
        secret_key=secrets.token_bytes(),
        extra_patterns=[
            (inbox.ROUTE, inbox.UploadHandler),
            (outbox.ROUTE, outbox.DownloadHandler),
            ("/assets/(.*)", StaticFileHandler, {"path": assets.FOLDER}),
        ],
        title="Ecotone",
        location=False,
        start=False,
        show=False,
        verbose=False,
        **_log_in_options(site),
    )
    refusal = Rule(FromElsewhere(site), ErrorHandler, {"status_code": 403})
    server._tornado.wildcard_router.rules.insert(0, refusal)
    if platform.libc_ver()[0] == "glibc":  # which keeps what closed tabs freed, until it is asked
        PeriodicCallback(partial(ctypes.CDLL(None).malloc_trim, 0), TRIM_EVERY_MS).start()
    query = f"?{urlencode({'study': keys[0]})}" if len(keys) == 1 else ""
    return server, site.url + query


def _end_with_its_tab(document: Any) -> None:
    """Free a closed tab's views at once, not minutes later."""
    document.config.reconnect_session = False  # it would work only in a visit's first minutes
    document.on_event(
        DocumentReady, lambda event: document.session_context.session.request_expiration()
    )


def _is_news(record: logging.LogRecord) -> bool:
    """A visitor who leaves while being answered is no fault."""
    cause = record.exc_info and record.exc_info[1]
    has_left = "connection was closed" in record.getMessage()
    return not (has_left or isinstance(cause, WebSocketClosedError))


def _log_in_options(site: Site) -> dict[str, Any]:
    if not site.passwords:
        return {}
    page = str(assets.FOLDER / "login.html")
    return {
        "basic_auth": site.passwords,
        "oauth_optional": True,  # despite its name, it lets in the guests of any provider
        "cookie_secret": pn.config.cookie_secret or secrets.token_urlsafe(),
        "cookie_path": f"{site.prefix}/",
        "root_path": f"{site.prefix}/",
        "login_template": page,
        "logout_template": page,
    }


def _load_ahead(entry: Entry) -> None:
    """Read what is cached of a study's first page while the browser starts."""
    pipeline = Job.start(entry.pipeline).outcome.result()
    for stage in PAGES[pages_of(entry.study)[0]].load().needs(pipeline):
        if stage.is_cached():
            Job.start(stage.result)
