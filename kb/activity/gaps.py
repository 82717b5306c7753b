"""What people searched for in vain, and how many searches were answered. No paste is kept."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from pydantic import BaseModel
from sqlalchemy import delete, update
from sqlmodel import Session, col, select

from fixbase.kb.failures.fingerprints import fingerprint, outline
from fixbase.kb.filters import Collections
from fixbase.kb.results import SearchReply
from fixbase.kb.store.database import Database
from fixbase.kb.store.tables import GapRow, SearchDayRow
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.text.masking import signature
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable

_EVERY_COLLECTION = "*"
_MAX_QUESTION = 8_000
_MAX_UNSAVED = 10_000
_MAX_LISTED = 5_000
_MAX_CHECKS_PER_LISTING = 200
_EXPIRE_EVERY_SECONDS = 3600

# Rows are grouped as they are read, so those that an earlier method stored join the new ones.
_fingerprint = lru_cache(4 * _MAX_LISTED)(lambda stored: fingerprint(redact(stored)))


class Gap(BaseModel):
    signature: str
    fingerprint: str
    searches: int
    first_seen: datetime
    last_seen: datetime


class SearchDay(BaseModel):
    day: date
    searches: int
    answered: int


class Gaps:
    """A search is filed under the collections that it saw, and shown only to those who see all of them."""

    def __init__(self, database: Database, days: int, is_answered: Callable[[str, Collections], bool]) -> None:
        self._database, self._days, self._is_answered = database, days, is_answered
        self._lock = threading.Lock()
        self._searches: Counter[tuple[str, bool]] = Counter()
        self._misses: Counter[tuple[str, str]] = Counter()
        self._expired_at = 0.0

    def note(self, query: str, reply: SearchReply, collections: Collections = None) -> None:
        """Counts a search in memory, so that none waits for a write. `save` stores the counts."""
        if not self._days or not query.strip() or reply.nothing_failed:
            return
        scope = _EVERY_COLLECTION if collections is None else " ".join(sorted(collections))
        answered = reply.verdict == "match"
        if alert := reply.alert:  # searching for this text again finds the runbook, once it is written
            missed = "" if alert.found_by else f"[FIRING] {alert.name}"
        else:
            missed = "" if answered else _sought(query, reply)
        with self._lock:
            self._searches[scope, answered] += 1
            if missed and len(self._misses) < _MAX_UNSAVED:
                self._misses[missed, scope] += 1

    def save(self) -> None:
        with self._lock:
            searches, misses = self._searches, self._misses
            self._searches, self._misses = Counter(), Counter()
        if not searches:
            return
        self.expire()
        now, today = time.time(), _today().isoformat()
        with self._database.write() as write:
            session = write.session
            for (scope, answered), count in searches.items():
                day = session.get(SearchDayRow, (today, scope))
                day = day or SearchDayRow(day=today, scope=scope, searches=0, answered=0)
                day.sqlmodel_update({"searches": day.searches + count, "answered": day.answered + count * answered})
                session.add(day)
            for (missed, scope), count in misses.items():
                gap = session.get(GapRow, (missed, scope))
                gap = gap or GapRow(
                    signature=missed, scope=scope, searches=0, first_seen=now, last_seen=now, checked_through=0
                )
                gap.sqlmodel_update({"searches": gap.searches + count, "last_seen": now})
                session.add(gap)

    def expire(self) -> None:
        """Drops what is past the retention, and everything where that is off. Cheap to call often."""
        if time.time() - self._expired_at < _EXPIRE_EVERY_SECONDS:
            return
        first_day = _today() - timedelta(days=self._days - 1)
        with self._database.write() as write:
            write.session.exec(delete(GapRow).where(col(GapRow.last_seen) <= time.time() - self._days * 86400))
            write.session.exec(delete(SearchDayRow).where(col(SearchDayRow.day) < first_day.isoformat()))
        self._expired_at = time.time()

    def dismiss(self, dismissed: str, collections: Collections = None) -> None:
        """Forgets the gap that has this signature, until someone searches for it again."""
        self.save()
        with self._database.write() as write:
            visible = col(GapRow.scope).in_(_visible_scopes(write.session, collections))
            signatures = write.session.exec(select(GapRow.signature).where(visible).distinct()).all()
            for same in [each for each in signatures if _fingerprint(each) == _fingerprint(storable(dismissed))]:
                write.session.exec(delete(GapRow).filter_by(signature=same).where(visible))

    def askers(self, error: str, collections: Collections = None) -> Counter[tuple[str, ...] | None]:
        """How often this error was sought in vain, by the collections that the asker saw. None is all of them."""
        self.save()
        wanted, found = _fingerprint(storable(error)), Counter[tuple[str, ...] | None]()
        with self._database.read() as session:
            visible = select(GapRow).where(col(GapRow.scope).in_(_visible_scopes(session, collections)))
            for row in session.exec(visible.order_by(col(GapRow.searches).desc()).limit(_MAX_LISTED)):
                if _fingerprint(row.signature) == wanted:
                    found[None if row.scope == _EVERY_COLLECTION else tuple(row.scope.split())] += row.searches
        return found

    def open(self, collections: Collections = None, *, limit: int = 50) -> list[Gap]:
        """Most searched first. A gap that a record has come to match is closed on the way."""
        self.save()
        self.expire()
        store = self._database.position()
        position = store.records + store.vectors  # a vector that arrives after its record may be what makes the match
        with self._database.read() as session:
            visible = select(GapRow).where(col(GapRow.scope).in_(_visible_scopes(session, collections)))
            rows = session.exec(visible.order_by(col(GapRow.searches).desc()).limit(_MAX_LISTED)).all()
        grouped: dict[str, list[GapRow]] = {}
        for row in rows:
            grouped.setdefault(_fingerprint(row.signature), []).append(row)
        gaps: list[Gap] = []
        checks = 0
        for same in sorted(grouped.values(), key=lambda same: (-sum(row.searches for row in same), same[0].signature)):
            if len(gaps) == limit:
                break
            due = [row for row in same if row.checked_through < position and checks < _MAX_CHECKS_PER_LISTING]
            checks += len(due)
            if still_open := [row for row in same if row not in due or not self._close_if_answered(row, position)]:
                gaps.append(_gap(still_open))
        return gaps

    def days(self, collections: Collections = None, count: int = 30) -> list[SearchDay]:
        """The last `count` days in UTC, oldest first."""
        self.save()
        days = [SearchDay(day=_today() - timedelta(days=ago), searches=0, answered=0) for ago in range(count)][::-1]
        by_name = {day.day.isoformat(): day for day in days}
        with self._database.read() as session:
            for row in session.exec(select(SearchDayRow).where(col(SearchDayRow.day).in_(by_name))):
                if _visible(row.scope, collections):
                    by_name[row.day].searches += row.searches
                    by_name[row.day].answered += row.answered
        return days

    def _close_if_answered(self, row: GapRow, position: int) -> bool:
        answered = self._is_answered(row.signature, None if row.scope == _EVERY_COLLECTION else row.scope.split())
        change = delete(GapRow) if answered else update(GapRow).values(checked_through=position)
        with self._database.write() as write:
            write.session.exec(change.filter_by(signature=row.signature, scope=row.scope))
        return answered


def _sought(query: str, reply: SearchReply) -> str:
    """The signature to store. A question is cleaned first, as a colour code can part a secret from its name."""
    text = redact(storable(reply.errors[0].text)) if reply.errors else signature(clean_paste(query[:_MAX_QUESTION]))
    return outline(text)


def _today() -> date:
    return datetime.now(UTC).date()


def _visible(scope: str, collections: Collections) -> bool:
    return collections is None or set(scope.split()) <= set(collections)


def _visible_scopes(session: Session, collections: Collections) -> list[str]:
    return [scope for scope in session.exec(select(GapRow.scope).distinct()) if _visible(scope, collections)]


def _gap(rows: list[GapRow]) -> Gap:
    return Gap(
        signature=redact(max(rows, key=lambda row: row.last_seen).signature),  # older rules may have missed a secret
        fingerprint=_fingerprint(rows[0].signature),
        searches=sum(row.searches for row in rows),
        first_seen=datetime.fromtimestamp(min(row.first_seen for row in rows), UTC),
        last_seen=datetime.fromtimestamp(max(row.last_seen for row in rows), UTC),
    )
