"""Reads the failures' histories, and keeps track of which have a fix."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from fixbase.kb.activity.runs.confirmed import put_first
from fixbase.kb.activity.runs.sql import Sql, marks
from fixbase.kb.activity.runs.tallies import DAY, Fix, Tallies, Tally, history_of
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.failure_history import Ending, History
from fixbase.kb.failures import fingerprint as fingerprint_of
from fixbase.kb.filters import Collections, Filters
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.results import SearchReply
from fixbase.kb.store.codec import chunks
from fixbase.kb.store.database import Database
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable

View = Literal["frequent", "new", "flaky", "unfixed", "drafts"]

CHART_DAYS = 28
NEW_DAYS = 7
_MOST_COUNTED = 1000
_WHOLE_PASTE = 1200  # characters
_REFRESHED, _REFRESH_SECONDS = 100, 1
_MAX_OF_A_COMMIT = 2000
# Each is one range of an index. A view is the best of its ranges, over the collections.
_RANGES: dict[View, tuple[str, ...]] = {
    "frequent": ("state = 'open'", "state = 'drafted'", "state = 'fixed'"),
    "unfixed": ("state = 'open'", "state = 'drafted'"),
    "drafts": ("state = 'drafted'",),
    "flaky": ("flakes > 0",),
    "new": ("first_seen > {week_ago}",),
}


class Listed(History):
    days: list[int] = Field(description=f"Failed runs on each of the last {CHART_DAYS} days in UTC, oldest first.")
    job: str = Field(description="That last failed with it.")
    fix: Fix | None = Field(description="The record that answers it.")
    draft: Ending | None = Field(description="The commit that an editor may confirm as its fix.")
    collection: str = Field(description="In which its draft was seen, or else most of its runs.")
    names_cause: bool = Field(description="False if the error says only that the job failed.")


class Occurrence(BaseModel):
    """A run. The fingerprint is null if it passed."""

    fingerprint: str | None
    project: str
    job: str
    branch: str
    commit: str
    url: str | None
    at: datetime


_OCCURRENCE = "SELECT fingerprint, project, job, branch, sha, url, at FROM runs"


@dataclass(frozen=True)
class Failures:
    _database: Database
    _search: Callable[[str, int, Filters], SearchReply]

    def history(self, fingerprint: str, collections: Collections = None) -> History | None:
        same = self._first_known([fingerprint], collections)
        return history_of(same) if same else None

    def add_history(self, reply: SearchReply, paste: str, collections: Collections) -> None:
        """That of the first of its errors that has one. If that is the likeliest, its confirmed fix comes first.

        An error that is copied out of its log may be cut up differently, so a short paste is tried whole too.
        """
        if not self._database.rows("SELECT 1 FROM failures LIMIT 1"):  # quicker than fingerprinting the paste
            return
        names = [error.fingerprint for error in reply.errors]
        is_other = 0 < len(paste) <= _WHOLE_PASTE and all(error.text != paste.strip() for error in reply.errors)
        likeliest = ([fingerprint_of(redact(paste))] if is_other else []) + names[:1]
        if same := self._first_known(likeliest + names[1:], collections):
            reply.history = history_of(same)
            for each in same:
                if each.confirmed and each.fingerprint in likeliest:
                    put_first(reply, each.confirmed)

    def get(self, fingerprint: str, collections: Collections = None) -> Listed:
        with self._reading() as sql:
            if found := _tallies(sql, [storable(fingerprint)], collections):
                return _listed(found[0], collections)
        raise NotFoundError("No run that is still kept failed with that fingerprint. The list of failures has them.")

    def listed(self, view: View = "frequent", collections: Collections = None, *, limit: int = 50) -> list[Listed]:
        """The most frequent first. Only the leaders of each collection are read, and their counts then added up."""
        with self._reading() as sql:
            counts: Counter[str] = Counter()
            for collection, where in _ranges(sql, view, collections):
                leaders = f"SELECT fingerprint, occurrences FROM failures WHERE collection = ? AND {where}"
                order = "ORDER BY occurrences DESC, last_seen DESC, fingerprint DESC"
                counts.update(dict(sql(f"{leaders} {order} LIMIT ?", collection, 2 * limit)))
            least = min((count for _, count in counts.most_common(2 * limit)), default=0)
            found = _tallies(sql, [name for name, count in counts.items() if count >= least], collections)
        found = [same for same in found if _belongs(view, same, collections)]
        found.sort(key=_rank, reverse=True)
        return [_listed(same, collections) for same in found[:limit]]

    def count(self, view: View, collections: Collections = None) -> int:
        """It stops at 1,000."""
        with self._reading() as sql:
            names: set[str] = set()
            for collection, where in _ranges(sql, view, collections):
                some = f"SELECT fingerprint FROM failures WHERE collection = ? AND {where} LIMIT {_MOST_COUNTED}"
                names.update(name for (name,) in (sql(some, collection) if len(names) < _MOST_COUNTED else ()))
        return min(len(names), _MOST_COUNTED)

    def occurrences(self, fingerprint: str, collections: Collections = None, *, limit: int = 20) -> list[Occurrence]:
        """The latest first."""
        latest = f"{_OCCURRENCE} WHERE fingerprint = ? AND collection = ? ORDER BY at DESC LIMIT ?"
        with self._reading() as sql:
            rows = [row for name in _visible(sql, collections) for row in sql(latest, fingerprint, name, limit)]
        return sorted(map(_occurrence, rows), key=lambda each: each.at, reverse=True)[:limit]

    def runs_of(self, commit: str, *, project: str, branch: str, collection: str) -> list[Occurrence]:
        """The earliest first."""
        same = "sha = ? AND project = ? AND branch = ? AND collection = ?"
        with self._reading() as sql:
            latest = f"{_OCCURRENCE} WHERE {same} ORDER BY at DESC, key LIMIT {_MAX_OF_A_COMMIT}"
            return [_occurrence(row) for row in reversed(sql(latest, commit, project, branch, collection))]

    def confirm(self, fingerprint: str, collection: str, fix: Fix) -> None:
        with self._changing(fingerprint, collection) as tally:
            tally.fix = tally.confirmed = fix

    def discard_draft(self, fingerprint: str, collections: Collections = None) -> None:
        """The history keeps the commit. A later one that ends the failure is a draft again."""
        self.get(fingerprint, collections)
        with self._reading() as sql:
            drafted = [each for same in _tallies(sql, [fingerprint], collections) for each in same if each.draft]
        for each in drafted:
            with self._changing(fingerprint, each.collection) as tally:
                tally.declined_through = each.endings[0].at.timestamp()

    def look_for_fixes(self, fingerprints: Sequence[str], collections: Collections, *, seconds: float) -> bool:
        """Searches again for those that were checked before the records last changed. True if one gained or lost a fix.

        It stops after `seconds`, and the next call carries on.
        """
        store, deadline, has_changed = self._database.position(), time.monotonic() + seconds, False
        position = store.records + store.vectors
        with self._reading() as sql:
            tallies = [each for same in _tallies(sql, fingerprints, collections) for each in same]
        for due in [each for each in tallies if each.checked_through < position and not each.is_vague]:
            if time.monotonic() > deadline:
                break
            within = Filters(collections=[due.collection, DEFAULT_COLLECTION])
            fix = fix_in(self._search(due.error, 3, within), due.collection)
            with self._changing(due.fingerprint, due.collection) as tally:
                if tally.fix == due.fix:  # else an editor has just written one
                    tally.fix, tally.checked_through = fix, position
            has_changed |= fix != due.fix
        return has_changed

    def refresh_fixes(self) -> None:
        """A server's chore, so that the first pages of each view seldom have to search."""
        names = [each.fingerprint for view in _RANGES for each in self.listed(view, limit=_REFRESHED)]
        self.look_for_fixes(list(dict.fromkeys(names)), None, seconds=_REFRESH_SECONDS)

    def _first_known(self, fingerprints: Sequence[str], collections: Collections) -> list[Tally]:
        statement = "SELECT fingerprint, collection, tally FROM failures WHERE fingerprint IN ({})"
        rows = self._database.rows(statement, fingerprints) if fingerprints else []
        for wanted in fingerprints:
            if same := [tally for name, place, tally in rows if name == wanted and _sees(collections, place)]:
                return list(map(Tally.model_validate_json, same))
        return []

    @contextmanager
    def _reading(self) -> Iterator[Sql]:
        with self._database.read() as session:
            yield Sql(session)

    @contextmanager
    def _changing(self, fingerprint: str, collection: str) -> Iterator[Tally]:
        with self._database.write() as write:
            tallies = Tallies(Sql(write.session))
            yield tallies.get(fingerprint, collection)
            tallies.save()


def fix_in(reply: SearchReply, collection: str) -> Fix | None:
    """The known fix for a run of that collection. General advice is none, as the cause is still to be found."""
    if reply.verdict != "match":
        return None
    first = reply.results[0]
    is_fix = first.solutions and not first.general and first.collection in (collection, DEFAULT_COLLECTION)
    return Fix(id=first.id, collection=first.collection) if is_fix else None


def _sees(collections: Collections, collection: str) -> bool:
    return collections is None or collection in collections


def _visible(sql: Sql, collections: Collections) -> list[str]:
    """The collections that have failures, by one step through the index for each."""
    names = [""]
    while name := sql.one("SELECT min(collection) FROM failures WHERE collection > ?", names[-1]):
        names.append(name)
    return [name for name in names[1:] if _sees(collections, name)]


def _ranges(sql: Sql, view: View, collections: Collections) -> list[tuple[str, str]]:
    wheres = [where.format(week_ago=time.time() - NEW_DAYS * DAY) for where in _RANGES[view]]
    return [(collection, where) for collection in _visible(sql, collections) for where in wheres]


def _tallies(sql: Sql, fingerprints: Sequence[str], collections: Collections) -> list[list[Tally]]:
    """Those of each failure that has any, in the order given."""
    found: dict[str, list[Tally]] = {name: [] for name in fingerprints}
    for some in chunks(fingerprints):
        for collection, stored in sql(
            f"SELECT collection, tally FROM failures WHERE fingerprint IN ({marks(some)})", *some
        ):
            if _sees(collections, collection):
                tally = Tally.model_validate_json(stored)
                found[tally.fingerprint].append(tally)
    return [same for same in found.values() if same]


def _rank(same: list[Tally]) -> tuple[int, float, str]:
    return sum(each.count for each in same), max(each.last_seen for each in same), same[0].fingerprint


def _belongs(view: View, same: list[Tally], collections: Collections) -> bool:
    """A failure that is new to one collection may be old in another."""
    if view == "new":
        return min(each.first_seen for each in same) > time.time() - NEW_DAYS * DAY
    return view not in ("unfixed", "drafts") or not _fix(same, collections)


def _fix(same: list[Tally], collections: Collections) -> Fix | None:
    return next((each.fix for each in same if each.fix and _sees(collections, each.fix.collection)), None)


def _listed(same: list[Tally], collections: Collections) -> Listed:
    today, fix = int(time.time() // DAY), _fix(same, collections)
    home = max(same, key=lambda each: (each.draft.at.timestamp() if each.draft else 0, each.count, each.collection))
    return Listed(
        **dict(history_of(same)),
        days=[sum(each.days.get(day, 0) for each in same) for day in range(today - CHART_DAYS + 1, today + 1)],
        job=max(same, key=lambda each: each.error_at).job,
        fix=fix,
        draft=None if fix else home.draft,
        collection=home.collection,
        names_cause=not home.is_vague,
    )


def _occurrence(row: Sequence[object]) -> Occurrence:
    return Occurrence.model_validate(dict(zip(Occurrence.model_fields, row, strict=True)))
