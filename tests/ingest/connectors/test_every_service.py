"""What holds for every service."""

import gzip
import logging
import signal
import subprocess
import sys
import threading
from email.utils import formatdate
from time import time

import pytest

from fixbase.ingest.connectors import http
from fixbase.ingest.sync import remove_source, run_due_syncs, sync_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import SyncError
from tests.ingest.connectors.stand_ins import Discourse, Response

SYNC = """
import sys
from fixbase.ingest.sync import sync_source
from fixbase.kb.knowledge_base import KnowledgeBase

sync_source(KnowledgeBase.open(sys.argv[1]), "it")
"""
DETAIL = "/t/|/answers$|/comments$"
HTML = {"Content-Type": "text/html"}


def test_a_second_sync_fetches_only_what_changed(synced, service):
    service.add(12)
    synced.add(service)
    assert synced.sync().report.added == 12
    assert synced.kb.search("ValveError: E0007 jammed").results[0].id == f"{service.site}:7"
    assert synced.sync().report.read == 0

    service.reply(3)
    service.add()
    report = synced.sync().report
    assert (report.added, report.updated, report.unchanged) == (1, 1, 0)
    assert len(synced.kb.get(f"{service.site}:3").solutions) == 2
    assert synced.sync(full=True).report.unchanged == 13


def test_passing_faults_are_retried(synced, service):
    service.add(7)
    faults = [
        Response(b"Slow down", 429, {"Retry-After": 7}),
        Response(b"<html>Bad gateway</html>", 502, HTML),
        Response({"padding": "x" * 500}, cut=True),
        Response(b"<html>Back soon</html>", 200, HTML),
    ]
    for fault in faults:
        service.on(service.listing, fault)
    service.on(service.listing, service.empty_page, after=1)
    service.on(DETAIL, Response(b'{"cut": [', 200))
    synced.add(service)
    synced.sync()
    assert synced.matches(service)
    assert synced.waits.seconds[:4] == [7, 2, 4, 8]


def test_a_lasting_fault_is_explained_and_the_next_sync_resumes(synced, service):
    service.add(12)
    service.on(DETAIL, Response(b"", 500), after=2, times=http.ATTEMPTS)
    synced.add(service)
    failed = synced.sync("failed")
    source = synced.kb.sources.get("it")
    assert ("HTTP 500" in source.last_error, source.last_success) == (True, None)
    assert 0 < failed.report.added < 12

    report = synced.sync().report
    assert (report.added, report.unchanged) == (12 - failed.report.added, 0)
    assert synced.kb.sources.get("it").last_error is None


def test_changes_during_a_sync_skip_nothing(synced, service):
    service.add(17)
    service.on(service.listing, lambda: (service.reply(2), service.reply(9)), after=1)
    service.on(DETAIL, lambda: service.reply(1), after=2)
    synced.add(service)
    synced.sync()
    assert synced.threads().keys() == service.topics.keys()
    synced.sync()
    assert synced.matches(service)


def test_more_changes_in_one_second_than_a_page_holds(synced, service):
    service.add(12, step=0)
    synced.add(service)
    synced.sync()
    service.add(step=0)
    assert synced.sync().report.read == 1
    assert synced.matches(service)


def test_any_of_several_tags(synced, service):
    for tags in (("pump",), ("hose", "tap"), ("tap",)):
        service.add(tags=tags)
    synced.add(service, tag=["pump", "hose"])
    synced.sync()
    assert synced.threads().keys() == {1, 2}


def test_finding_nothing_says_why(synced, service):
    service.add()
    synced.add(service, tag=["pmup"])
    assert "matches --tag pmup" in synced.sync("failed").message


def test_a_token_is_not_stored_logged_or_sent_elsewhere(synced, service, token, caplog):
    caplog.set_level(logging.DEBUG)
    service.add()
    synced.add(service, token_env="GARDEN_TOKEN")
    with Discourse() as elsewhere:
        service.on("", Response(b"", 302, {"Location": f"{elsewhere.url}/latest.json?key={token}"}))
        assert "another host" in synced.sync("failed").message
        assert not elsewhere.requests
    service.on("", Response({"message": f"{token} is not valid"}, 401))
    assert "[token] is not valid" in synced.sync("failed").message
    synced.sync()
    assert token in f"{service.requests[-1].headers}{service.requests[-1].query}"
    assert service.requests[-1].headers["User-Agent"].startswith("fixbase/")
    assert token not in caplog.text
    assert not any(token.encode() in path.read_bytes() for path in synced.kb.folder.rglob("*") if path.is_file())


def test_usual_tokens_go_to_the_public_services_only(synced, service, token, monkeypatch):
    for variable in ("GITHUB_TOKEN", "FIXBASE_GITHUB_TOKEN", "FIXBASE_STACKEXCHANGE_KEY"):
        monkeypatch.setenv(variable, token)
    service.add()
    synced.add(service)
    synced.sync()
    assert not any(token in f"{request.headers}{request.query}" for request in service.requests)


def test_a_killed_sync_resumes(synced, service):
    service.add(40)
    service.page_size = 30
    synced.add(service)
    command = [sys.executable, "-c", SYNC, synced.kb.folder]
    late = "/answers$" if service.kind == "stackexchange" else r"/33(\.json|/comments)$"
    service.on(late, lambda: (process.kill(), process.wait()), after=service.kind == "stackexchange")
    with subprocess.Popen(command) as process:
        assert process.wait(60) == -signal.SIGKILL
    kept = len(synced.threads())
    assert 0 < kept < 40

    report = synced.sync().report
    assert (report.added, report.unchanged) == (40 - kept, 0)
    assert synced.matches(service)
    assert synced.kb.check() == []


def test_a_persons_edits_survive(synced, forum):
    forum.add(2)
    synced.add(forum)
    synced.sync()
    synced.kb.curation.edit("127.0.0.1:1", RecordEdit(title="Our own title"), actor="maple")
    forum.reply(1)
    synced.sync()
    record = synced.kb.get("127.0.0.1:1")
    assert (record.title, len(record.solutions)) == ("Our own title", 2)
    assert remove_source(synced.kb, "it", with_records=True) == 1
    assert synced.threads().keys() == {1}


def test_retry_after_as_a_date_and_too_far_off(synced, forum):
    forum.add()
    synced.add(forum)
    forum.on("", Response(b"", 503, {"Retry-After": formatdate(time() + 100, usegmt=True)}))
    forum.on("", Response(b"", 429, {"Retry-After": 86400}))
    assert "no more requests until" in synced.sync("paused").message
    assert synced.waits.seconds == [pytest.approx(100, abs=30)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_huge_reply_is_refused(synced, forum, pack):
    synced.add(forum)
    forum.on("", Response(pack(b" " * (http.MAX_REPLY_BYTES + 1))))
    assert "over the limit" in synced.sync("failed").message


def test_a_redirect_within_the_host_is_followed_but_not_for_ever(synced, forum):
    forum.add()
    synced.add(forum)
    forum.on("/latest", Response(b"", 301, {"Location": "/latest"}), times=http.MAX_REDIRECTS + 2)
    assert "redirects without end" in synced.sync("failed").message
    assert synced.sync().report.added == 1


def test_only_due_sources_are_synced_and_by_one_replica(synced, forum):
    forum.add()
    synced.add(forum, every_seconds=3600)
    with synced.kb.leases.hold("sync:it"):
        run_due_syncs(synced.kb, synced.waits)
        assert sync_source(synced.kb, "it").outcome == "busy"
        with pytest.raises(SyncError, match="being synced"):
            remove_source(synced.kb, "it")
    assert not forum.requests
    run_due_syncs(synced.kb, synced.waits)
    forum.add()
    run_due_syncs(synced.kb, synced.waits)
    assert synced.threads().keys() == {1}


def test_a_scheduled_sync_that_is_stopped_stays_due(synced, forum):
    forum.add(4)
    synced.add(forum, every_seconds=3600)
    stop = threading.Event()
    forum.on("/t/3", stop.set)
    run_due_syncs(synced.kb, stop)
    assert synced.threads().keys() == {1, 2, 3}
    run_due_syncs(synced.kb, threading.Event())
    assert synced.matches(forum)
