import pytest

from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, NotFoundError
from tests.examples import LOCK, PRIVATE, QUOTA, QUOTA_ERROR, fake_token, fill
from tests.team import PASSWORD


def undo_latest(kb):
    change = next(change for change in kb.curation.history() if change.can_undo)
    return kb.curation.undo(change.id, actor="ada")


def test_an_edit_outlives_a_change_of_the_source(kb):
    fill(kb).curation.edit(LOCK["id"], RecordEdit(title="Locked", pinned=True), actor="ada")
    record = add_thread(kb, Thread(**LOCK | {"title": "Renamed upstream", "tags": ["new"]}))
    assert (record.title, record.pinned, record.tags) == ("Locked", True, ["new"])


def test_changes_are_undone_from_the_latest_back(kb):
    before = fill(kb).get(LOCK["id"])
    kb.curation.edit(before.id, RecordEdit(add_solution="Wait a minute."), actor="ada")
    kb.curation.edit(before.id, RecordEdit(remove_solutions=[before.solutions[0].id], outdated=True), actor="bob")
    later, earlier = kb.curation.history(before.id)
    assert (later.actor, later.can_undo, earlier.can_undo) == ("bob", True, False)
    with pytest.raises(InputError, match="later changes"):
        kb.curation.undo(earlier.id, actor="ada")
    undo_latest(kb)
    assert undo_latest(kb) == before
    assert not any(change.can_undo for change in kb.curation.history())


def test_an_edit_that_changes_nothing_leaves_no_history(kb):
    fill(kb).curation.edit(LOCK["id"], RecordEdit(title=LOCK["title"], pinned=False), actor="ada")
    assert kb.curation.history() == []


def test_a_deleted_record_stays_out_until_that_is_undone(kb):
    fill(kb).curation.delete(QUOTA["id"], actor="ada")
    with pytest.raises(InputError, match="was deleted"):
        add_thread(kb, Thread(**QUOTA | {"tags": ["again"]}))
    assert QUOTA["id"] not in [result.id for result in kb.search(QUOTA_ERROR).results]
    undo_latest(kb)
    assert kb.search(QUOTA_ERROR).results[0].id == QUOTA["id"]


def test_undoing_an_addition_can_be_undone(kb):
    add_thread(kb, Thread(**QUOTA), actor="ada")
    undo_latest(kb)
    with pytest.raises(NotFoundError):
        kb.get(QUOTA["id"])
    undo_latest(kb)
    assert kb.get(QUOTA["id"]).title == QUOTA["title"]


def test_a_merge_moves_errors_and_solutions_and_can_be_undone(kb):
    before = fill(kb).get(LOCK["id"])
    merged = kb.curation.merge(QUOTA["id"], LOCK["id"], actor="ada")
    assert (merged.aliases, len(merged.solutions)) == ([QUOTA["id"]], 3)
    assert kb.get(QUOTA["id"]).id == kb.search(QUOTA_ERROR).results[0].id == LOCK["id"]
    undo_latest(kb)
    assert (kb.get(LOCK["id"]), kb.get(QUOTA["id"]).id) == (before, QUOTA["id"])
    assert kb.check() == []


def test_nothing_merges_into_itself_or_across_collections(kb):
    with pytest.raises((InputError, NotFoundError), match="itself"):
        fill(kb).curation.merge(LOCK["id"], LOCK["id"], actor="ada")
    with pytest.raises(NotFoundError):
        kb.curation.merge(PRIVATE["id"], LOCK["id"], actor="ada")
    assert kb.curation.history() == []


def test_markup_hides_no_secret_in_an_edit(kb):
    harmless = "**Password:** `<your-password>`, in **my\\_settings**"
    fix = f"{harmless}\n**Password:** {PASSWORD}\nghp\\_{fake_token()[4:]}"
    record = fill(kb).curation.edit(QUOTA["id"], RecordEdit(add_solution=fix), actor="ada")
    assert record.solutions[0].text == f"{harmless}\n**Password:** [REDACTED]\n[REDACTED]"


def test_secrets_in_an_edit_are_redacted(kb):
    record = fill(kb).curation.edit(LOCK["id"], RecordEdit(add_solution=f"Use {fake_token()}"), actor="ada")
    assert record.solutions[0].text == "Use [REDACTED]"
