from itertools import permutations

import pytest

from bench.kill_points import SMALL_MODEL, contents, error_of, thread_of, write_threads
from fixbase.ingest.files.walk import read_paths
from fixbase.ingest.pipeline import ingest_threads
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.filters import Filters
from tests.durability.material import copy_of, first_hit, furnish, put


def test_a_thread_is_added_left_alone_updated_and_removed(kb):
    assert put(kb, 0, 1).added == 2
    position = kb._database.position()
    assert put(kb, 0, 1).unchanged == 2
    assert kb._database.position() == position
    assert put(kb, thread_of(1, title="Renamed")).updated == 1
    assert kb.get("plant:1").title == "Renamed"
    kb.remove("plant:0")
    with pytest.raises(NotFoundError):
        kb.get("plant:0")
    assert first_hit(kb, 0) != "plant:0"
    assert put(kb, 0).added == 1
    assert first_hit(kb, 0) == "plant:0"
    assert kb.check() == []


def test_only_new_text_is_embedded(new_kb):
    kb = new_kb(SMALL_MODEL)
    put(kb, 0, 1, 2)
    assert kb.embed() == 3
    put(kb, 0, 1, 2)
    assert kb.embed() == 0
    put(kb, thread_of(0, score=7), thread_of(1, title="Renamed"))
    assert kb.stats().embedded == 2
    assert kb.embed() == 1
    kb.remove("plant:2")
    kb.reindex()
    assert (kb.embed(), kb.stats().embedded, kb.check()) == (0, 2, [])


def test_copies_merge_in_any_order_and_across_batches(kb):
    copies = [copy_of(5, site) for site in ("one", "two", "three")]
    records = []
    for number, order in enumerate(permutations(copies)):
        for batch in [order] if number % 2 else [[copy] for copy in order]:
            put(kb, *batch, collection=f"c{number}")
        [record] = kb.records.page(Filters(collections=[f"c{number}"])).records
        records.append(record.model_dump(exclude={"collection"}))
    assert all(record == records[0] for record in records)
    assert {records[0]["id"], *records[0]["aliases"]} == {"one:5", "two:5", "three:5"}
    assert kb.check() == []


def test_records_that_turn_out_to_be_copies_keep_both_their_edits(kb):
    put(kb, copy_of(1, "one"), copy_of(2, "two"))
    kb.curation.edit("one:1", RecordEdit(pinned=True), actor="ada")
    kb.curation.edit("two:2", RecordEdit(add_solution="Oil it."), actor="ada")
    kb.feedback.vote("two:2", kb.get("two:2").solutions[0].id, helped=True, voter="ada")
    put(kb, copy_of(1, "two") | {"id": "two:2"})
    record = kb.get("two:2")
    assert record.solutions[0].helped == 1
    assert (record.id, record.pinned, record.solutions[0].text) == ("one:1", True, "Oil it.")
    joined, *edits = kb.curation.history("one:1")
    assert (kb.stats().records, joined.action, len(edits), kb.check()) == (1, "joined by the copy two:2", 2, [])
    parted = kb.curation.undo(joined.id, actor="ada")
    assert (parted.id, parted.pinned, parted.solutions[0].text, parted.solutions[0].helped) == (
        "two:2",
        False,
        "Oil it.",
        1,
    )
    assert (kb.get("one:1").pinned, len(kb.get("one:1").solutions)) == (True, 1)
    assert (put(kb, copy_of(1, "two") | {"id": "two:2", "score": 3}).updated, kb.stats().records) == (1, 2)


@pytest.mark.parametrize("rewritten", ["one", "two"])
def test_a_copy_that_is_rewritten_becomes_its_own_record(kb, rewritten):
    put(kb, copy_of(1, "one"), copy_of(1, "two"))
    kb.curation.edit("one:1", RecordEdit(pinned=True), actor="ada")
    put(kb, copy_of(12, rewritten) | {"id": f"{rewritten}:1"})
    assert first_hit(kb, 12) == f"{rewritten}:1"
    assert [kb.get(name).pinned for name in ("one:1", "two:1")] == [True, False]
    assert (kb.stats().records, kb.check()) == (2, [])
    assert put(kb, copy_of(1, "three"), copy_of(12, "three")).merged == 2


def test_collections_are_kept_apart(kb):
    put(kb, 0)
    put(kb, thread_of(0, title="Internal"), copy_of(0, "mirror"), collection="internal")
    assert kb.get("plant:0").aliases == []
    assert kb.get("plant:0", ["internal"]).collection == "internal"
    assert {hit.collection for hit in kb.search(error_of(0), 5, Filters(collections=["default"])).results} == {
        "default"
    }
    kb.remove("plant:0", ["default"])
    assert list(kb.stats().collections) == ["internal"]
    with pytest.raises(InputError, match="cannot name a collection"):
        put(kb, 1, collection="two words")


def test_text_that_a_database_refuses_is_stored(kb, tmp_path):
    odd = "a\0b\ud800c"
    threads = [
        thread_of(0, id=f"x:{odd}", site=odd, title=odd, tags=[odd], lang=odd),
        thread_of(1, id="x:" + "語" * 400),
    ]
    report = ingest_threads(kb, read_paths([write_threads(tmp_path / "odd.jsonl", threads)]))
    assert (report.added, report.skips, kb.check()) == (2, [], [])
    assert kb.get(first_hit(kb, 0)).title.startswith("a")
    assert kb.records.count(Filters(tags=[odd], source=odd)) <= 1


def test_an_export_is_read_back_whole(new_kb, tmp_path):
    kb, other = new_kb(), new_kb()
    furnish(kb)
    put(kb, 5, 6)
    last = kb.curation.merge("plant:2", "plant:5", actor="ada").solutions[-1]
    kb.curation.edit("plant:5", RecordEdit(solution_texts={last.id: "Edited after two merges."}), actor="ada")
    kb.curation.delete("plant:6", actor="ada")
    kb.feedback.vote("plant:1", kb.get("plant:1").solutions[0].id, helped=False, voter="ada")
    file = write_threads(tmp_path / "export.jsonl", list(kb.records.export()))

    assert ingest_threads(other, read_paths([file])).skips == []
    expected = contents(kb)["records"]
    for solution in (solution for record in expected for solution in record["solutions"]):
        solution.update(helped=0, not_helped=0)  # feedback travels in backups only
    assert contents(other)["records"] == expected
    assert other.get("plant:3").solutions[-1].text == "Edited after two merges."
    position = other._database.position()
    ingest_threads(other, read_paths([file]))
    assert other._database.position() == position


def test_a_backup_moves_between_the_databases(new_kb, tmp_path):
    kb, other = new_kb(), new_kb()
    key = furnish(kb)
    kb.backup(tmp_path / "backup.db")
    other.restore(tmp_path / "backup.db")
    assert contents(other) == contents(kb)
    assert other.keys.authenticate(key).name == "ci"
    assert (put(other, 9).added, first_hit(other, 9), other.check()) == (1, "plant:9", [])
