import threading

import psutil
import pytest

from fixbase.kb.exceptions import InputError
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search import processes
from tests.durability.material import eventually

PORT = "Error: listen EADDRINUSE: address already in use 127.0.0.1:8080"
DESCRIBED = "my backups fail because the volume has no room"


def searchers():
    return [child for child in psutil.Process().children() if "fixbase.kb.search.processes" in child.cmdline()]


@pytest.fixture(scope="module")
def server(known):
    with KnowledgeBase.open(known.folder) as kb:
        kb.follow(search_processes=1)
        eventually(lambda: kb.ready)
        kb._processes._running.append(None)  # as if another search were under way
        yield kb
    assert not searchers()


@pytest.mark.parametrize("text", [PORT, DESCRIBED, "bash: ./go.sh: Keine Berechtigung", ""])
@pytest.mark.parametrize("filters", [None, Filters(tags=["java"])])
def test_a_process_answers_as_the_library_does(known, server, monkeypatch, text, filters):
    monkeypatch.setattr(server, "_engine", None)  # so that only the process can answer
    assert server.search(text, filters=filters) == known.search(text, filters=filters)


def test_a_lone_search_stays_in_the_server_unless_it_is_long(server, monkeypatch):
    monkeypatch.setattr(server._processes, "_running", [])
    with monkeypatch.context() as patch:
        patch.setattr(server._processes, "_idle", None)
        assert server.search(PORT).results[0].id == "t:port"
    monkeypatch.setattr(server, "_engine", None)
    assert server.search("compiling a file\n" * 10_000 + PORT).results[0].id == "t:port"


def test_a_long_paste_waits_for_a_busy_process(server, monkeypatch):
    monkeypatch.setattr(processes, "_LONG_PASTE_WAITS_SECONDS", 60)
    monkeypatch.setattr(server, "_engine", None)
    idle = server._processes._idle
    threading.Timer(0.3, idle.put, [idle.get()]).start()
    assert server.search("compiling a file\n" * 10_000 + PORT).results[0].id == "t:port"


def test_a_refusal_keeps_its_message(server):
    with pytest.raises(InputError, match="Line 9 of the paste holds no text"):
        server.search(PORT, line=9)


def test_a_killed_process_costs_no_search_and_is_replaced(server):
    [killed] = searchers()
    killed.kill()
    assert server.search(PORT).results[0].id == "t:port"
    eventually(lambda: [child for child in searchers() if child != killed])


def test_a_fault_in_a_process_is_logged_without_the_paste(server, caplog):
    eventually(lambda: server._processes._idle.qsize())
    with pytest.raises(AttributeError):  # the server's own try fails in the same way
        server.search(PORT, filters=Filters(tags=[7]))
    assert "A search process failed with AttributeError at " in caplog.text
    assert "EADDRINUSE" not in caplog.text
