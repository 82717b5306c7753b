"""Starts the real server on a free loopback port."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from starlette.testclient import TestClient

from fixbase.api.http.settings import ServerSettings
from fixbase.api.server import create_app

STARTUP_SECONDS = 600  # a first start with the real model downloads and exports it


@dataclass
class Server:
    url: str
    client: httpx.Client
    process: subprocess.Popen
    log_path: Path

    def log(self):
        return self.log_path.read_text(errors="replace")


def client_for(kb, peer="127.0.0.1", **settings):
    """The real app in this process, which is quicker to start than a server."""
    app = create_app(kb, ServerSettings.load(**settings))
    return TestClient(app, base_url="http://localhost", client=(peer, 50000), follow_redirects=False)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(folder, *arguments, model=False, port=None, **settings):
    """Runs `fixbase serve --kb folder` until it is ready. `rate_limit=5` sets FIXBASE_RATE_LIMIT.

    It searches by words alone unless `model` is true.
    """
    port = port or free_port()
    environment = os.environ | ({} if model else {"FIXBASE_MODEL": "none"})
    environment |= {f"FIXBASE_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "fixbase.api.cli", "serve", "--kb", str(folder), "--port", str(port), *arguments]
    url = f"http://127.0.0.1:{port}"
    with tempfile.NamedTemporaryFile() as log, httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            server = Server(url, client, process, Path(log.name))
            _wait_until_ready(server)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def _wait_until_ready(server):
    deadline = time.monotonic() + STARTUP_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        try:
            if server.client.get("/readyz").status_code == 200:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.05)
    raise RuntimeError(f"The server did not become ready:\n{server.log()}")
