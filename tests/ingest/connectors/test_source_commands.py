import json
import re
import threading
from pathlib import Path

import httpx
import pytest
import typer
from typer.testing import CliRunner

from fixbase.api.cli import sources
from fixbase.ingest.connectors import Http
from fixbase.kb.exceptions import InputError, NotFoundError, SyncError
from tests.examples import fake_token
from tests.ingest.connectors.stand_ins import Response

PLUGIN = """
from fixbase.ingest.connectors import Checkpoint, Target
from fixbase.ingest.threads import Thread

OPTIONS = ("board",)

def check(target, options):
    return Target(target, "tickets")

def changes(run):
    number = run.source.cursor.get("next", 1)
    yield Thread(id=str(number), title=f"Ticket {number} on {'+'.join(run.values('board'))}")
    yield Checkpoint({"next": number + 1})
"""


@pytest.fixture
def fixbase(kb):
    app = typer.Typer()
    app.add_typer(sources.source_app, name="source")
    app.command()(sources.sync)
    return lambda *arguments: CliRunner().invoke(app, [*arguments, "--kb", str(kb.folder)])


def test_from_nothing_to_records_in_two_commands(fixbase, kb, site):
    site.add(3)
    fixbase("source", "add", "stackexchange", "garden", "--tag", "pump", "--base-url", site.url, "--every", "6h")
    assert "garden-pump: 3 added" in fixbase("sync").stdout
    listing = fixbase("source", "list").stdout
    assert all(text in listing for text in ("--tag pump", "every 6h", "3 added", " UTC"))
    assert fixbase("source", "remove", "garden-pump").exit_code == 0
    assert (kb.sources.all(), kb.stats().records) == ([], 3)
    assert isinstance(fixbase("sync", "garden-pump").exception, NotFoundError)


def test_one_failing_source_does_not_stop_the_next(fixbase, kb, forum, site):
    forum.on("", Response({}, 403))
    site.add()
    fixbase("source", "add", "discourse", forum.url)
    fixbase("source", "add", "stackexchange", "garden", "--base-url", site.url, "--collection", "ops")
    assert isinstance(fixbase("sync").exception, SyncError)
    failed, fine = json.loads(fixbase("source", "list", "--json").stdout)
    assert "--token-env" in failed["last_error"]
    assert (fine["threads"], kb.stats().collections) == (1, {"ops": 1})


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("wiki x", "confluence, discourse, folder, git, github"),
        ("folder no-such-folder", "no folder"),
        ("github pump", "OWNER/REPO"),
        ("github garden/..", "OWNER/REPO"),
        ("github garden/pump --category help", "no option --category"),
        ("github garden/pump --token-env ghp_pasted", "not the token"),
        ("github garden/pump --every soon", "such as 30m"),
        ("github garden/pump --every 5s", "once a minute"),
        ("discourse ftp://forum.example", "not a web address"),
        ("discourse https://maple:pass@forum.example", "Leave it out"),
        ("discourse https://forum.example/c/help/5", "https://forum.example, and pick"),
        ("stackexchange garden --team", "--token-env"),
    ],
)
def test_a_source_that_cannot_work_is_refused(fixbase, kb, arguments, remedy):
    error = fixbase("source", "add", *arguments.split()).exception
    assert isinstance(error, InputError)
    assert remedy in str(error)
    assert kb.sources.all() == []


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(module, code):
        (tmp_path / f"{module}.py").write_text(code)
        (metadata := tmp_path / f"{module}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[fixbase.connectors]\ntickets = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize("boards", [["OPS"], ["OPS", "DEV", "QA"]])
def test_a_plugin_with_untyped_options(fixbase, kb, install, boards):
    install("untyped_plugin", PLUGIN)
    refused = fixbase("source", "add", "tickets", "desk", "--option", f"board={fake_token()}").exception
    assert "--token-env" in str(refused) and kb.sources.all() == []
    fixbase("source", "add", "tickets", "desk", *(f"--option=board={board}" for board in boards))
    fixbase("sync")
    fixbase("sync")
    assert kb.get("tickets:2").title == f"Ticket 2 on {'+'.join(boards)}"


def test_the_manuals_plugin_gets_flags_and_help(fixbase, kb, install, forum):
    manual = (Path(__file__).parents[3] / "docs" / "sync.md").read_text()
    install("typed_plugin", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    shown = fixbase("source", "add", "tickets", "--help").stdout
    assert "Only this board." in shown and "--category" not in shown
    assert "--board: field required" in str(fixbase("source", "add", "tickets", forum.url).exception)
    fixbase("source", "add", "--board", "OPS", "tickets", forum.url, "--board", "DEV")
    forum.on("/tickets", Response([{"key": "7", "title": "The pump stops", "text": "", "changed": 5}]))
    fixbase("sync")
    assert (kb.get("tickets:7").title, forum.requests[0].query["board"]) == ("The pump stops", ["OPS", "DEV"])


def test_a_broken_plugin_leaves_the_other_kinds_working(fixbase, install, tmp_path):
    install("broken_plugin", "import no_such_module")
    assert "Reinstall" in str(fixbase("source", "add", "tickets", "desk").exception)
    assert fixbase("source", "add", "folder", str(tmp_path)).exit_code == 0


def test_the_http_kit_takes_a_transport_and_a_refreshing_credential():
    class Refreshing(httpx.Auth):
        requires_response_body = True

        def auth_flow(self, request):
            if (yield request).status_code == 401:
                request.headers["X-Key"] = "fresh"
                yield request

    mock = httpx.MockTransport(lambda request: httpx.Response(200 if "X-Key" in request.headers else 401, json=[1]))
    with Http("http://127.0.0.1", threading.Event(), auth=Refreshing(), transport=mock) as http:
        assert http.request("/tickets").data == [1]
