import json

import pytest

import fixbase

THREAD = {
    "id": "wiki:1",
    "title": "The ledger is locked",
    "body": "```\nfatal: the ledger lock is held by another writer\n```",
    "tags": ["ledger"],
    "answers": [{"body": "Wait for the nightly import to end.", "accepted": True}],
}


def test_the_public_names():
    names = ["FixbaseError", "InputError", "KnowledgeBase", "NotFoundError", "Record", "SearchReply", "Thread"]
    assert fixbase.__all__ == names
    assert [getattr(fixbase, name).__name__ for name in names] == names
    methods = [name for name in vars(fixbase.KnowledgeBase) if not name.startswith("_")]
    assert methods == ["search", "get", "add", "ingest", "remove", "close"]


def test_add_search_get_remove(tmp_path):
    with fixbase.KnowledgeBase(tmp_path) as kb:
        assert kb.add(THREAD) == kb.get("wiki:1")
        reply = kb.search("fatal: the ledger lock is held by another writer", tags="ledger")
        assert reply.verdict == "match"
        assert reply.results[0].solutions[0].text == "Wait for the nightly import to end."
        kb.remove("wiki:1")
        with pytest.raises(fixbase.NotFoundError):
            kb.get("wiki:1")
        with pytest.raises(fixbase.InputError, match="title or a body"):
            kb.add({"tags": ["empty"]})


def test_ingest_reports_what_it_skipped(tmp_path):
    (tmp_path / "threads.jsonl").write_text(json.dumps(THREAD) + "\n{broken\n")
    with fixbase.KnowledgeBase(tmp_path / "kb") as kb:
        report = kb.ingest(tmp_path / "threads.jsonl", embed=False)
    assert (report.added, report.skipped) == (1, 1)
    assert "line 2" in report.skips[0].place
