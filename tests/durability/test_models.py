"""Changing the model, and living without a network."""

import os
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from bench.kill_points import SMALL_MODEL, error_of, thread_of, write_threads
from fixbase.kb.embedding.model_cache import find_model
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL, Settings
from tests.durability.material import COMMAND, eventually, fixbase, opened, put
from tests.serving import free_port, serving

# Python runs this at the start of each process. It sees what ignores a proxy too, and lets nothing but loopback out.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.environ["SEEN"], "a") as seen:
            print(event, arguments, file=seen)
        if "127.0.0.1" not in str(arguments[1] if event in ("socket.connect", "socket.sendto") else arguments[0]):
            raise OSError("there is no network in this test")

sys.addaudithook(watch)
"""


def run(environment, *arguments):
    return subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True, timeout=300)


def network_at(port, **settings):
    """An environment in which the hub, and every proxy, is that loopback port."""
    address = f"http://127.0.0.1:{port}"
    kept = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    proxies = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy", "HF_ENDPOINT"], address)
    return kept | proxies | {name: str(value) for name, value in settings.items()}


@pytest.fixture
def file(tmp_path):
    return write_threads(tmp_path / "in.jsonl", [thread_of(0), thread_of(1)])


@pytest.fixture
def listener():
    """Notes each connection and drops it."""
    with socketserver.TCPServer(("127.0.0.1", 0), lambda _, peer, server: server.seen.append(peer)) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_change_of_model_leaves_no_gap_in_service(tmp_path):
    with opened(tmp_path, None) as server, opened(tmp_path, None) as other:
        put(server, *range(20))
        server.embed()
        server.follow()
        eventually(lambda: server.ready)
        notices = []

        def search():
            reply = server.search(error_of(7))
            assert reply.results[0].id == "plant:7"
            assert not (reply.notice or "").startswith("Searched by words alone")
            notices.append(reply.notice)
            return reply.notice

        search()
        former = server._indexer.embedder.model()
        with ThreadPoolExecutor() as pool:
            change = pool.submit(other.reindex, SMALL_MODEL)
            eventually(lambda: search() != notices[0] and change.done(), seconds=900)
        change.result()
        put(other, 20)
        eventually(lambda: server.stats().embedded == 21)
        assert (former.export.name, server.stats().model, server.check()) == (DEFAULT_MODEL, SMALL_MODEL, [])
        assert not server._indexer.embedder.is_behind(former)


def test_nothing_touches_the_network_once_the_model_is_cached(listener, file, tmp_path):
    find_model(DEFAULT_MODEL, None, Settings.load(), Progress())
    seen, folder = tmp_path / "seen", tmp_path / "kb"
    seen.touch()
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    environment = network_at(listener.server_address[1], FIXBASE_KB=folder, PYTHONPATH=tmp_path, SEEN=seen)
    assert run(environment, "ingest", file).stdout.endswith("2 embedded.\n")
    assert "plant:1" in run(environment, "search", error_of(1), "--json").stdout
    assert [run(environment, *it).returncode for it in (["doctor"], ["model", "save", tmp_path / "saved"])] == [0, 0]
    with patch.dict(os.environ, environment, clear=True), serving(folder, model=True) as server:
        assert server.client.post("/v1/records", json=thread_of(2)).is_success
        eventually(lambda: server.client.get("/v1/stats").json()["embedded"] == 3)
        assert "plant mend 2" in server.client.get("/", params={"q": error_of(2)}).text
    assert (listener.seen, seen.read_text()) == ([], "")

    uncached = {"HF_HOME": str(tmp_path / "hub"), "FIXBASE_CACHE": str(tmp_path / "cache")}
    run(environment | uncached, "reindex")
    assert listener.seen and seen.read_text(), "a download would have been noticed"


def test_without_a_network_it_goes_by_words_until_it_is_given_a_saved_model(file, tmp_path):
    offline = network_at(
        free_port(), HF_HOME=tmp_path / "hub", FIXBASE_CACHE=tmp_path / "cache", FIXBASE_KB=tmp_path / "kb"
    )
    ingested = run(offline, "ingest", file)
    assert (ingested.returncode, ingested.stdout.endswith("; 0 embedded.\n")) == (0, True)
    assert "cannot be downloaded" in ingested.stderr and "fixbase model save" in ingested.stderr
    found = run(offline, "search", error_of(1), "--json").stdout
    assert "plant:1" in found and "words alone" in found

    assert fixbase("model", "save", tmp_path / "saved", "--model", SMALL_MODEL, "--kb", tmp_path / "online").status == 0
    again = run(offline | {"FIXBASE_MODEL": str(tmp_path / "saved")}, "ingest", file)
    assert again.stdout.endswith("2 unchanged, 0 skipped; 2 embedded.\n"), again.stderr
    assert not (tmp_path / "cache").exists()
