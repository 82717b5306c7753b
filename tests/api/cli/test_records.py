import json

import pytest

from tests.durability.material import fixbase, furnish


@pytest.fixture(autouse=True)
def _furnished(kb, monkeypatch):
    furnish(kb)
    monkeypatch.setenv("FIXBASE_KB", str(kb.folder))


def test_show_finds_a_record_by_id_or_alias():
    assert "Oil the sprocket." in fixbase("show", "plant:0").out
    assert json.loads(fixbase("show", "plant:3", "--json").out)["id"] == "plant:2"
    assert fixbase("show", "plant:4", "--collection", "default").status == 2


def test_the_history_lists_an_automatic_merge_and_undo_parts_it(kb):
    [line] = [line for line in fixbase("history").out.splitlines() if "joined by the copy zmirror:1" in line]
    assert fixbase("undo", line.split()[0]).out == "Undone in zmirror:1\n"
    assert (kb.get("plant:1").aliases, kb.get("plant:1").solutions[0].helped) == ([], 1)
    assert json.loads(fixbase("history", "plant:1", "--json").out)[0]["undone"]
    assert fixbase("undo", line.split()[0]).status == 2


def test_a_typing_error_removes_nothing(kb):
    assert fixbase("remove", "plant:0", "plant:typo").status == 2
    assert kb.stats().records == 4
    assert fixbase("remove", "plant:1", "zmirror:1").out.count("Removed") == 1
    assert (kb.stats().records, kb.threads.digests("default", ["plant:1", "zmirror:1"])) == (3, {})


def test_ingest_reads_back_what_export_prints(tmp_path):
    (tmp_path / "export.jsonl").write_text(fixbase("export").out)
    assert fixbase("ingest", tmp_path / "export.jsonl", "--no-embed", "--kb", tmp_path / "other").out.endswith(
        "0 skipped; 0 embedded.\n"
    )
    for command in (["stats", "--json"], ["show", "plant:0", "--json"], ["export", "--collection", "internal"]):
        assert fixbase(*command, "--kb", tmp_path / "other") == fixbase(*command)


def test_a_knowledge_base_that_was_not_there_is_said_to_be_new(tmp_path):
    first, second = (fixbase("stats", "--json", "--kb", tmp_path / "typo") for _ in range(2))
    assert (first.status, json.loads(first.out)["records"]) == (0, 0)
    assert (first.err, second.err) == (f"Created a new, empty knowledge base at {tmp_path / 'typo'}.\n", "")


def test_stats_for_people():
    assert "4 (4 with a fix, 0 embedded)" in fixbase("stats").out
