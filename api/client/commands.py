"""`search`, `show` and `add`, once their options are parsed."""

import sys

from fixbase.api.client.answering import Answer, Answerer, Fields
from fixbase.api.client.printing import layout_for, printable, say, write, write_json
from fixbase.api.client.reading import File, read_baseline, read_fix, read_paste
from fixbase.kb.exceptions import InputError

_SHOWN_LINES = 4


def search(
    answerer: Answerer,
    words: list[str] | None,
    file: File,
    baseline: File,
    encoding: str | None,
    options: Fields,
    form: str,
    as_json: bool,
) -> int:
    """`options` are the limit and the filters. Returns the exit status."""
    if as_json and form != "text":
        raise InputError("--json and --format each choose the output. Give one of them.")
    request = {"query": read_paste(words, file, encoding), "baseline": read_baseline(baseline, encoding) or None}
    with answerer.search(request | options, None if as_json else layout_for(sys.stdout, form)) as answer:
        _print(answer)
        if notice := answer.fields.get("notice"):
            say(str(notice))
    return 0 if answer.fields["verdict"] == "match" else 1


def show(answerer: Answerer, record_id: str, collections: list[str], as_json: bool) -> None:
    _print(answerer.show(record_id, collections, None if as_json else layout_for(sys.stdout)))


def add(answerer: Answerer, words: list[str] | None, title: str, collection: str | None) -> None:
    from fixbase.api.client.last_failure import last_failure

    command, error = last_failure()
    shown = "\n".join(f"    {line}" for line in error.split("\n")[:_SHOWN_LINES])
    say(f"`{command}` failed with:\n{shown}")
    record_id = answerer.add_fix({"error": error, "text": read_fix(words), "title": title, "collection": collection})
    print(printable(f"Added {record_id}"))


def _print(answer: Answer) -> None:
    if answer.printed:
        write(answer.printed, sys.stdout)
    else:
        write_json(answer.fields)
