import json

import pytest
import typer
from typer.testing import CliRunner

from fixbase.api.cli import sources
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
    yield Thread(id=str(number), title=f"Ticket {number} on {run.option('board')}")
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
        ("wiki x", "discourse, folder, github, stackexchange"),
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


def test_a_connector_from_another_package(fixbase, kb, tmp_path, monkeypatch):
    (tmp_path / "ticket_plugin.py").write_text(PLUGIN)
    (metadata := tmp_path / "ticket_plugin-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: ticket-plugin\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[fixbase.connectors]\ntickets = ticket_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    refused = fixbase("source", "add", "tickets", "desk", "--option", f"board={fake_token()}").exception
    assert "--token-env" in str(refused) and kb.sources.all() == []
    fixbase("source", "add", "tickets", "desk", "--option", "board=ops")
    fixbase("sync")
    fixbase("sync")
    assert kb.get("tickets:2").title == "Ticket 2 on ops"
