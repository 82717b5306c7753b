import csv
import gzip
import io
import json
import re
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.threads import Skipped, Thread
from tests.ingest.readers.test_notes import NOTE
from tests.ingest.readers.test_slack_and_mail import MAILBOX, QUESTION, REPLY
from tests.ingest.readers.test_stackexchange_dump import POSTS

seeded = settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
letters = st.characters(exclude_categories=["Cc", "Cs", "Cf"]) | st.sampled_from("\n\"',;<>&\\{[")
texts = st.text(letters, max_size=30).map(lambda text: f"a{text}z")
SAMPLES = {
    "t.jsonl": b'{"id": 1, "title": "A", "answers": [{"body": "B"}]}\n{"title": "C", "tags": ["d"]}\n',
    "t.json.gz": gzip.compress(b'[{"title": "A"}, {"title": "B"}]', mtime=0),
    "t.csv": b'id,question,answer,score\n1,"A, b",C,3\n2,D,E,4\n',
    "note.md": NOTE.encode(),
    "Posts.xml": POSTS.encode(),
    "list.mbox": MAILBOX.encode(),
    "2023-11-14.json": json.dumps([QUESTION, REPLY]).encode(),
}


def read(data, name):
    return list(read_file(InputFile.from_bytes(data, name)))


@pytest.mark.parametrize("name", SAMPLES)
@seeded
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4)), min_size=1, max_size=3))
def test_damage_gives_threads_or_reasons(name, edits):
    data = bytearray(SAMPLES[name])
    for share, length, replacement in edits:
        start = int(share * len(data))
        data[start : start + length] = replacement
    items = read(bytes(data), name)
    assert items
    for item in items:
        if isinstance(item, Thread):
            assert re.fullmatch(r"[\w.~+@-]+:[\w.~+@/-]+", item.id, re.ASCII)
            assert "\\u0000" not in item.model_dump_json()
        elif isinstance(item, Skipped):
            assert "not laid out as" not in item.reason  # which would be an exception that no reader foresaw


@seeded
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4, unique_by=lambda pair: pair[0]), st.data())
def test_any_text_comes_back_as_written(pairs, data):
    table = io.StringIO()
    rows = [("title", "answer"), *pairs]
    csv.writer(table, delimiter=data.draw(st.sampled_from(",;\t"))).writerows(rows)
    posts = [f'<row Id="{n}" PostTypeId="1" Title={quoteattr(title)} />' for n, (title, _) in enumerate(pairs)]
    posts += [
        f'<row Id="9{n}" PostTypeId="2" ParentId="{n}" Body={quoteattr(fix)} />' for n, (_, fix) in enumerate(pairs)
    ]
    files = {
        "t.csv": table.getvalue(),
        "t.jsonl": "\n".join(json.dumps({"title": title, "answer": fix}, ensure_ascii=False) for title, fix in pairs),
        "Posts.xml": f"<posts>{''.join(data.draw(st.permutations(posts)))}</posts>",
    }
    codec = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    for name, text in files.items():
        threads = [item for item in read(text.encode(codec), name) if isinstance(item, Thread)]
        assert [(thread.title, thread.answers[0].body) for thread in threads] == pairs
        assert len({thread.id for thread in threads}) == len(pairs)
