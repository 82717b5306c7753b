import os
import signal
import subprocess
import zlib

import pytest

from bench.kill_points import contents, thread_of
from fixbase.ingest import pipeline
from fixbase.ingest.pipeline import Checkpoint, add_thread, ingest_threads, renormalise
from fixbase.ingest.preview import preview
from fixbase.ingest.threads import Skipped, Thread
from fixbase.ingest.workers.preparing import Job, prepare, prepare_here
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.admin.sources import Source
from fixbase.kb.exceptions import InputError
from fixbase.kb.filters import Filters
from fixbase.kb.store.codec import pack_record
from fixbase.kb.store.tables import ThreadRow
from tests.durability.material import copy_of, first_hit, opened, put


def test_workers_give_the_same_records_even_when_one_is_killed(kb, tmp_path, monkeypatch):
    workers, start = [], subprocess.Popen

    def start_and_kill_the_first(*arguments, **options):
        workers.append(start(*arguments, **options))
        if len(workers) == 1:
            os.kill(workers[0].pid, signal.SIGKILL)
        return workers[-1]

    monkeypatch.setattr(subprocess, "Popen", start_and_kill_the_first)
    monkeypatch.setattr(pipeline, "_BATCH_THREADS", 4)
    threads = [*range(12), copy_of(0, "mirror"), thread_of(11, title="The later version wins")]
    put(kb, *threads)
    with opened(tmp_path / "serial") as serial:
        put(serial, *threads, preparer=prepare_here)
        assert contents(kb) == contents(serial)
    assert kb.get("plant:11").title == "The later version wins"
    assert len(workers) > 1
    assert all(worker.poll() is not None for worker in workers)


def test_what_was_read_before_a_failure_is_stored_with_its_cursor(kb):
    def items():
        yield Thread(**thread_of(0))
        yield Checkpoint({"page": 1})
        yield Thread(**thread_of(1))
        raise OSError("the line dropped")

    kb.sources.add(Source(name="feed", kind="folder", target="notes"))
    with pytest.raises(OSError, match="the line dropped"):
        ingest_threads(kb, items(), origin="feed")
    assert (kb.sources.get("feed").cursor, first_hit(kb, 1)) == ({"page": 1}, "plant:1")


def test_a_report_counts_every_skip_and_lists_few(kb):
    report = ingest_threads(kb, [Skipped(f"line {line}", f"reason {line}", failed=line < 3) for line in range(150)])
    assert (report.skipped, report.failed, len(report.skips), report.reasons["other reasons"]) == (150, 3, 100, 50)


def test_a_deleted_record_does_not_come_back(kb):
    put(kb, 0)
    kb.curation.delete("plant:0", actor="ada")
    with pytest.raises(InputError, match="was deleted"):
        add_thread(kb, Thread(**thread_of(0, title="Changed")))
    assert kb.stats().records == 0


def test_a_preview_shows_what_an_ingest_stores(kb):
    threads = [Thread(**each) for each in (thread_of(0), copy_of(1, "two"), copy_of(1, "one"))]
    ingest_threads(kb, threads)
    assert preview(threads) == (kb.records.page(Filters()).records[::-1], [])


def test_renormalising_remakes_records_and_keeps_edits(kb):
    put(kb, 0, 1)
    record = kb.get("plant:0")
    with kb._database.write() as write:  # as a poorer normaliser might have left it
        write.session.get_one(ThreadRow, ("plant:0", "default")).record = pack_record(
            record.model_copy(update={"errors": []})
        )
    assert kb.curation.edit("plant:0", RecordEdit(title="Mine"), actor="ada").errors == []
    report = renormalise(kb)
    assert (report.updated, report.unchanged) == (1, 1)
    assert (kb.get("plant:0").title, kb.get("plant:0").errors) == ("Mine", record.errors)


def test_renormalising_undoes_no_write_that_came_meanwhile(kb):
    put(kb, 0, 1)
    [page] = kb.threads.pages()
    put(kb, thread_of(0, title="Newer"))
    kb.remove("plant:1")
    kb.threads.refresh(prepare([Job(*stored) for stored in page]), "default")
    assert (kb.get("plant:0").title, kb.stats().records) == ("Newer", 1)


@pytest.mark.parametrize("has_ids", [True, False])
def test_secrets_reach_no_file(kb, has_ids):
    token, password = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6", "tr0ub4dor" + "zq9x"
    text = f"fatal: {token} was refused\n\n    DATABASE_URL=postgres://app:{password}@db.internal/app\n"
    leaky = thread_of(
        0, id="x:0" if has_ids else None, title=f"{token} is refused", body=text, errors=[text], tags=[token]
    )
    leaky["answers"] = [{"body": f"Rotate it.\n\n{text}"}]
    add_thread(kb, Thread(**leaky))
    url = f"https://app:{password}@wiki.example/t?key={token}"
    add_thread(kb, Thread(**thread_of(1, id="x:1" if has_ids else None, url=url)))
    stored = [path.read_bytes() for path in kb.folder.rglob("*") if path.is_file()]
    with kb._database.read() as session:
        compressed = "SELECT thread FROM threads UNION SELECT record FROM threads UNION SELECT document FROM records"
        stored += [zlib.decompress(blob) for (blob,) in session.connection().exec_driver_sql(compressed)]
    assert any(b"db.internal" in content for content in stored)
    for secret in (token[4:24], password):
        assert not any(secret.lower().encode() in content.lower() for content in stored)
        assert kb._indexer.words.view(Filters()).frequency("body", secret.lower()) == 0


def test_a_stored_digest_tells_nothing_of_a_password(kb):
    def digest_with(password):
        report = put(kb, thread_of(0, body=f"postgres://app:{password}@db.internal/app"))
        return kb.threads.digests("default", ["plant:0"]), report.unchanged

    stored, _ = digest_with("tr0ub4dor" + "zq9x")
    assert digest_with("c0rrect" + "h0rse7") == (stored, 1)
