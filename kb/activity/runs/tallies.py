"""One running total for each failure and collection, so that no answer and no page has to read the runs."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import IntEnum
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from fixbase.kb.activity.runs.sql import Sql
from fixbase.kb.failure_history import Ending, History

State = Literal["open", "drafted", "fixed"]

DAY = 86400
MAX_ENDINGS = 5
_ENDINGS_READ = 50  # one commit may end a failure in many jobs


class Retry(IntEnum):
    """What came after a failed run on the same commit."""

    NONE = 0
    FAILED = 1
    PASSED_LATER = 2
    PASSED = 3


class Seen(NamedTuple):
    """The columns of a failed run that its tally counts."""

    key: str
    fingerprint: str
    collection: str
    project: str
    job: str
    at: float
    retry: int
    ended_by: str | None  # the key of a passing run


SEEN = ", ".join(Seen._fields)


class Found(NamedTuple):
    """An error of a failed log."""

    fingerprint: str
    error: str
    is_vague: bool  # it says only that something failed


class Fix(BaseModel):
    id: str
    collection: str


class Tally(BaseModel):
    fingerprint: str
    collection: str
    error: str = ""
    job: str = ""  # that printed `error`
    error_at: float = 0
    is_vague: bool = False
    count: int = 0
    first_seen: float = 0
    last_seen: float = 0
    retries: int = 0
    retries_passed: int = 0
    flakes: int = 0
    projects: dict[str, int] = Field(default_factory=dict)
    days: dict[int, int] = Field(default_factory=dict)  # by days since 1970, in UTC
    endings: list[Ending] = Field(default_factory=list)
    declined_through: float = 0  # endings up to this time are no drafts
    fix: Fix | None = None  # what a search last gave
    confirmed: Fix | None = None  # what an editor wrote for it
    checked_through: int = 0  # how far the store had come when a fix was last looked for

    @property
    def draft(self) -> Ending | None:
        if self.fix or self.is_vague or not self.endings or self.endings[0].at.timestamp() <= self.declined_through:
            return None
        return self.endings[0]

    @property
    def state(self) -> State:
        return "fixed" if self.fix else "drafted" if self.draft else "open"


def history_of(tallies: Sequence[Tally]) -> History:
    """Of one failure, over the collections in which it was seen."""
    projects = sum((Counter(each.projects) for each in tallies), Counter[str]())
    latest = max(tallies, key=lambda each: (each.error_at, each.error))
    return History(
        fingerprint=latest.fingerprint,
        error=latest.error,
        count=sum(each.count for each in tallies),
        first_seen=moment(min(each.first_seen for each in tallies)),
        last_seen=moment(max(each.last_seen for each in tallies)),
        projects=sorted(projects, key=lambda name: (-projects[name], name)),
        flaky=any(each.flakes for each in tallies),
        retries=sum(each.retries for each in tallies),
        retries_passed=sum(each.retries_passed for each in tallies),
        ended_by=_latest([ending for each in tallies for ending in each.endings]),
    )


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def row_of(tally: Tally) -> dict[str, str | float]:
    return {
        "fingerprint": tally.fingerprint,
        "collection": tally.collection,
        "state": tally.state,
        "occurrences": tally.count,
        "flakes": tally.flakes,
        "first_seen": tally.first_seen,
        "last_seen": tally.last_seen,
        "tally": tally.model_dump_json(exclude_defaults=True),
    }


class Tallies:
    """The tallies that one transaction changes. A run that changes is taken out as it was, and put in as it is."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._loaded: dict[tuple[str, str], Tally] = {}
        self._endings: Counter[tuple[str, str, str]] = Counter()
        self._shrunk: set[tuple[str, str]] = set()

    def get(self, fingerprint: str, collection: str) -> Tally:
        key = fingerprint, collection
        if key not in self._loaded:
            stored = self._sql.one("SELECT tally FROM failures WHERE fingerprint = ? AND collection = ?", *key)
            new = Tally(fingerprint=fingerprint, collection=collection)
            self._loaded[key] = Tally.model_validate_json(stored) if stored else new
        return self._loaded[key]

    def add(self, seen: Seen, found: Found) -> Tally:
        tally = self._count(seen, 1)
        tally.first_seen, tally.last_seen = min(tally.first_seen or seen.at, seen.at), max(tally.last_seen, seen.at)
        if (seen.at, found.error, seen.job) > (tally.error_at, tally.error, tally.job):
            tally.error, tally.is_vague, tally.job, tally.error_at = found.error, found.is_vague, seen.job, seen.at
        return tally

    def remove(self, seen: Seen) -> None:
        self._count(seen, -1)
        self._shrunk.add((seen.fingerprint, seen.collection))

    def replace(self, before: Seen, after: Seen) -> None:
        self._count(before, -1)
        self._count(after, 1)

    def save(self) -> None:
        """Call it once the runs are stored, as it reads them."""
        changes = {key: change for key, change in self._endings.items() if change}
        for ending, change in changes.items():
            self._save_ending(*ending, change)
        for fingerprint, collection in {ending[:2] for ending in changes}:
            self.get(fingerprint, collection).endings = self._stored_endings(fingerprint, collection)
        for key, tally in self._loaded.items():
            if not tally.count:
                self._sql("DELETE FROM failures WHERE fingerprint = ? AND collection = ?", *key)
                continue
            if key in self._shrunk:
                tally.first_seen, tally.last_seen = (
                    self._sql.one(f"SELECT {end}(at) FROM runs WHERE fingerprint = ? AND collection = ?", *key)
                    for end in ("min", "max")
                )
            self._sql.insert("failures", row_of(tally), replacing="fingerprint, collection")

    def _count(self, seen: Seen, step: int) -> Tally:
        tally, day = self.get(seen.fingerprint, seen.collection), int(seen.at // DAY)
        tally.count += step
        tally.retries += step * (seen.retry != Retry.NONE)
        tally.retries_passed += step * (seen.retry == Retry.PASSED)
        tally.flakes += step * (seen.retry >= Retry.PASSED_LATER)
        tally.projects[seen.project] = tally.projects.get(seen.project, 0) + step
        tally.days[day] = tally.days.get(day, 0) + step
        if not tally.projects[seen.project]:
            del tally.projects[seen.project]
        if not tally.days[day]:
            del tally.days[day]
        if seen.ended_by:
            self._endings[seen.fingerprint, seen.collection, seen.ended_by] += step
        return tally

    def _save_ending(self, fingerprint: str, collection: str, run_key: str, change: int) -> None:
        key, same = (fingerprint, collection, run_key), "fingerprint = ? AND collection = ? AND run_key = ?"
        stored = self._sql.one(f"SELECT failures FROM endings WHERE {same}", *key)
        if stored is None:
            self._sql("INSERT INTO endings SELECT ?, ?, key, at, ? FROM runs WHERE key = ?", *key[:2], change, run_key)
        elif stored + change:
            self._sql(f"UPDATE endings SET failures = ? WHERE {same}", stored + change, *key)
        else:
            self._sql(f"DELETE FROM endings WHERE {same}", *key)

    def _stored_endings(self, fingerprint: str, collection: str) -> list[Ending]:
        rows = self._sql(
            "SELECT sha, message, files, url, project, job, at FROM runs WHERE key IN (SELECT run_key FROM endings"
            f" WHERE fingerprint = ? AND collection = ? ORDER BY at DESC, run_key LIMIT {_ENDINGS_READ})",
            fingerprint,
            collection,
        )
        return _latest(
            [
                Ending(
                    commit=sha, message=text, files=json.loads(files), url=url, project=project, job=job, at=moment(at)
                )
                for sha, text, files, url, project, job, at in rows
            ]
        )


def _latest(endings: list[Ending]) -> list[Ending]:
    distinct: dict[tuple[str, str], Ending] = {}
    for ending in sorted(endings, key=lambda each: (each.at, each.project, each.job, each.commit), reverse=True):
        distinct.setdefault((ending.project, ending.commit), ending)
    return list(distinct.values())[:MAX_ENDINGS]
