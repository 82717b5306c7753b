"""Zendesk's tickets, from an account's JSON, XML or CSV export, or from the API."""

import re
from typing import Any

from fixbase.ingest.readers.rows import Row, plain
from fixbase.ingest.readers.service_json import site_of, web_url
from fixbase.ingest.readers.tickets import Ticket

HOW_TO_EXPORT = "of Zendesk's exports, only JSON and XML hold the comments"

_STATUSES = ("new", "open", "pending", "hold", "solved", "closed")
_SOLVED = ("solved", "closed", "3", "4")  # the XML has numbers


def recognises(row: Row) -> bool:
    if not row.has("subject") or row.has("answer", "solution", "fix", "resolution"):
        return False
    in_json = plain(row.text("status")) in _STATUSES and row.has("description", "comments")
    return in_json or row.has("raw_subject", "nice-id") or (row.has("requester_id") and row.has("status"))


def ticket(row: Row) -> Ticket:
    number, site = row.text("nice-id", "id"), site_of(web_url(row.text("url")))
    requester = row.text("requester_id", "requester.id")
    comments = [_comment(each, requester) for each in row.rows("comments.comment") or row.rows("comments")]
    description = row.text("description")
    # The description is the first comment, in some exports cut short.
    if comments and _letters(comments[0]["body"]).startswith(_letters(description)[:200]):
        description = comments.pop(0)["body"]
    tags = row.texts("tags", "current-tags")
    solved = plain(row.text("status", "status-id")) in _SOLVED
    fields = {
        "id": number,
        "site": site,
        "url": f"https://{site}/agent/tickets/{number}" if site and number.isdigit() else None,
        "title": row.text("subject", "raw_subject"),
        "body": description,
        "resolution": "Duplicate" if "closed_by_merge" in " ".join(tags) else "Solved" if solved else None,
        "tags": " ".join(tags),
        "author": row.text("requester"),
        "created": row.text("created_at"),
    }
    return Ticket(fields, [comment for comment in comments if comment["body"]])


def _comment(comment: Row, requester: str) -> dict[str, Any]:
    author = comment.text("author_id")
    return {
        "id": comment.text("id"),
        "body": comment.text("body", "plain_body", "value", "html_body"),
        "created": comment.text("created_at"),
        "by_asker": author == requester if author and requester else None,
        "is_bot": author == "-1",
        "internal": comment.text("public", "is-public") == "false",
    }


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text[:1000])
