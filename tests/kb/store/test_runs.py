"""The history of reported runs, on both databases."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from fixbase.api.common.runs import report_run
from fixbase.api.common.searching import SearchService
from fixbase.kb.activity.runs import Run, Runs
from fixbase.kb.failures import fingerprint
from fixbase.kb.results import FoundError, SearchReply

TOTAL = "AssertionError: the basket's total is 41, expected 42"
SOCKET = "ConnectionResetError: [Errno 104] Connection reset by peer"
START = datetime.now(UTC) - timedelta(days=10)


def report(kb, hour, commit, error=None, *, collection="default", **fields):
    """A run of the shop's tests, which passed unless there is an error. With no `hour`, it names no time."""
    fields = {"project": "shop", "job": "test", "branch": "main", "message": f"Change {commit}", **fields}
    finished = None if hour is None else START + timedelta(hours=hour)
    run = Run(status="failed" if error else "passed", commit=commit, finished_at=finished, **fields)
    if error:
        reply = SearchReply(verdict="none", errors=[FoundError(text=error, line=1)], results=[])
        return kb.runs.record_failure(run, collection, reply)
    return kb.runs.record_pass(run, collection, "")


def history(kb, error, collections=None):
    return kb.failures.history(fingerprint(error), collections)


def enders(kb, error):
    return [each.commit for each in history(kb, error).ended_by]


def test_a_failure_ends_with_the_first_later_commit_that_passes_on_its_branch(kb):
    report(kb, 0, "a")
    report(kb, 1, "b", TOTAL)
    report(kb, 2, "a")  # the commit before, run again
    report(kb, 3, "c", branch="other")
    report(kb, 4, "d", job="lint")
    assert (enders(kb, TOTAL), kb.failures.listed("drafts")) == ([], [])
    report(kb, 5, "e", files=["basket.py"])
    report(kb, 6, "f")
    report(kb, 7, "g", TOTAL, project="till")
    report(kb, 8, "h", project="till")
    found = history(kb, TOTAL)
    assert (found.count, found.projects, found.flaky, enders(kb, TOTAL)) == (2, ["shop", "till"], False, ["h", "e"])
    assert (found.ended_by[1].message, found.ended_by[1].files) == ("Change e", ["basket.py"])
    assert [each.draft.commit for each in kb.failures.listed("drafts")] == ["h"]


def test_a_pass_on_the_same_commit_is_a_retry_and_ends_nothing(kb):
    for hour, commit, error in [(0, "a", SOCKET), (1, "a", SOCKET), (2, "a", None), (3, "b", None), (4, "b", TOTAL)]:
        report(kb, hour, commit, error)
    found = history(kb, SOCKET)
    assert (found.flaky, found.retries_passed, found.retries, found.ended_by) == (True, 1, 2, [])
    assert not history(kb, TOTAL).flaky, "it passed before it failed"
    assert [each.error for each in kb.failures.listed("flaky")] == [SOCKET]


def test_one_leg_of_a_matrix_is_no_retry_of_another(kb):
    for hour, commit, error in [(0, "a", TOTAL), (1, "a", None), (2, "b", None), (3, "b", TOTAL), (4, "c", None)]:
        report(kb, hour, commit, error, attempt=commit)
    assert (history(kb, TOTAL).flaky, history(kb, TOTAL).retries, enders(kb, TOTAL)) == (False, 0, ["c"])


def test_without_times_a_pass_and_a_failure_of_one_commit_count_in_either_order(kb):
    report(kb, None, "a", id="2")
    assert report(kb, None, "a", SOCKET, id="1").is_new and not report(kb, None, "a", SOCKET, id="1").is_new
    assert (history(kb, SOCKET).count, history(kb, SOCKET).flaky) == (1, True)


def test_any_order_and_any_repeats_give_the_same_history(kb):
    for seed in range(4):
        chance, runs = random.Random(seed), []
        for hour in range(30):
            commit = f"c{max(0, hour // 3 - chance.choice([0, 0, 0, 1, 3]))}"
            runs.append((hour, commit, chance.choice([None, None, TOTAL, SOCKET]), chance.choice(["", commit])))
        listings = []
        for name, order in (("in", runs), ("back", runs[::-1]), ("any", chance.sample(runs * 2, 60))):
            for hour, commit, error, attempt in order:
                report(kb, hour, commit, error, collection=f"{name}{seed}", attempt=attempt)
            listings.append(
                [each.model_dump(exclude={"collection"}) for each in kb.failures.listed("frequent", [f"{name}{seed}"])]
            )
        assert listings[0] == listings[1] == listings[2] and listings[0], seed


@pytest.mark.parametrize("order", [("passed", "failed"), ("failed", "passed")])
def test_what_a_passing_run_printed_is_not_the_failure(kb, order):
    noise = "fatal: could not read Username for the cache server: terminal prompts disabled"
    logs = {"passed": f"{noise}\nall done", "failed": f"{SOCKET}\n$ upload\n{noise}\n$ upload\n{noise}"}
    assert kb.search(logs["failed"]).errors[0].text == noise
    for status in order:
        run = Run(project="shop", job="test", status=status)
        report_run(SearchService(kb), run, logs[status], "default", None)
    assert [each.error for each in kb.failures.listed()] == [SOCKET]


def test_collections_apply_and_an_error_with_no_cause_is_counted_by_job(kb):
    report(kb, 0, "a", TOTAL)
    report(kb, 1, "a", TOTAL, collection="finance", project="payroll")
    assert [history(kb, TOTAL, seen).projects for seen in (["default"], None)] == [["shop"], ["payroll", "shop"]]
    assert (history(kb, TOTAL, []), [each.count for each in kb.failures.listed()]) == (None, [2])
    for job in ("lint", "build"):
        report(kb, 2, "b", "Error: Process completed with exit code 1.", job=job)
        report(kb, 3, "c", job=job)
    assert [(each.count, each.draft) for each in kb.failures.listed() if not each.names_cause] == [(1, None)] * 2


def test_old_runs_leave_the_history(kb):
    for hour, commit, error in [(0, "a", TOTAL), (1, "a", SOCKET), (2, "b", None), (200, "c", TOTAL)]:
        report(kb, hour, commit, error)
    Runs(kb._database, 5).expire()
    [left] = kb.failures.listed("new")
    assert (left.count, left.first_seen, left.ended_by, sum(left.days)) == (1, START + timedelta(hours=200), [], 1)
    assert history(kb, SOCKET) is None
    Runs(kb._database, 0).expire()
    assert [kb._database.rows(f"SELECT * FROM {table}") for table in ("runs", "failures", "endings")] == [[]] * 3
