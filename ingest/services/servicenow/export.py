"""ServiceNow's incidents, problems and knowledge articles, by their fields' names or labels."""

import re
from collections.abc import Iterator
from typing import Any

from fixbase.ingest.readers.note_outline import paragraphs
from fixbase.ingest.readers.rows import Row
from fixbase.ingest.readers.service_json import site_of, web_url
from fixbase.ingest.readers.tickets import Ticket

HOW_TO_EXPORT = "add the column Resolution notes (close_notes) to the list before you export it"

_FIX_FIELDS = (
    "close_notes",
    "Resolution notes",
    "fix_notes",
    "workaround",
    "solution",
    "fix",
    "resolution",
    "Article body",
    "text",
)
_JOURNAL_HEAD = re.compile(
    r"^(\d[\d/.-]{7,9} [\d:]{4,8}(?: [AP]M)?) - (.{1,100}) \(([^()\n]{1,60})\)\s*$", re.MULTILINE
)
_NO_FIX = re.compile(r"not solved|duplicate|no resolution|cancel", re.IGNORECASE)
_CLOSED = ("resolved", "closed", "closed complete", "6", "7")  # an export without display values has the numbers


def recognises(row: Row) -> bool:
    return row.has("short_description") and row.has("number", "sys_id", "close_notes", "Resolution notes")


def ticket(row: Row) -> Ticket:
    caller = row.text("caller_id", "caller", "opened_by")
    code = row.text("close_code", "resolution_code")
    closed = row.text("state", "incident_state").casefold() in _CLOSED
    site = site_of(web_url(row.text("caller_id.link", "opened_by.link", "sys_domain.link")))
    sys_id = row.text("sys_id")
    fields = {
        "id": row.text("number", "sys_id"),
        "site": "servicenow",
        "url": f"https://{site}/task.do?sys_id={sys_id}" if site and sys_id.isalnum() else None,
        "title": row.text("short_description"),
        "body": paragraphs(*row.texts("description", "cause_notes")),
        "resolution": code or ("Resolved" if closed else None),
        "tags": row.texts("category", "subcategory"),
        "author": None if re.fullmatch("[0-9a-f]{32}", caller) else caller,
        "created": row.text("opened_at", "opened", "sys_created_on", "created"),
    }
    public = [*_journal(row.text("comments", "Additional comments"), caller, internal=False)]
    internal = [*_journal(row.text("work_notes"), caller, internal=True)]
    comments = [*_journal(row.text("comments_and_work_notes"), caller, internal=True)]
    comments = comments or sorted(public + internal, key=lambda entry: entry.get("created", ""))
    notes = row.texts(*_FIX_FIELDS)
    if _NO_FIX.search(code):
        return Ticket(fields, comments + [{"body": text} for text in notes])
    return Ticket(fields, comments, notes)


def _journal(text: str, caller: str, *, internal: bool) -> Iterator[dict[str, Any]]:
    """A journal's entries, oldest first. Each is headed like "2024-03-03 09:00:00 - Ann Lee (Work notes)"."""
    before, *parts = _JOURNAL_HEAD.split(text)
    for at in reversed(range(0, len(parts), 4)):
        created, author, label, body = parts[at : at + 4]
        yield {
            "body": body.strip(),
            "author": author,
            "created": created,
            "by_asker": author == caller if caller else None,
            "is_bot": author.casefold() == "system",
            "internal": internal and "comment" not in label.casefold(),
        }
    if before.strip():
        yield {"body": before, "internal": internal}
