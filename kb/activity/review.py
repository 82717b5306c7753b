"""What editors should look at again: records that are old, voted down, or changed at the source under an edit."""

from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_
from sqlmodel import col, select

from fixbase.kb.filters import Collections
from fixbase.kb.records import Record
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import record_of, within
from fixbase.kb.store.tables import LabelRow, RecordRow, VoteRow

Reason = Literal["source_changed", "voted_down", "expired", "old"]

REVIEW_DAYS = 365
_URGENCY: tuple[Reason, ...] = ("source_changed", "voted_down", "expired", "old")
_MAX_CANDIDATES = 20_000


class ReviewItem(BaseModel):
    id: str
    collection: str
    title: str
    path: str | None
    owner: str | None
    reviewed: str | None
    reasons: list[Reason]
    same_page: list[str] = Field(description="Ids of the page's other records that are due for the same date alone.")


class Review:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, collections: Collections = None, *, days: int = REVIEW_DAYS, owner: str = "") -> list[ReviewItem]:
        """The most urgent first, and among equals the one that was checked longest ago."""
        cutoff = date.today() - timedelta(days)
        voted_down = select(VoteRow.record_key).where(~col(VoteRow.helped))
        suspect = or_(
            col(RecordRow.source_changed),
            col(RecordRow.key).in_(voted_down),
            _dated_before("checked", cutoff),
            _dated_before("expires", date.today()),
        )
        wanted = select(RecordRow).where(col(RecordRow.live), within(collections), suspect).order_by(col(RecordRow.key))
        with self._database.read() as session:
            records = list(map(record_of, session.exec(wanted.limit(_MAX_CANDIDATES))))
        items: dict[object, ReviewItem] = {}
        for record in records:
            reasons = _reasons(record, cutoff)
            if not reasons or (owner and owner.casefold() != (record.owner or "").casefold()):
                continue
            is_of_page = record.path and reasons[0] in ("expired", "old")
            key = (record.collection, *((record.path, record.reviewed, record.owner) if is_of_page else (record.id,)))
            if key in items:
                items[key].same_page.append(record.id)
            else:
                shown = record.model_dump(include={"id", "collection", "title", "path", "owner", "reviewed"})
                items[key] = ReviewItem(**shown, reasons=reasons, same_page=[])
        return sorted(items.values(), key=lambda item: (_URGENCY.index(item.reasons[0]), item.reviewed or ""))


def _dated_before(kind: str, day: date) -> ColumnElement[bool]:
    dated = select(LabelRow.record_key).where(LabelRow.kind == kind, LabelRow.label < day.isoformat())
    return col(RecordRow.key).in_(dated)


def _reasons(record: Record, cutoff: date) -> list[Reason]:
    """A record that someone marked as outdated has had its review."""
    is_current = not record.outdated or record.is_expired
    holds = (
        bool(record.source_changed),
        is_current and any(solution.not_helped > solution.helped for solution in record.solutions),
        record.is_expired,
        is_current and (record.last_checked or cutoff) < cutoff,
    )
    return [reason for reason, is_so in zip(_URGENCY, holds, strict=True) if is_so]
