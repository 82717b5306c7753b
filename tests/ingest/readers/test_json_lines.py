import json

import pytest

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.limits import MAX_THREAD_CHARS
from fixbase.ingest.threads import Exported, Thread, thread_or_skipped
from fixbase.kb.records import Record, Solution

THREADS = [{"id": f"t:{number}", "title": f"Error {number}", "body": "x" * 200_000} for number in range(3)]


def read(text, name="t.jsonl"):
    return list(read_file(InputFile.from_bytes(text.encode(), name)))


@pytest.mark.parametrize(
    "text",
    [
        "\n\n".join(map(json.dumps, THREADS)),
        json.dumps(THREADS),
        json.dumps(THREADS, indent=2),
        json.dumps({"threads": THREADS}),
        "\n".join(json.dumps(thread, indent=2) for thread in THREADS),
    ],
    ids=["lines", "array", "indented array", "wrapped", "indented objects"],
)
@pytest.mark.parametrize("name", ["t.json", "stdin"])
def test_every_layout_gives_the_same_threads(text, name):
    assert [thread.id for thread in read(text, name)] == ["t:0", "t:1", "t:2"]


def test_bad_lines_are_named_and_the_rest_goes_in():
    items = read('{"title": \n{"title": "A"}\n7\n{"id": 3}\n{"title": "B", "score": "many"}\n' + "[" * 9999)
    assert items.pop(1).title == "A"
    assert [(item.place, item.failed) for item in items] == [(f"t.jsonl, line {n}", True) for n in (1, 3, 4, 5, 6)]
    assert items[3].reason.startswith("score:")


def test_an_array_is_read_up_to_its_fault():
    thread, fault = read('[\n{"title": "A"},\n{"title": oops},\n{"title": "B"}]', "t.json")
    assert (thread.title, fault.place) == ("A", "t.json, line 3")
    assert "nothing after it" in fault.reason


def test_threads_as_people_write_them():
    (thread,) = read(
        r'{"ID": 7, "title": null, "Question": "a\u0000b \ud800", "tags": "git, ssh", "score": "1,204", "extra": {},'
        r' "created": 1700000000, "license": "MIT", "answers": [null, "Retry", {"id": 2, "body": null, "score": 2.0}]}'
    )
    assert (thread.body, thread.tags, thread.score, thread.licence) == ("ab \ufffd", ["git", "ssh"], 1204, "MIT")
    assert thread.created.startswith("2023-11-14")
    assert [(answer.id, answer.body, answer.score) for answer in thread.answers] == [
        (None, "Retry", None),
        ("2", "", 2),
    ]
    assert Thread.model_validate_json(thread.model_dump_json()) == thread


@pytest.mark.parametrize("written", ["13/02/2024", "2/13/2024", "13.02.2024", "13 Feb 2024", 45335])
def test_dates_become_iso(written):
    assert Thread(title="A", created=written).created == "2024-02-13"


def test_an_ambiguous_date_is_not_guessed():
    assert Thread(title="A", created="01/02/2024").created == "01/02/2024"


def test_a_thread_over_the_limit_is_refused():
    assert "over the limit" in thread_or_skipped({"body": "x" * (MAX_THREAD_CHARS + 1)}, "here").reason


def test_a_line_of_an_export_keeps_its_threads_collection_and_edits():
    line = {"id": "t:0", "title": "Edited", "threads": THREADS[:2], "collection": "ops", "edits": {"pinned": True}}
    (exported,) = read(json.dumps(line))
    assert isinstance(exported, Exported)
    assert [thread.id for thread in exported.threads] == ["t:0", "t:1"]
    assert (exported.collection, exported.edits) == ("ops", {"pinned": True})


def test_a_parsed_record_becomes_a_thread():
    solution = Solution(text="Prune.", accepted=True, score=3)
    record = Record(id="a:1", title="Full", problem="It is full.", source="a", errors=["ENOSPC"], solutions=[solution])
    (thread,) = read(f"[{record.model_dump_json()}]", "parsed.json")
    assert (thread.id, thread.site, thread.body, thread.errors) == ("a:1", "a", "It is full.", ["ENOSPC"])
    assert [(answer.body, answer.accepted, answer.score) for answer in thread.answers] == [("Prune.", True, 3)]
