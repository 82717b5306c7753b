"""What the knowledge base was worth: how much it answered, where, and with which records. Only counts are kept."""

import threading
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import delete, func
from sqlmodel import Session, col, select

from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.filters import Collections
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import find_row, record_of, within
from fixbase.kb.store.tables import AnswerDayRow, DigestRow, RecordRow, ServedDayRow, VoteRow

WEEKS = 8
_EVERY_COLLECTION = "*"
_FIXES = 5
_CANDIDATES = 4 * _FIXES


class Share(BaseModel):
    asked: int = 0
    answered: int = 0

    @property
    def percent(self) -> int:
        return round(100 * self.answered / self.asked) if self.asked else 0


class Week(Share):
    start: date = Field(description="Its Monday.")


class Helpful(BaseModel):
    id: str
    collection: str
    title: str
    helped: int = Field(description="People who ever said that it fixed their problem.")
    served: int = Field(description="How often it was the answer in these weeks.")


class Figures(BaseModel):
    weeks: list[Week] = Field(description="Oldest first. The last is this week, so far.")
    interfaces: dict[str, Share] = Field(description="Over these weeks, the most used first.")
    fixes: list[Helpful] = Field(description="The records that helped most.")


class Worth:
    """A search is filed under the collections that it saw, and counted only for those who see all of them."""

    def __init__(self, database: Database, days: int) -> None:
        self._database, self._days = database, days
        self._lock = threading.Lock()
        self._asked: Counter[tuple[str, str, bool]] = Counter()
        self._served: Counter[tuple[str, str]] = Counter()
        self._expired_on: date | None = None

    def note(self, reply: SearchReply, collections: Collections, interface: str) -> None:
        """Counts in memory, so that no search waits for a write. `save` stores the counts."""
        if not self._days:
            return
        scope = _EVERY_COLLECTION if collections is None else " ".join(sorted(collections))
        with self._lock:
            self._asked[scope, interface, reply.verdict == "match"] += 1
            if reply.verdict == "match" and reply.results[0].solutions:
                self._served[reply.results[0].collection, reply.results[0].id] += 1

    def save(self) -> None:
        with self._lock:
            asked, served = self._asked, self._served
            self._asked, self._served = Counter(), Counter()
        if not asked:
            return
        self.expire()
        day = _today().isoformat()
        with self._database.write() as write:
            session = write.session
            for (scope, interface, answered), count in asked.items():
                row = session.get(AnswerDayRow, (day, scope, interface))
                row = row or AnswerDayRow(day=day, scope=scope, interface=interface, asked=0, answered=0)
                session.add(
                    row.sqlmodel_update({"asked": row.asked + count, "answered": row.answered + count * answered})
                )
            for (collection, record_id), count in served.items():
                times = session.get(ServedDayRow, (day, collection, record_id))
                times = times or ServedDayRow(day=day, collection=collection, record_id=record_id, served=0)
                session.add(times.sqlmodel_update({"served": times.served + count}))

    def expire(self) -> None:
        if self._expired_on != _today():
            first = (_today() - timedelta(self._days - 1)).isoformat()
            with self._database.write() as write:
                for table in (AnswerDayRow, ServedDayRow):
                    write.session.exec(delete(table).where(col(table.day) < first))
            self._expired_on = _today()

    def figures(self, collections: Collections = None, *, weeks: int = WEEKS, weeks_ago: int = 0) -> Figures:
        self.save()
        first = _this_monday() - timedelta(weeks=weeks_ago + weeks - 1)
        days = first.isoformat(), (first + timedelta(7 * weeks - 1)).isoformat()
        by_week = [Week(start=first + timedelta(weeks=number)) for number in range(weeks)]
        by_interface: dict[str, Share] = {}
        with self._database.read() as session:
            for row in session.exec(select(AnswerDayRow).where(col(AnswerDayRow.day).between(*days))):
                if collections is None or set(row.scope.split()) <= set(collections):
                    week: Share = by_week[(date.fromisoformat(row.day) - first).days // 7]
                    for share in [week, by_interface.setdefault(row.interface, Share())] if row.interface else [week]:
                        share.asked, share.answered = share.asked + row.asked, share.answered + row.answered
            fixes = _most_helpful(session, collections, days)
        interfaces = dict(sorted(by_interface.items(), key=lambda pair: (-pair[1].asked, pair[0])))
        return Figures(weeks=by_week, interfaces=interfaces, fixes=fixes)

    def is_digest_sent(self) -> bool:
        """For this week."""
        with self._database.read() as session:
            return session.get(DigestRow, _this_monday().isoformat()) is not None

    def note_digest_sent(self) -> None:
        with self._database.write() as write:
            write.session.exec(delete(DigestRow))
            write.session.add(DigestRow(week=_this_monday().isoformat()))


def _this_monday() -> date:
    return _today() - timedelta(_today().weekday())


def _today() -> date:
    return datetime.now(UTC).date()


def _most_helpful(session: Session, collections: Collections, days: tuple[str, str]) -> list[Helpful]:
    """People's word counts before the times that a record was served."""
    total, named = func.sum(ServedDayRow.served), (ServedDayRow.collection, ServedDayRow.record_id)
    served = select(*named, total).where(col(ServedDayRow.day).between(*days)).group_by(*named)
    if collections is not None:
        served = served.where(col(ServedDayRow.collection).in_(collections))
    records: dict[int, Record] = {}
    times: Counter[int] = Counter()
    for collection, record_id, count in session.exec(served.order_by(total.desc()).limit(_CANDIDATES)).all():
        try:
            row = find_row(session, record_id, [collection])
        except NotFoundError:
            continue
        records[row.key] = record_of(row)
        times[row.key] += count
    voted = select(VoteRow.record_key).join(RecordRow, col(RecordRow.key) == VoteRow.record_key)
    voted = voted.where(col(VoteRow.helped), col(RecordRow.live), within(collections)).group_by(col(VoteRow.record_key))
    for key in session.exec(voted.order_by(func.count().desc()).limit(_CANDIDATES)).all():
        records[key] = record_of(session.get_one(RecordRow, key))
    fixes = _helpful(records.items(), times)
    return sorted(fixes, key=lambda fix: (-fix.helped, -fix.served, fix.id))[:_FIXES]


def _helpful(records: Iterable[tuple[int, Record]], times: Counter[int]) -> Iterable[Helpful]:
    for key, record in records:
        helped = sum(solution.helped for solution in record.solutions)
        if helped or times[key]:
            title = record.title or record.id
            yield Helpful(id=record.id, collection=record.collection, title=title, helped=helped, served=times[key])
