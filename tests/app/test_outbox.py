import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

from tornado.httpclient import AsyncHTTPClient
from tornado.httpserver import HTTPServer
from tornado.testing import bind_unused_port
from tornado.web import Application

from analysis.errors import InputError
from app.outbox import ROUTE, DownloadHandler, Offer


def get(token):
    async def ask():
        socket, port = bind_unused_port()
        server = HTTPServer(Application([(ROUTE, DownloadHandler)]))
        server.add_sockets([socket])
        address = f"http://127.0.0.1:{port}/download/{token}"
        answer = await AsyncHTTPClient().fetch(address, raise_error=False)
        server.stop()
        await server.close_all_connections()
        return answer

    with ThreadPoolExecutor(1, "loop") as apart:  # Playwright may hold this thread's loop
        return apart.submit(asyncio.run, ask()).result()


def test_a_file_past_the_websockets_limit_is_made_off_the_loop_and_then_deleted():
    content, made = bytes(range(256)) * 100_000, []

    def write(folder):
        made.extend([folder, threading.current_thread()])
        (folder / "Amazônia.tif").write_bytes(content)
        return folder / "Amazônia.tif"

    offer = Offer(write)
    answer = get(offer.token)
    assert answer.body == content
    assert answer.headers["Content-Disposition"].endswith("''Amaz%C3%B4nia.tif")
    assert not made[0].exists() and not made[1].name.startswith("loop")


def test_a_refusal_gives_its_reason_and_an_offer_ends_with_its_page():
    def write(folder):
        raise InputError("No tile is selected.")

    offer = Offer(write)
    answer, token = get(offer.token), offer.token
    assert (answer.code, answer.body) == (409, b"No tile is selected.")
    del offer
    gc.collect()
    assert get(token).code == 404
