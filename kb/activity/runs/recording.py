"""Stores runs and baselines, and drops them when their time is up."""

import json
import time
from typing import NamedTuple

from fixbase.kb.activity.runs.report import Run
from fixbase.kb.activity.runs.sequence import settle
from fixbase.kb.activity.runs.sql import Sql
from fixbase.kb.activity.runs.tallies import DAY, SEEN, Fix, Found, Retry, Seen, Tallies
from fixbase.kb.failures import Baseline, fingerprint, names_no_cause
from fixbase.kb.results import SearchReply
from fixbase.kb.store.codec import pack, unpack
from fixbase.kb.store.database import Database
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import digest, storable

NO_ERROR = "The job failed, and no error was found in its log."

_CANDIDATES = 3
_OPENING = 3  # lines
_MAX_REFILED = 200
_EXPIRED_AT_A_TIME = 500
_EXPIRE_EVERY_SECONDS = 3600


class Recorded(NamedTuple):
    is_new: bool
    fingerprint: str | None = None  # under which a failure is filed


class Runs:
    def __init__(self, database: Database, days: int) -> None:
        self._database, self._days = database, days
        self._expired_at = 0.0

    def keeps(self, run: Run) -> bool:
        """False if it is past the retention already, or runs are not recorded at all."""
        return bool(self._days) and (not run.finished_at or run.finished_at.timestamp() > self._cutoff())

    def baseline(self, run: Run, collection: str) -> Baseline | None:
        """Of the job's latest passing run, on any branch."""
        with self._database.translated_errors():
            rows = self._database.rows("SELECT shapes FROM baselines WHERE job_key = {}", [run.job_key(collection)])
            return Baseline(unpack(rows[0][0])) if rows else None

    def record_failure(self, run: Run, collection: str, reply: SearchReply, fix: Fix | None = None) -> Recorded:
        """`reply` is that of the search for its log, and `fix` the record that answers it."""
        job = run.job_key(collection)
        errors = [_found(error.text, job) for error in reply.errors[:_CANDIDATES]] or [_found(NO_ERROR, job)]
        with self._database.write() as write:
            sql = Sql(write.session)
            key, at, tallies = run.new_key(collection), _time_of(run), Tallies(sql)
            if filed := sql.one("SELECT fingerprint FROM runs WHERE key = ?", key):
                return Recorded(False, filed)
            seen = Seen(key, errors[0].fingerprint, collection, run.project, run.job, at, Retry.NONE, None)
            tally = tallies.add(seen, errors[0])
            if not tally.is_vague:
                tally.fix = tally.fix or fix
            if len(errors) > 1 and not sql("SELECT 1 FROM baselines WHERE job_key = ?", job):
                sql.insert("doubts", {"run_key": key, "job_key": job, "at": at, "errors": json.dumps(errors)})
            _insert(sql, tallies, run, collection, key, at, seen.fingerprint)
            tallies.save()
        return Recorded(True, seen.fingerprint)

    def record_pass(self, run: Run, collection: str, log: str) -> Recorded:
        """With an empty log, the job keeps the baseline that it has."""
        job, baseline = run.job_key(collection), Baseline.of(log) if log.strip() else None
        with self._database.write() as write:
            sql = Sql(write.session)
            key, at, tallies = run.new_key(collection), _time_of(run), Tallies(sql)
            if sql("SELECT 1 FROM runs WHERE key = ?", key):
                return Recorded(False)
            if baseline and at >= (sql.one("SELECT at FROM baselines WHERE job_key = ?", job) or 0):
                sql.insert("baselines", {"job_key": job, "at": at, "shapes": pack(baseline.data)}, replacing="job_key")
                _refile(sql, tallies, job, baseline)
            _insert(sql, tallies, run, collection, key, at, None)
            tallies.save()
        return Recorded(True)

    def expire(self) -> None:
        """Drops what is past the retention, and everything where that is off. Cheap to call often."""
        if time.time() - self._expired_at < _EXPIRE_EVERY_SECONDS:
            return
        cutoff = self._cutoff() if self._days else time.time() + 2 * DAY
        while self._expire_some(cutoff):
            pass
        self._expired_at = time.time()

    def _expire_some(self, cutoff: float) -> bool:
        """In short transactions, so that reports go on meanwhile."""
        with self._database.write() as write:
            sql = Sql(write.session)
            tallies = Tallies(sql)
            rows = sql(f"SELECT {SEEN} FROM runs WHERE at <= ? ORDER BY at LIMIT {_EXPIRED_AT_A_TIME}", cutoff)
            for seen in map(Seen._make, rows):
                if seen.fingerprint:
                    tallies.remove(seen)
            sql.many("DELETE FROM runs WHERE key = ?", [row[:1] for row in rows])
            tallies.save()
            if not rows:
                sql("DELETE FROM doubts WHERE at <= ?", cutoff)
                sql("DELETE FROM baselines WHERE at <= ?", cutoff)
        return bool(rows)

    def _cutoff(self) -> float:
        return time.time() - self._days * DAY


def _time_of(run: Run) -> float:
    return round(run.finished_at.timestamp() if run.finished_at else time.time(), 6)


def _found(text: str, job: str) -> Found:
    """`Process completed with exit code 1` in two jobs is not one failure, so such an error is counted by job."""
    error = redact(storable(text))
    is_vague = error == NO_ERROR or names_no_cause(error)
    return Found(fingerprint(error) + (f"-{job[:8]}" if is_vague else ""), error, is_vague)


def _insert(sql: Sql, tallies: Tallies, run: Run, collection: str, key: str, at: float, filed: str | None) -> None:
    stream = digest(run.job_key(collection), run.branch)
    row = {"key": key, "collection": collection, "project": run.project, "job": run.job, "branch": run.branch}
    row |= {"stream": stream, "sha": run.commit, "attempt": run.attempt}
    # Only the commit of a passing run is ever described.
    row |= {"message": "" if filed else run.message, "files": json.dumps([] if filed else run.files)}
    facts = {"url": run.url or None, "at": at, "place": at, "timed": bool(run.finished_at), "green": False}
    sql.insert("runs", {**row, **facts, "fingerprint": filed, "retry": Retry.NONE.value})
    if run.commit:
        settle(sql, tallies, stream, run.commit)


def _refile(sql: Sql, tallies: Tallies, job: str, baseline: Baseline) -> None:
    """A failure that came before the job had a baseline moves to its likeliest error that the passing run lacks."""
    doubts = sql(f"SELECT run_key, errors FROM doubts WHERE job_key = ? ORDER BY at DESC LIMIT {_MAX_REFILED}", job)
    for key, stored in doubts:
        errors = map(Found._make, json.loads(stored))
        new = next((each for each in errors if not all(baseline.holds(each.error.split("\n")[:_OPENING]))), None)
        for seen in map(Seen._make, sql(f"SELECT {SEEN} FROM runs WHERE key = ?", key)):
            if new and new.fingerprint != seen.fingerprint:
                tallies.remove(seen)
                tallies.add(seen._replace(fingerprint=new.fingerprint), new)
                sql("UPDATE runs SET fingerprint = ? WHERE key = ?", new.fingerprint, key)
    if doubts:
        sql("DELETE FROM doubts WHERE job_key = ?", job)
