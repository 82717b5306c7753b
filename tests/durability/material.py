"""What the tests of the store, the pipeline and the commands share."""

import io
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from bench.kill_points import error_of, thread_of
from fixbase.api.cli import main
from fixbase.api.common.runs import report_run
from fixbase.api.common.searching import SearchService
from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.activity.runs import Run
from fixbase.kb.admin.sources import Source
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.settings import Settings

COMMAND = [sys.executable, "-m", "fixbase.api.cli"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def fixbase(*arguments):
    """The command line, in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with patch.object(sys, "argv", ["fixbase", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())


def opened(folder, model="none", **settings):
    return KnowledgeBase.open(folder, settings=Settings.load(model=model, **settings))


def put(kb, *threads, **options):
    """Each thread is a dictionary, or the number of a made-up one."""
    return ingest_threads(kb, [Thread(**(thread_of(it) if isinstance(it, int) else it)) for it in threads], **options)


def copy_of(number, site):
    return thread_of(number, id=f"{site}:{number}", site=site, url=f"https://{site}.example/t/{number}")


def first_hit(kb, number):
    results = kb.search(error_of(number)).results
    return results[0].id if results else None


def furnish(kb):
    """Some of everything that a knowledge base holds. Returns its key."""
    put(kb, 0, 1, 2, 3, copy_of(1, "zmirror"))
    put(kb, 4, collection="internal")
    edit = RecordEdit(title="Edited by a person", add_solution="Oil the sprocket.", pinned=True)
    kb.curation.edit("plant:0", edit, actor="ada")
    kb.curation.merge("plant:3", "plant:2", actor="ada")
    kb.feedback.vote("plant:1", kb.get("plant:1").solutions[0].id, helped=True, voter="ada", error=error_of(1))
    kb.sources.add(Source(name="forum", kind="discourse", target="https://forum.example", cursor={"page": 3}))
    return kb.keys.create("ci", "editor")


def report_runs(kb):
    """A job that fails with a known error and then passes, and one with two errors that has never passed."""
    runs = [("test", "failed", error_of(1)), ("test", "passed", "done"), ("lint", "failed", "KeyError: 1\nOSError: 2")]
    for number, (job, status, log) in enumerate(runs):
        report_run(SearchService(kb), Run(project="plant", job=job, status=status, commit=number), log, "default", None)
    kb.save_counts()
    kb.worth.note_digest_sent()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
