"""PagerDuty's incidents, from the API or the CSV of a report. The API lists notes apart, so a script must add them."""

from fixbase.ingest.readers.note_outline import paragraphs
from fixbase.ingest.readers.rows import Row, plain
from fixbase.ingest.readers.service_json import site_of, web_url
from fixbase.ingest.readers.tickets import Ticket

HOW_TO_EXPORT = 'put the list from /incidents/ID/notes in each incident, as "notes"'

_RESOLUTION_NOTE = "Resolution Note:"  # PagerDuty puts this before what was typed on resolving


def recognises(row: Row) -> bool:
    if row.has("answer", "solution", "fix", "resolution") or not row.has("title", "description", "summary"):
        return False
    in_report = row.has("incident_number") and row.has("service_name", "service", "urgency", "html_url")
    has_status = plain(row.text("status")) in ("triggered", "acknowledged", "resolved")
    return in_report or (has_status and ("/incidents/" in row.text("html_url") or bool(row.text("notes.content"))))


def ticket(row: Row) -> Ticket:
    url, title = web_url(row.text("html_url")), row.text("title", "description", "summary")
    details = row.texts("description", "body.details", "first_trigger_log_entry.channel.details")
    notes = sorted(row.rows("notes"), key=lambda note: note.text("created_at"))  # the API lists the newest first
    comments = [
        {
            "id": note.text("id"),
            "body": note.text("content").removeprefix(_RESOLUTION_NOTE).strip(),
            "author": note.text("user"),
            "created": note.text("created_at"),
            "accepted": note.text("content").startswith(_RESOLUTION_NOTE) or None,
        }
        for note in notes
    ]
    fields = {
        "id": row.text("id", "incident_number"),
        "site": site_of(url) or "pagerduty",
        "url": url,
        "title": title,
        "body": paragraphs(*dict.fromkeys(text for text in details if text.strip() != title)),
        "resolution": "Resolved"
        if plain(row.text("status")) == "resolved" or row.text("resolved_on", "resolved_at")
        else None,
        "tags": row.texts("service", "service_name"),
        "created": row.text("created_at", "created_on"),
    }
    return Ticket(fields, comments + [{"body": text} for text in row.texts("notes")])
