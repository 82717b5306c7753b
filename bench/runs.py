"""Times a report against a plain search, and the Failures page against an empty one, beside many stored runs.

    python -m bench.runs [--database-url URL --empty-url URL] [--occurrences N] [--log FILE]...

The two URLs name empty PostgreSQL databases on this machine. It prints medians of CPU time, which for PostgreSQL
includes the server's, and of the time on the clock. The searches use words alone, which is their cheapest.
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from starlette.testclient import TestClient

from fixbase.api.http.settings import ServerSettings
from fixbase.api.server import create_app
from fixbase.ingest.decoding import decode
from fixbase.ingest.starter import load_starter
from fixbase.kb.activity.runs import Run
from fixbase.kb.activity.runs.tallies import DAY, Tally, moment, row_of
from fixbase.kb.failure_history import Ending
from fixbase.kb.failures import find_failures, fingerprint
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.settings import Settings
from fixbase.kb.store.database import Database
from fixbase.kb.text.strings import digest

ERROR = "ModuleNotFoundError: No module named 'yaml'"
LOGS = {"one line": ERROR, "500 lines": "".join(f"Collecting part-{n} from the index\n" for n in range(499)) + ERROR}
VIEWS = ("frequent", "new", "flaky", "unfixed", "drafts")

_JOBS = 400
_DAYS = 85
_ONE_OFF = 0.2  # the share of the occurrences whose failure never comes again
_RECURRING = 20_000
_RUN = ["key", "collection", "project", "job", "branch", "stream", "sha", "attempt", "message", "files", "at", "timed"]
_RUN += ["place", "green", "retry", "fingerprint", "ended_by"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database-url")
    parser.add_argument("--empty-url")
    parser.add_argument("--occurrences", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--log", type=Path, action="append", default=[])
    options = parser.parse_args()
    if bool(options.database_url) != bool(options.empty_url):
        parser.error("give both --database-url and --empty-url, or neither")
    logs = LOGS | {path.name: decode(path.read_bytes()) for path in options.log}
    with (
        tempfile.TemporaryDirectory() as folder,
        _opened(folder, "full", options.database_url) as kb,
        _opened(folder, "empty", options.empty_url) as empty,
    ):
        load_starter(kb)
        database = Database.of(kb.folder, kb.settings)
        fill(database, options.occurrences, [find_failures(log)[0].text for log in logs.values()])
        with _client(kb) as client, _client(empty) as bare:
            measure = partial(_compare, database, options.rounds)
            _measure_reports(client, logs, measure)
            _measure_pages(client, bare, measure)
        database.close()


def _measure_reports(client: TestClient, logs: dict[str, str], measure: Callable[..., None]) -> None:
    numbers = itertools.count()

    def report(log: str, status: str) -> Any:
        number = next(numbers)
        run = _job(0).model_dump(include={"project", "job", "branch"}) | {"id": f"new{number}", "commit": f"n{number}"}
        return client.post("/v1/runs", json=run | {"status": status, "log": log, "message": "Mend it", "files": ["a"]})

    for name, log in logs.items():
        passing = "\n".join(log.split("\n")[: log.count("\n") // 2]) or "ok"
        search = partial(client.post, "/v1/search", json={"query": log})
        reports = {"failure": partial(report, log, "failed"), "pass": partial(report, passing, "passed")}
        measure(f"{name}: a search", search, reports)


def _measure_pages(client: TestClient, bare: TestClient, measure: Callable[..., None]) -> None:
    pages = {view: partial(client.get, f"/failures?view={view}") for view in VIEWS}
    measure("the empty page", partial(bare.get, "/failures"), pages)


def _compare(database: Database, rounds: int, name: str, plain: Any, others: dict[str, Any]) -> None:
    """In turns, so that a busy machine weighs on all alike."""
    taken: dict[str, list[tuple[float, float]]] = {each: [] for each in (name, *others)}
    for _ in range(rounds + 1):
        cpu = _cpu_meter(database)
        for each, request in ({name: plain} | others).items():
            before, started = cpu(), time.perf_counter()
            request().raise_for_status()
            clock = time.perf_counter() - started
            taken[each].append((cpu() - before, clock))
    medians = {
        each: [1000 * statistics.median(part) for part in zip(*it[1:], strict=True)] for each, it in taken.items()
    }
    for each, (used, clock) in medians.items():
        against = "" if each == name else f"{used / medians[name][0]:5.2f} times, {used - medians[name][0]:+6.1f} ms"
        print(f"{'' if each == name else '  '}{each:<40.40}\tCPU {used:6.1f} ms, clock {clock:6.1f} ms  {against}")


def _cpu_meter(database: Database) -> Callable[[], float]:
    """Of this process, and of those that PostgreSQL runs at present, which Linux counts in nanoseconds."""
    backends = [] if database.is_sqlite else database.rows("SELECT pid FROM pg_stat_activity")

    def seconds() -> float:
        served = 0
        for (pid,) in backends:
            with suppress(OSError):
                served += int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
        return time.process_time() + served / 1e9

    return seconds


def fill(database: Database, occurrences: int, frequent: Sequence[str]) -> None:
    """Rows as reports would have left them. A few failures are very common, and the `frequent` errors most so."""
    tallies: dict[str, Tally] = {}
    endings: Counter[tuple[str, str, str, float]] = Counter()
    rows = _runs(occurrences, frequent, tallies, endings)
    _copy(database, "runs", _RUN, rows)
    columns = ["fingerprint", "collection", "run_key", "at", "failures"]
    _copy(database, "endings", columns, ((*key, count) for key, count in endings.items()))
    columns = list(row_of(next(iter(tallies.values()))))
    _copy(database, "failures", columns, (tuple(row_of(tally).values()) for tally in tallies.values()))
    if not database.is_sqlite:  # as autovacuum would have by now
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    print(f"{database.engine.dialect.name}: {occurrences:,} occurrences of {len(tallies):,} failures", flush=True)


def _runs(
    occurrences: int, frequent: Sequence[str], tallies: dict[str, Tally], endings: Counter[Any]
) -> Iterator[tuple[Any, ...]]:
    """Each job fails on a few commits in a row, and then passes: one time in ten on a retry."""
    chance, now, jobs = random.Random(0), time.time(), [_job(number) for number in range(_JOBS)]
    streams = [digest(job.job_key("default"), job.branch) for job in jobs]
    known = {number: fingerprint(error) for number, error in enumerate(frequent)}
    for done in range(0, occurrences, 10):
        at, which = now - DAY * (1 + _DAYS * (1 - done / occurrences)), chance.randrange(_JOBS)
        job, passed, is_flake = jobs[which], f"{done:031x}p", chance.random() < 0.1
        where = ("default", job.project, job.job, job.branch, streams[which])
        commit = f"{done + 9:040x}" if is_flake else f"{done:039x}p"
        ending = Ending(commit=commit, message="Mend it", project=job.project, job=job.job, at=moment(at + 10))
        for number in range(done, min(done + 10, occurrences)):
            kind = _RECURRING + number if chance.random() < _ONE_OFF else int(_RECURRING ** chance.random()) - 1
            name, when = known.get(kind) or f"v1-{kind * 2654435761 % 2**64:016x}", at + number - done
            if name not in tallies:
                error = frequent[kind] if kind in known else f"AssertionError: the total of order_{kind} is wrong"
                tallies[name] = Tally(fingerprint=name, collection="default", error=error, first_seen=when)
            tally, is_retried = tallies[name], is_flake and number == done + 9
            tally.count, tally.last_seen, day = tally.count + 1, when, int(when // DAY)
            tally.days[day] = tally.days.get(day, 0) + 1
            tally.projects[job.project] = tally.projects.get(job.project, 0) + 1
            if is_retried:
                tally.retries = tally.retries_passed = tally.flakes = tally.flakes + 1
            else:
                endings[name, "default", passed, at + 10] += 1
                tally.endings = tally.endings if tally.endings[:1] == [ending] else [ending, *tally.endings[:4]]
            outcome = (3, name, None) if is_retried else (0, name, passed)
            yield f"{number:032x}", *where, f"{number:040x}", "", "", "[]", when, True, when, False, *outcome
        yield passed, *where, commit, "", "Mend it", "[]", at + 10, True, at + 10 - is_flake, True, 0, None, None


def _copy(database: Database, table: str, columns: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    with database.write() as write:
        cursor, named = write.session.connection().connection.cursor(), f"{table} ({', '.join(columns)})"
        if database.is_sqlite:
            cursor.execute("PRAGMA cache_size = -500000")
            cursor.executemany(f"INSERT INTO {named} VALUES ({', '.join('?' * len(columns))})", rows)
            return
        with cursor.copy(f"COPY {named} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _job(number: int) -> Run:
    return Run(project=f"project{number % 40}", job=f"job{number // 40}", branch="main", status="failed")


def _opened(folder: str, name: str, url: str | None) -> KnowledgeBase:
    return KnowledgeBase.open(Path(folder, name), settings=Settings.load(model="none", database_url=url))


def _client(kb: KnowledgeBase) -> TestClient:
    return TestClient(create_app(kb, ServerSettings.load()), base_url="http://localhost", client=("127.0.0.1", 50000))


if __name__ == "__main__":
    main()
