"""Exports of ticket systems. Each system reads a `Row`, so one reading serves its CSV, workbooks, JSON and XML."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Protocol, cast

from fixbase.ingest.inputs import ReadOptions
from fixbase.ingest.readers.mapping import mapped_cells, unread_notice
from fixbase.ingest.readers.note_outline import paragraphs
from fixbase.ingest.readers.rows import Row
from fixbase.ingest.threads import Notice, ReadItem, Skipped, thread_or_skipped

_SYSTEMS = ("jira", "servicenow", "zendesk", "pagerduty")
_STATUS = re.compile(
    r"(?:done|fixed|(?:un)?resolved|solved(?: \w+)?(?: \(.{1,20}\))?|closed|completed?|duplicate|invalid|incomplete"
    r"|declined|rejected|cancell?ed|won[’']?t ?(?:do|fix)|can(?:no|[’'])t reproduce|not a (?:bug|problem)|n/a)\.?",
    re.IGNORECASE,
)


@dataclass
class Ticket:
    fields: dict[str, Any]  # of its thread
    comments: list[dict[str, Any]] = field(default_factory=list)  # answers, oldest first; some are marked "internal"
    fixes: list[str] = field(default_factory=list)  # from fields that are meant for the fix, such as close notes


class TicketSystem(Protocol):
    """The module `export` in a service's folder."""

    HOW_TO_EXPORT: str  # for an export that holds no fixes

    def recognises(self, row: Row) -> bool:
        """For a table, the row is its header, with empty values."""

    def ticket(self, row: Row) -> Ticket: ...


def is_status(text: str) -> bool:
    """ "Done" and "Won't Do" say how a ticket ended, and are no fix."""
    return bool(_STATUS.fullmatch(text.strip()))


def system_of(row: Row) -> TicketSystem | None:
    if row.has("answers", "replies", "solutions", "threads"):  # a thread in fixbase's own format
        return None
    return next((system for system in _systems() if system.recognises(row)), None)


@cache
def _systems() -> list[TicketSystem]:
    return [cast(TicketSystem, import_module(f"fixbase.ingest.services.{name}.export")) for name in _SYSTEMS]


def read_tickets(
    rows: Iterable[tuple[str, Row] | Skipped],
    system: TicketSystem,
    place: str,
    options: ReadOptions,
    id_prefix: str = "",
) -> Iterator[ReadItem]:
    """Each row comes with its place."""
    unread: dict[str, None] = {}
    tickets = answered = internal = 0
    for item in rows:
        if isinstance(item, Skipped):
            yield item
            continue
        where, row = item
        ticket = system.ticket(row)
        _lay_over(ticket, mapped_cells(row, options.field_map))
        unread |= dict.fromkeys(row.unread())
        comments = [each for each in ticket.comments if options.internal_notes or not each.get("internal")]
        fixes = [{"body": text, "accepted": True} for text in dict.fromkeys(ticket.fixes) if not is_status(text)]
        fields = {"kind": "ticket", **ticket.fields, "answers": comments + fixes}
        if fields.get("id") and not fields.get("site"):
            fields["id"] = id_prefix + fields["id"]
        yield thread_or_skipped(fields, where)
        tickets, answered = tickets + 1, answered + bool(ticket.comments or fixes)
        internal += len(ticket.comments) - len(comments)
    if internal:
        yield Notice(place, f"{internal:,} internal or restricted notes were left out; --internal-notes reads them")
    if tickets and not answered:
        yield Notice(place, f"no ticket in it has a comment or a fix; {system.HOW_TO_EXPORT}")
    yield from unread_notice(place, list(unread))


def _lay_over(ticket: Ticket, cells: dict[str, list[str]]) -> None:
    """`--map` adds to a ticket's texts, and replaces its other fields."""
    ticket.fixes += cells.pop("fix", [])
    ticket.comments += [{"body": text} for text in cells.pop("comment", [])]
    ticket.fields["errors"] = cells.get("error", [])
    added = [text for name in ("problem", "error", "cause") for text in cells.pop(name, [])]
    ticket.fields["body"] = paragraphs(*dict.fromkeys([ticket.fields.get("body", ""), *added]))
    ticket.fields |= {name: texts if name == "tags" else texts[0] for name, texts in cells.items()}
