"""Clients that connect and then keep the server waiting."""

import asyncio
import resource
import socket
import threading
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx
import pytest
import uvicorn

from fixbase.api.http import connections
from tests.durability.material import eventually
from tests.serving import serving

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def impatient():
    """A server that waits a second or less. It reads each body, and /slow takes longer than that to answer."""

    async def app(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        await asyncio.sleep(1.5 if scope["path"] == "/slow" else 0)
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": bytes(2**25 if scope["path"] == "/large" else 1)})

    options = {"http": connections.Connection, "lifespan": "off", "log_config": None, "timeout_keep_alive": 0}
    server = uvicorn.Server(uvicorn.Config(app, **options))
    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setattr(connections, "FIRST_REQUEST_SECONDS", 0.5)
        address, thread = listener.getsockname(), threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield address, server.server_state.connections
        server.should_exit = True
        thread.join()


def test_every_kind_of_silence_ends(impatient):
    address, still_open = impatient
    starts = [b"", HEAD, HEAD + b"Content-Length: 9\r\n\r\nhalf", b"GET /large HTTP/1.1\r\n\r\n"]
    with ExitStack() as stack:
        for start in starts:
            stack.enter_context(socket.create_connection(address)).sendall(start)
        eventually(lambda: still_open)
        eventually(lambda: not still_open, 30)


def test_a_head_that_trickles_in_earns_no_time(impatient):
    with socket.create_connection(impatient[0]) as client, pytest.raises(ConnectionError):
        client.sendall(HEAD)
        for _ in range(300):
            client.sendall(b"X-More: 1\r\n")
            time.sleep(0.1)


def test_a_client_that_waits_for_the_server_is_kept(impatient):
    assert httpx.get(f"http://127.0.0.1:{impatient[0][1]}/slow", trust_env=False, timeout=60).status_code == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process's files")
def test_more_silent_connections_than_descriptors_do_not_stop_healthz(kb):
    with serving(kb.folder) as server, ExitStack() as stack:
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (256, 256))
        for _ in range(400):
            with suppress(ConnectionError):
                stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.url).port)))
        for path in ("/healthz", "/v1/stats"):
            assert httpx.get(server.url + path, trust_env=False, timeout=15).status_code == 200
