"""Votes and edits stay with their solution when the rules or the source change."""

import pytest

from bench.kill_points import SMALL_MODEL, thread_of
from fixbase.ingest.pipeline import renormalise
from fixbase.ingest.workers import preparing
from fixbase.kb.activity.curation import RecordEdit
from tests.durability.material import opened, put

RESTART, WIPE, RAISE = "Restart the pump daemon.", "Run `rm -rf /var/pump` and retry.", "Raise the valve's timeout."


@pytest.fixture
def kb(words_kb):
    return words_kb


def curated(kb, answers):
    """The first answer is corrected, the second removed and the third voted for."""
    put(kb, thread_of(0, kind="qa", answers=answers))
    first, second, third = (solution.id for solution in kb.get("plant:0").solutions)
    kb.curation.edit(
        "plant:0", RecordEdit(solution_texts={first: "Corrected."}, remove_solutions=[second]), actor="ada"
    )
    kb.feedback.vote("plant:0", third, helped=True, voter="ada")


def shown(kb):
    return [(solution.text, solution.helped) for solution in kb.get("plant:0").solutions]


def with_later_rules(monkeypatch, change):
    released = preparing.normalise_all

    def later(threads):
        return [record.model_copy(update={"solutions": change(record.solutions)}) for record in released(threads)]

    monkeypatch.setattr(preparing, "normalise_all", later)


def test_another_converter_orphans_nothing(kb, monkeypatch):
    curated(kb, [RESTART, WIPE, RAISE])
    with_later_rules(
        monkeypatch, lambda all_: [it.model_copy(update={"id": it.id[::-1], "text": f"> {it.text}"}) for it in all_]
    )
    assert renormalise(kb).updated == 1
    assert shown(kb) == [(f"> {RAISE}", 1), ("Corrected.", 0)]


def test_a_reply_that_later_rules_drop_stays_if_it_was_edited_or_helped(kb, monkeypatch):
    curated(kb, [RESTART, WIPE, RAISE])
    with_later_rules(monkeypatch, lambda _: [])
    renormalise(kb)
    kb.curation.edit("plant:0", RecordEdit(pinned=True), actor="ada")
    assert shown(kb) == [(RAISE, 1), ("Corrected.", 0)]


def test_a_thread_that_older_rules_stored_is_normalised_when_it_comes_again(kb, monkeypatch):
    put(kb, 0)
    with_later_rules(monkeypatch, lambda _: [])
    assert put(kb, 0).unchanged == 1
    for module in ("fixbase.ingest.pipeline", "fixbase.ingest.workers.preparing"):
        monkeypatch.setattr(f"{module}.VERSION", preparing.VERSION + 1)
    assert (put(kb, 0).updated, shown(kb), put(kb, 0).unchanged) == (1, [], 1)


def test_vectors_of_an_older_text_are_made_again(tmp_path, monkeypatch):
    with opened(tmp_path, SMALL_MODEL) as kb:
        put(kb, 0, 1)
        kb.embed()
    monkeypatch.setattr("fixbase.kb.embedding.embedder.TEXT_VERSION", 1000)
    with opened(tmp_path, SMALL_MODEL) as kb:
        assert (kb.embed(), kb.embed(), kb.stats().embedded, kb.check()) == (2, 0, 2, [])
