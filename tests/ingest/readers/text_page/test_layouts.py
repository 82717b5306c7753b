"""Whole pages, model-written and model-labelled.

In `pages/`, a line that starts with `~` is chrome, and ⟦…⟧ marks a phrase by its first character: `T` the title,
`E` the error, a digit a fix with its rank, and `N` words that are no fix. The reader sees neither mark.
"""

import json
import re
from pathlib import Path

import pytest

from fixbase.ingest.readers.text_page import segment

PAGES = sorted((Path(__file__).parent / "pages").glob("*.txt"))
MARK = re.compile(r"⟦(.)(.*?)⟧")


def check(thread, *, title, error, fixes, not_fixes, chrome):
    assert title in thread.title
    assert error in "\n".join([thread.body, *thread.errors])
    fixing = [answer for answer in thread.answers if any(fix in answer.body for fix in fixes)]
    fixing.sort(key=lambda answer: (not answer.accepted, -(answer.score or 0)))
    text = "\n".join(answer.body for answer in fixing)
    assert sorted(fixes, key=text.index) == fixes
    assert [phrase for phrase in not_fixes if phrase in text] == []
    everything = "\n".join([thread.body, *(answer.body for answer in thread.answers)])
    assert [phrase for phrase in chrome if phrase in everything] == []


@pytest.mark.parametrize("line_end", ["\n", "\n\n", "\r\n"], ids=["as copied", "double spaced", "crlf"])
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_page(path, line_end):
    marked = path.read_text(encoding="utf-8")
    marks = MARK.findall(marked)
    rows = MARK.sub(r"\2", marked).splitlines()
    posts = "\n".join(row for row in rows if not row.startswith("~"))
    rows = [row for row in rows if row] if line_end == "\n\n" else rows

    check(
        segment(line_end.join(row.removeprefix("~") for row in rows)),
        title=dict(marks).get("T", ""),
        error=dict(marks)["E"],
        fixes=[phrase for mark, phrase in sorted(marks) if mark.isdigit()],
        not_fixes=[phrase for mark, phrase in marks if mark == "N"],
        chrome=[row[1:] for row in rows if row.startswith("~") and len(row) > 5 and row[1:] not in posts],
    )


def test_the_example_pages(shared):
    folder = shared / "formats" / "examples"
    for name, want in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        check(
            segment((folder / name).read_text(encoding="utf-8")),
            title=want["title"],
            error=want["error"] or "",
            fixes=want["solutions"],
            not_fixes=want["not_solutions"],
            chrome=want["chrome"],
        )
