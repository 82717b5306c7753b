"""Turns a failure, and a sentence or the commit that ended it, into a record."""

import re
from datetime import UTC, datetime

from fixbase.ingest import ids
from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.readers.note_outline import fenced
from fixbase.ingest.threads import Skipped, thread_or_skipped
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.activity.runs import Fix
from fixbase.kb.exceptions import InputError
from fixbase.kb.failure_history import Ending
from fixbase.kb.failures import fingerprint
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import fence_for

_TITLE_LENGTH = 100
_NAMED_FILES = 10
_WEB_ADDRESS = re.compile(r"https?://[^\s<>]+")


def write_fix(
    kb: KnowledgeBase,
    error: str,
    text: str,
    *,
    collection: str,
    actor: str,
    title: str = "",
    ending: Ending | None = None,
) -> Record:
    """`text` is Markdown, and may be empty if there is an `ending`."""
    error, fix = redact(error).strip(), "\n\n".join(filter(None, [text.strip(), _described(ending) if ending else ""]))
    if not fix:
        raise InputError("The fix is empty. Say what made the error go away.")
    if not error:
        raise InputError("The error is empty. Give it as it was printed.")
    title = redact(title).strip() or error.partition("\n")[0][:_TITLE_LENGTH]
    credit = {"created": datetime.now(UTC).isoformat(timespec="seconds"), "author": None if actor == "local" else actor}
    fields = {
        "id": f"{ids.slug(title)}-{ids.digest(title, error, fix)}".lstrip("-"),  # a second fix leaves the first
        "title": title,
        "body": fenced(error),
        "format": "markdown",
        "kind": "qa",
        "team": "fix",
        "errors": [error],
        "answers": [{"body": fix, "accepted": True, "by_asker": False, **credit}],
    }
    thread = thread_or_skipped(fields | credit, "the fix")
    if isinstance(thread, Skipped):
        raise InputError(f"The fix was not added: {thread.reason}.")
    record = add_thread(kb, thread, collection=collection, source="runs", actor=actor)
    if not record.solutions:  # the normaliser took it for small talk, but a person meant it
        record = kb.curation.edit(record.id, RecordEdit(add_solution=fix), actor=actor, collections=[collection])
    kb.failures.confirm(fingerprint(error), collection, Fix(id=record.id, collection=collection))
    return record


def _described(ending: Ending) -> str:
    """What others wrote stands as code, so that none of it is read as Markdown."""
    parts = [f"Fixed in {_code(ending.project)} by commit {_code(ending.commit[:12])}{':' if ending.message else '.'}"]
    if ending.message:
        parts.append(fenced(ending.message))
    if ending.files:
        more = len(ending.files) - _NAMED_FILES
        named = ", ".join(map(_code, ending.files[:_NAMED_FILES]))
        parts.append(f"It changed {named}{f' and {more} more' if more > 0 else ''}.")
    if ending.url and _WEB_ADDRESS.fullmatch(ending.url):
        parts.append(f"The run that passed: <{ending.url}>")
    return "\n\n".join(parts)


def _code(text: str) -> str:
    fence, pad = fence_for(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"
