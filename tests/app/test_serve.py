import socket
import subprocess
import sys

from analysis.pipeline import open_study
from tests.browser.driver import free_port

# Run apart, to see what a fresh process imports. A page that is fetched and never connected to
# ends as a closed tab does.
ONE_VISIT = """
import asyncio, gc, sys
from tornado.httpclient import AsyncHTTPClient
from app.server import create_server
from app.site import Site
from app.views import pending

def pages():
    gc.collect()
    return sum(type(one).__name__ in ("BiomesPage", "Visitor") for one in gc.get_objects())

async def visit():
    await AsyncHTTPClient().fetch(address.replace("localhost", server.address), request_timeout=200)
    print("open", pages())
    for session in server.get_sessions():
        session.request_expiration()
    del session
    await server._tornado._cleanup_sessions()
    await asyncio.sleep(0.2)
    print("closed", pages())

pending.GLANCE_S = 200
server, address = create_server([sys.argv[1]], Site(int(sys.argv[2])))
server.start()
server.io_loop.run_sync(visit)
print(server.address, sorted({"torch", "numba", "sklearn"} & set(sys.modules)))
"""


def run(*arguments):
    return subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True)


def test_a_cached_map_needs_no_heavy_import_and_a_closed_visitor_is_freed():
    for stage in open_study("simulated").biomes.stages():
        stage.result()
    result = run(ONE_VISIT, "simulated", str(free_port()))
    assert result.stdout.splitlines() == ["open 2", "closed 0", "127.0.0.1 []"], result.stderr


def test_a_port_in_use_ends_in_one_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = run("from app.cli import main; main()", "serve", "--port", port, "--no-browser")
    assert result.returncode == 1
    assert result.stderr == f"Error: Port {port} is in use: choose another with --port.\n"
