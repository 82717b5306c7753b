"""What a sync does with files that go, come back or move."""

from types import SimpleNamespace

import pytest

from bench.kill_points import thread_of
from fixbase.ingest.connectors import Checkpoint, Removed
from fixbase.ingest.sync import add_source
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import NotFoundError
from tests.examples import runbook

SERVICES = ["billing", "payments", "search", "mail", "login", "export"]


@pytest.fixture
def notes(synced, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for service in SERVICES:
        (folder / f"{service}.md").write_text(
            runbook(service) + "\nSee [the other pages](login.md).\n" * (service == "search")
        )
    add_source(synced.kb, "folder", str(folder), name="it")
    synced.sync()
    return folder


@pytest.fixture
def service(synced, notes, monkeypatch):
    """Syncs the source as if its connector had yielded these events."""

    def sync(*events, expect="done"):
        connector = SimpleNamespace(changes=lambda _: iter(events))
        monkeypatch.setattr("fixbase.ingest.sync.connector_for", lambda _: connector)
        return synced.sync(expect)

    return sync


def curate(kb, record_id):
    kb.feedback.vote(record_id, kb.get(record_id).solutions[0].id, helped=True, voter="ada")
    kb.curation.edit(record_id, RecordEdit(add_solution="Page the owner."), actor="ada")


def test_an_emptied_folder_removes_nothing_until_that_is_confirmed(synced, notes):
    for path in notes.iterdir():
        path.unlink()
    for _ in range(2):
        assert "--allow-removals" in synced.sync("failed").message
    assert synced.kb.stats().records == len(SERVICES)
    assert (synced.sync(allow_removals=True).removed, synced.kb.stats().records) == (len(SERVICES), 0)


def test_many_small_removals_of_any_source_count_together_and_hold_its_cursor(synced, service):
    events = [event for name in SERVICES[:5] for event in (Removed([f"it:{name}"]), Checkpoint({"after": name}))]
    assert service(*events, expect="failed").removed == 0
    assert "after" not in synced.kb.sources.get("it").cursor
    assert (service(*events[:4]).removed, synced.kb.sources.get("it").cursor) == (2, {"after": SERVICES[1]})


def test_what_became_private_goes_even_if_it_was_edited(synced, service):
    curate(synced.kb, "it:billing")
    assert service(Removed([f"it:{name}" for name in SERVICES], restricted=True)).removed == len(SERVICES)
    assert (list(synced.kb.records.export()), synced.kb.curation.history(), synced.kb.check()) == ([], [], [])


def test_a_deletion_and_a_vote_outlast_a_files_going_and_coming_back(synced, notes):
    kb = synced.kb
    kb.curation.delete("it:billing", actor="ada")
    kb.feedback.vote("it:mail", kb.get("it:mail").solutions[0].id, helped=True, voter="ada")
    for name in ("billing", "mail"):
        (notes / f"{name}.md").unlink()
    assert synced.sync().removed == 2
    for name in ("billing", "mail"):
        (notes / f"{name}.md").write_text(runbook(name))
    synced.sync()
    with pytest.raises(NotFoundError):
        kb.get("it:billing")
    assert (kb.get("it:mail").solutions[0].helped, kb.check()) == (1, [])
    assert kb.curation.undo(kb.curation.history("it:billing")[0].id, actor="ada").id == "it:billing"


def test_an_edited_record_whose_file_goes_is_flagged_and_inherited_by_no_sibling(synced, notes):
    curate(synced.kb, "it:billing")
    (notes / "billing.md").unlink()
    (notes / "orders.md").write_text(runbook("orders"))
    synced.sync()
    assert synced.kb.get("it:billing").source_changed == ["record"]
    assert len(synced.kb.get("it:orders").solutions) == 1
    (notes / "billing.md").write_text(runbook("billing"))
    synced.sync()
    assert synced.kb.get("it:billing").source_changed == []


def test_files_that_all_move_keep_their_edits_votes_and_old_ids(synced, notes):
    curate(synced.kb, "it:billing")
    (notes / "old").mkdir()
    for name in SERVICES:
        (notes / f"{name}.md").rename(notes / "old" / f"{name}.md")
    result, record = synced.sync(), synced.kb.get("it:billing")
    assert (result.report.added, result.report.updated, result.removed) == (0, len(SERVICES), 0)
    assert (record.id, [solution.helped for solution in record.solutions]) == ("it:old/billing", [1, 0])
    assert (synced.kb.stats().records, synced.kb.check()) == (len(SERVICES), [])


def test_a_thread_that_names_its_former_id_takes_over_its_edits(synced, service):
    service(Thread(**thread_of(1)))
    curate(synced.kb, "plant:1")
    service(Thread(**thread_of(1, id="works:9", former_ids=["plant:1"])), Removed(["plant:1"]))
    record = synced.kb.get("plant:1")
    assert (record.id, [solution.helped for solution in record.solutions]) == ("works:9", [1, 0])
