"""Works out what followed each failed run: a retry, or a later commit that passed.

A stream is the runs of one job on one branch. A commit's place in it is the time of its earliest run, so running an
old commit again does not make it a later one. All of this is derived from the stored runs, whatever their order of
arrival, and only the part of the stream that a new run can change is read.
"""

import math
from typing import NamedTuple

from fixbase.kb.activity.runs.sql import Sql
from fixbase.kb.activity.runs.tallies import SEEN, Retry, Seen, Tallies

_RUNS_OF_A_COMMIT = 200  # the latest; a scheduled job may run thousands of times on one commit


class _Run(NamedTuple):
    seen: Seen
    attempt: str
    is_timed: bool
    is_green: bool
    place: float

    @property
    def has_failed(self) -> bool:
        return self.seen.fingerprint is not None


def settle(sql: Sql, tallies: Tallies, stream: str, commit: str) -> None:
    """Call it after a run on that commit was stored, with its own time as its place."""
    rows = sql(
        f"SELECT attempt, timed, green, place, {SEEN} FROM runs WHERE sha = ? AND stream = ?"
        f" ORDER BY at DESC, key DESC LIMIT {_RUNS_OF_A_COMMIT}",
        commit,
        stream,
    )
    runs = [_Run(Seen(*row[4:]), *row[:4]) for row in reversed(rows)]
    place = min(run.place for run in runs)
    if any(run.place != place for run in runs):
        sql("UPDATE runs SET place = ? WHERE sha = ? AND stream = ? AND place > ?", place, commit, stream, place)
    if not all(run.is_timed for run in runs):  # the order of arrival proves nothing
        runs.sort(key=lambda run: not run.has_failed)
    green = _green(runs)
    changed = [run for run in runs if run.is_green != (run.seen.key in green)]
    sql.many("UPDATE runs SET green = ? WHERE key = ?", [(not run.is_green, run.seen.key) for run in changed])
    enders = _Enders(sql, stream)
    failed = [(run.seen, _retry(run, runs[at + 1 :], green)) for at, run in enumerate(runs) if run.has_failed]
    _store(sql, tallies, [(seen, retry, enders.after(place, retry)) for seen, retry in failed])
    # This commit may have become the first to pass after earlier failures, or have ceased to be it.
    was_green = [run for run in runs if run.is_green]
    first = next((run for run in runs if run.seen.key in green), None)
    if first != next(iter(was_green), None) or any(run.place != place for run in was_green):
        low = sql.one("SELECT max(place) FROM runs WHERE stream = ? AND green = ? AND place < ?", stream, True, place)
        earlier = sql(
            f"SELECT place, {SEEN} FROM runs WHERE stream = ? AND green = ? AND place >= ? AND place <= ?"
            " AND fingerprint IS NOT NULL AND sha <> '' ORDER BY place",
            stream,
            False,
            low or 0,
            max([place, *(run.place for run in was_green)]),
        )
        enders, affected = _Enders(sql, stream), [(row[0], Seen(*row[1:])) for row in earlier]
        _store(sql, tallies, [(seen, seen.retry, enders.after(at, seen.retry)) for at, seen in affected])


def _green(runs: list[_Run]) -> set[str]:
    """The keys of the passing runs. One leg of a matrix that passes beside a failed one does not count."""
    red = {run.attempt for run in runs if run.has_failed and run.attempt}
    return {run.seen.key for run in runs if not run.has_failed and run.attempt not in red}


def _retry(run: _Run, later: list[_Run], green: set[str]) -> Retry:
    passes = [each.seen.key in green for each in later if not run.attempt or each.attempt != run.attempt]
    if not passes:
        return Retry.NONE
    return Retry.PASSED if passes[0] else Retry.PASSED_LATER if any(passes) else Retry.FAILED


class _Enders:
    """The first passing run of a later commit. Ask in rising order of place."""

    def __init__(self, sql: Sql, stream: str) -> None:
        self._sql, self._stream = sql, stream
        self._next: tuple[float, str | None] = (-math.inf, None)

    def after(self, place: float, retry: int) -> str | None:
        if retry >= Retry.PASSED_LATER:  # it needed no commit to pass
            return None
        if self._next[0] <= place:
            found = self._sql(
                "SELECT place, key FROM runs WHERE stream = ? AND green = ? AND place > ?"
                " ORDER BY place, at, key LIMIT 1",
                self._stream,
                True,
                place,
            )
            self._next = found[0] if found else (math.inf, None)
        return self._next[1]


def _store(sql: Sql, tallies: Tallies, outcomes: list[tuple[Seen, int, str | None]]) -> None:
    changed = [(seen, int(retry), ender) for seen, retry, ender in outcomes if (retry, ender) != seen[-2:]]
    for seen, retry, ender in changed:
        tallies.replace(seen, seen._replace(retry=retry, ended_by=ender))
    sql.many("UPDATE runs SET retry = ?, ended_by = ? WHERE key = ?", [(*rest, seen.key) for seen, *rest in changed])
