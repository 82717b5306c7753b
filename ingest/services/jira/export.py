"""Jira's CSV and XML exports. The CSV holds wiki markup, and the XML rendered HTML."""

import re
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from fixbase.ingest.readers.note_outline import paragraphs
from fixbase.ingest.readers.rows import Row
from fixbase.ingest.readers.service_json import site_of, web_url
from fixbase.ingest.readers.tickets import Ticket, is_status

HOW_TO_EXPORT = 'export "CSV (all fields)" or XML, which hold the comments'

# The date, in the site's own format, then the author, then the text.
_COMMENT = re.compile(r"(\d[^;\n]{4,30}\d:\d\d[^;\n]{0,12});([^;\n]{0,130});(.*)", re.DOTALL)
_ACCOUNT_ID = re.compile(r"(?:\w+:)*[0-9a-f-]{20,}|JIRAUSER\d+")
_FIX_FIELDS = ("Workaround", "Solution", "Fix", "Resolution details", "Resolution notes")


def recognises(row: Row) -> bool:
    in_csv = row.has("Issue key", "Work item key") and row.has(
        "Issue id", "Issue Type", "Work type", "Status", "Comment"
    )
    return row.has("summary") and (in_csv or (bool(row.text("key.id")) and row.has("link")))


def ticket(row: Row) -> Ticket:
    url = web_url(row.text("link"))
    is_xml = bool(row.text("key.id"))
    for custom in row.rows("customfields.customfield"):  # under the names that the CSV gives them
        row.add(f"Custom field ({custom.text('customfieldname')})", custom.texts("customfieldvalues.customfieldvalue"))
    environment = row.text("environment")
    row.values("title", "Parent summary")  # they repeat summaries
    reporter = {*row.texts("reporter", "Reporter Id", "reporter.username", "reporter.accountid")}
    comments = [_xml_comment(each, url) for each in row.rows("comments.comment")]
    comments += map(_csv_comment, row.texts("Comment"))
    for comment in comments:
        author = comment.get("author") or ""
        comment["by_asker"] = author in reporter if author and reporter else None
        comment["author"] = None if _ACCOUNT_ID.fullmatch(author) else author
    resolution = row.text("resolution")
    # A team's own sheet may borrow Jira's columns, and write the fix under Resolution.
    is_text = len(resolution.split()) > 4 and not is_status(resolution)
    fields = {
        "id": row.text("Issue key", "Work item key", "key"),
        "site": site_of(url) if is_xml else None,
        "url": url,
        "title": row.text("summary"),
        "body": paragraphs(row.text("description"), environment and f"Environment:\n{environment}"),
        "format": "html" if is_xml else "jira",
        "resolution": None if is_text or resolution == "Unresolved" else resolution,
        "tags": row.texts("labels.label", "Labels", "component", "Components", "Component/s"),
        "author": row.text("reporter"),
        "created": _moment(row.text("created")),
    }
    fixes = row.texts(*(f"Custom field ({name})" for name in _FIX_FIELDS), *_FIX_FIELDS)
    return Ticket(fields, comments, [resolution, *fixes] if is_text else fixes)


def _csv_comment(cell: str) -> dict[str, Any]:
    parts = _COMMENT.match(cell.strip())
    return {"created": _moment(parts[1]), "author": parts[2], "body": parts[3]} if parts else {"body": cell}


def _xml_comment(comment: Row, url: str | None) -> dict[str, Any]:
    number = comment.text("id")
    return {
        "id": number,
        "url": f"{url}?focusedCommentId={number}" if url and number else url,
        "body": comment.text("#text"),
        "author": comment.text("author"),
        "created": _moment(comment.text("created")),
        "internal": bool(comment.text("rolelevel", "grouplevel")),
    }


def _moment(written: str) -> str:
    """ISO 8601 for Jira's two default formats. Any other is left as it is."""
    with suppress(ValueError):
        return datetime.strptime(written, "%d/%b/%y %I:%M %p").isoformat()
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(written).isoformat()
    return written
