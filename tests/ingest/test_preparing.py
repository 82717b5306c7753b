from contextlib import closing

import psutil
import pytest

from fixbase.ingest.threads import Skipped, Thread, dump_thread
from fixbase.ingest.workers import preparing, processes
from fixbase.ingest.workers.preparing import Job, prepare
from fixbase.kb.store.codec import unpack, unpack_record
from fixbase.kb.system import posix

SECRET = "ghp" + "_" + "aB3d" * 9
THREADS = [
    Thread(id="body", title="Import", body="I get:\n\n```\nKeyError: 'name'\n```"),
    Thread(id="given", title="Disk", body="KeyError: 'other'", errors=["No space left on device"]),
    Thread(id="answer", title="Build", answers=[{"body": "Install it:\n\n```\nfatal error: zlib.h not found\n```"}]),
    Thread(id="secret", title="Push", body=f"fatal: Authentication failed for {SECRET}"),
]
JOBS = [Job(dump_thread(thread), f"team-{number}") for number, thread in enumerate(THREADS)]


def test_a_batch_gives_each_thread_what_it_gets_alone():
    entries = prepare(JOBS)
    assert entries == [prepare([job])[0] for job in JOBS]
    assert [unpack_record(entry.record).errors for entry in entries] == [
        ["KeyError: 'name'"],
        ["No space left on device"],
        ["fatal error: zlib.h not found"],
        ["fatal: Authentication failed for [REDACTED]"],
    ]
    assert SECRET.encode() not in unpack(entries[-1].thread)


def test_a_thread_that_cannot_be_normalised_spares_the_rest_of_its_batch(monkeypatch):
    expected, redact_thread = prepare(JOBS), preparing.redact_thread

    def choke_on_one(thread):
        if thread.id == "given":
            raise RecursionError
        return redact_thread(thread)

    monkeypatch.setattr(preparing, "redact_thread", choke_on_one)
    expected[1] = Skipped("thread given", "it could not be normalised (RecursionError)", failed=True)
    assert prepare(JOBS) == expected


@pytest.mark.skipif(not posix.CAN_FORK, reason="workers are forked only on Linux")
def test_forked_workers_outlive_each_other_and_end_when_closed(monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 3)
    monkeypatch.setattr(processes, "_MOST_PREPARED_HERE", 0)
    expected, others = prepare(JOBS), set(psutil.Process().children(recursive=True))
    with closing(processes.Workers(start_now=True)) as workers:
        assert list(workers.prepare([JOBS] * 3)) == [expected] * 3
        [first] = set(psutil.Process().children()) - others
        twin, last = first.children()
        last.kill()
        assert list(workers.prepare([JOBS] * 3)) == [expected] * 3
        assert twin.status() != psutil.STATUS_ZOMBIE
    _, left = psutil.wait_procs([first, twin], timeout=2)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)  # where no init process reaps it


def test_a_thread_with_too_many_replies_is_refused():
    with pytest.raises(ValueError, match="over the limit of 50,000 replies"):
        Thread(title="Build", answers=["Me too."] * 50_001)
