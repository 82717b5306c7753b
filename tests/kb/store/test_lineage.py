"""Votes and edits stay with their solution when the rules or the source change."""

import pytest

from bench.kill_points import SMALL_MODEL, thread_of, write_threads
from fixbase.ingest.pipeline import renormalise
from fixbase.ingest.sync import add_source, sync_source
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


def test_a_reply_that_was_voted_down_is_named_when_later_rules_drop_it(kb, monkeypatch):
    put(kb, thread_of(0, answers=[RESTART]))
    kb.feedback.vote("plant:0", kb.get("plant:0").solutions[0].id, helped=False, voter="ada")
    with monkeypatch.context() as later:
        with_later_rules(later, lambda _: [])
        [notice] = renormalise(kb).notices
    assert (shown(kb), f'"{RESTART}", which was voted down' in notice.message) == ([], True)
    renormalise(kb)
    assert kb.get("plant:0").solutions[0].not_helped == 1


def synced(kb, folder, answers, **changes):
    write_threads(folder / "pump.jsonl", [thread_of(0, answers=answers, **changes), thread_of(1)])
    if not kb.sources.all():
        add_source(kb, "folder", str(folder), name="notes")
    return sync_source(kb, "notes", full=True).report


LONG = "The pump loses its prime whenever its tank runs dry overnight; fill it by hand through the uppermost valve."
SECTIONS = " ".join(f"Step {number}: turn wheel {number**3} until dial {number**5} settles." for number in range(30))


@pytest.mark.parametrize(
    ("released", "later", "expected"),
    [
        ("See [Taps](https://taps.md/#all)", "See Taps (`yard/taps.md`)", None),
        (
            f"{LONG} Mind the rubber seal underneath. {SECTIONS}",
            f"This page covers both of the yard's old pumps. {LONG} Mind the rubber seal underneath.",
            None,
        ),
        ("Prime it.", "## Cure\n\nOpen the bypass, then prime it by hand.", [("Prime it.", 1)]),
    ],
    ids=["link", "split page", "joined sections"],
)
def test_a_later_reader_of_the_same_file_takes_no_vote_away(kb, tmp_path, monkeypatch, released, later, expected):
    (folder := tmp_path / "notes").mkdir()
    synced(kb, folder, [released])
    kb.feedback.vote("plant:0", kb.get("plant:0").solutions[0].id, helped=True, voter="ada")
    kb.curation.edit("plant:0", RecordEdit(title="The pump is dry"), actor="ada")
    for module in ("fixbase.ingest.pipeline", "fixbase.ingest.workers.preparing"):
        monkeypatch.setattr(f"{module}.VERSION", preparing.VERSION + 1)
    renormalise(kb)
    report = synced(kb, folder, [later], **({"title": "Pumps: the sprocket is seized"} if expected else {}))
    assert (shown(kb)[:1], report.notices, kb.get("plant:0").source_changed) == (expected or [(later, 1)], [], [])


def test_a_voted_fix_that_its_source_drops_is_named_and_can_be_brought_back(kb, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    synced(kb, folder, [RESTART])
    kb.feedback.vote("plant:0", kb.get("plant:0").solutions[0].id, helped=True, voter="ada")
    [notice], [change] = synced(kb, folder, [WIPE]).notices, kb.curation.history("plant:0")
    assert (shown(kb), RESTART in notice.message, f"undo {change.id}" in notice.message) == ([(WIPE, 0)], True, True)
    kb.curation.undo(change.id, actor="ada")
    assert shown(kb) == [(RESTART, 1)]

    write_threads(folder / "pump.jsonl", [thread_of(1)])
    [notice] = sync_source(kb, "notes").report.notices
    assert (notice.place, "was removed" in notice.message) == ("thread plant:0", True)


def test_vectors_of_an_older_text_are_made_again(tmp_path, monkeypatch):
    with opened(tmp_path, SMALL_MODEL) as kb:
        put(kb, 0, 1)
        kb.embed()
    monkeypatch.setattr("fixbase.kb.embedding.embedder.TEXT_VERSION", 1000)
    with opened(tmp_path, SMALL_MODEL) as kb:
        assert (kb.embed(), kb.embed(), kb.stats().embedded, kb.check()) == (2, 0, 2, [])
