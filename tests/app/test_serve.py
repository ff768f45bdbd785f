import socket
import subprocess
import sys

from analysis.cache import compute
from analysis.pipeline import open_study
from app.views.pages import PAGES
from tests.browser.driver import free_port

# Run apart, to see what a fresh process imports. A page that is fetched and never connected to
# ends as a closed tab does.
VISITS = """
import asyncio, gc, os, re, sys
from tornado.httpclient import AsyncHTTPClient
from app import access
from app.server import create_server
from app.site import Site
from app.views import pending
from app.views.pages import PAGES, Page
from app.visitor import Visitor

CACHE = re.escape(os.environ["ECOTONE_CACHE"])
UNWANTED = re.compile(f"not been computed|log tells|read-only|{CACHE}")

def alive():
    gc.collect()
    kinds = map(type, gc.get_objects())
    return [kind.__name__ for kind in kinds if issubclass(kind, (Page, Visitor))]

def texts():
    models = (one for session in server.get_sessions() for one in session.document.models)
    return [text for one in models if isinstance(text := getattr(one, "text", None), str)]

async def visit(*pages):
    for page in pages:
        url = f"{address}&page={page}".replace("localhost", server.address)
        await AsyncHTTPClient().fetch(url, request_timeout=200)
    print(alive().count("Visitor"), "open", [text for text in texts() if UNWANTED.search(text)])
    for session in server.get_sessions():
        session.request_expiration()
    del session
    await server._tornado._cleanup_sessions()
    await asyncio.sleep(0.2)
    print(alive(), "closed")

pending.GLANCE_S = 200
server, address = create_server([sys.argv[1]], Site(int(sys.argv[2])))
server.start()
server.io_loop.run_sync(lambda: visit("biomes"))
print(server.address, sorted({"torch", "numba", "sklearn"} & set(sys.modules)))
access.users = set()  # read-only visitors see all that a run has computed, and no path
server.io_loop.run_sync(lambda: visit(*PAGES))
"""


def run(*arguments):
    return subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True)


def test_a_cached_map_needs_no_heavy_import_and_closed_visits_are_freed():
    compute(open_study("simulated").stages())
    result = run(VISITS, "simulated", str(free_port()))
    expected = ["1 open []", "[] closed", "127.0.0.1 []", f"{len(PAGES)} open []", "[] closed"]
    assert result.stdout.splitlines() == expected, result.stderr


def test_a_port_in_use_ends_in_one_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = run("from app.cli import main; main()", "serve", "--port", port, "--no-browser")
    assert result.returncode == 1
    assert result.stderr == f"Error: Port {port} is in use: choose another with --port.\n"
