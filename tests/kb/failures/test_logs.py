from itertools import permutations

import pytest

from fixbase.kb.failures import Baseline, excerpts, find_failures

EXIT = "##[error]Process completed with exit code 1."
BUSY = [f"cc -c unit{n}.c" for n in range(120)]


def step(name, *lines):
    return [f"##[group]Run {name}", f"{name} || echo 'error: no luck'", "shell: bash -e {0}", "##[endgroup]", *lines]


def job(*lines):
    ending = ["Post job cleanup.", "fatal: the cache could not be saved", "Cleaning up orphan processes"]
    return "\n".join(f"2031-03-04T05:06:07.1234567Z {line}" for line in [*lines, *ending])


def texts(log, **options):
    return [failure.text for failure in find_failures(log, **options)]


def test_only_the_failing_step_is_blamed():
    log = job(
        *step("restore", "Error: cache not found for the key", *BUSY), *step("check", "The notes lack a date.", EXIT)
    )
    assert texts(log) == ["The notes lack a date."]


def test_a_step_that_only_passes_a_failure_on_is_not_its_cause():
    log = job(*step("make", *BUSY, "a.c:1:1: error: no type"), *step("exit 1", EXIT))
    assert texts(log)[0] == "a.c:1:1: error: no type"


@pytest.mark.parametrize(
    "closing",
    [
        ["error: Bad exit status from /var/tmp/rpm-tmp.a1 (%build)", "RPM build errors:", "ERROR: Exception(a.rpm)"],
        ["npm error Lifecycle script `build` failed with error:", "npm error code 1", "npm error command failed"],
        ["[ERROR] Failed to execute goal exec (default) on project till: Command execution failed. -> [Help 1]"],
        ['ERROR: failed to solve: process "/bin/sh -c make" did not complete successfully: exit code: 2'],
        ["Traceback (most recent call last):", '  File "ci.py", line 2', "RuntimeError: the build failed"],
    ],
)
@pytest.mark.parametrize("busy", [BUSY[:2], BUSY])
def test_a_wrappers_closing_line_does_not_beat_the_cause_above_it(closing, busy):
    cause = "ld: cart.o: undefined reference to `pear'"
    assert texts("\n".join([*busy, cause, "make: *** [all] Error 1", *closing]))[0] == cause


@pytest.mark.parametrize(
    "finding",
    [
        ["Would reformat: shop/cart.py", "1 file would be reformatted."],
        ["[warn] shop/cart.css"],
        ["--- shop/cart.go.orig", "+++ shop/cart.go", "@@ -1 +1 @@", "-x:=1", "+x := 1"],
        ["shop/cart.py:3:80: E501 line is 88 characters wide"],
    ],
)
def test_a_formatters_or_linters_finding_is_a_cause(finding):
    log = job(*step("build", "Error: no cache yet", *BUSY), *step("lint", "Checking 9 files", *finding, EXIT))
    assert texts(log)[0].startswith(finding[0])


def test_the_other_candidates_are_errors():
    progress = [f" Container {name}  {state}" for name in ("db", "till") for state in ("Creating", "Starting")]
    error = "Error response from daemon: port is already allocated"
    assert texts(job(*step("up", *BUSY, *progress, error, EXIT))) == [error]


@pytest.mark.parametrize(
    "log",
    [
        job(*step("test", "ERROR: cannot reach the printer", *BUSY)),
        "\n".join(["ERROR: cannot reach the printer", "tried again", "Job succeeded"]),
        "\n".join(["ERROR: cannot reach the printer", *BUSY, "[INFO] BUILD SUCCESS", "[INFO] Total time: 3 s"]),
        "\n".join(["drawing icon (error)", "drawing icon (ok)", "Finished in 3s"]),
        "\n".join([*BUSY, "checking the handling of missing files", *BUSY]),
    ],
)
def test_a_passing_log_has_no_failure(log):
    assert texts(log) == []


def test_a_few_pasted_lines_mean_their_error_even_if_the_tool_succeeded():
    assert texts("running\njava.io.IOException: no shelf\nBUILD SUCCESSFUL in 2s") == ["java.io.IOException: no shelf"]


def test_a_baseline_takes_out_what_the_failing_step_always_prints():
    always = ["fatal: no tag names this commit", "Error: the cache is cold"]
    passing, failing = (
        job(*step("ship", *BUSY, *always)),
        job(*step("ship", *BUSY, *always, "The notes lack a date.", EXIT)),
    )
    assert texts(failing, baseline=Baseline.of(passing)) == ["The notes lack a date."]


@pytest.mark.parametrize(
    "report",
    [
        "____ test_{0} ____\n\n>       assert {0}()\nE       assert {1}\n\ntest_a.py:3: AssertionError\n",
        "--- FAIL: Test{0} (0.0{2}s)\n    a_test.go:{2}: got {1}\n",
        "  {2}) till {0}:\n     AssertionError: {1}\n\n",
        "FAILED test_a.py::test_{0} - assert {1}\n",
        '<testcase name="{0}"><failure message="it was not {1}"/></testcase>\n',
    ],
)
@pytest.mark.parametrize("before", ["", "\n".join(BUSY)])
def test_the_order_of_failing_tests_does_not_change_the_fingerprint(report, before):
    def first(tests):
        return find_failures("".join([before, "\n", *(report.format(*test, n) for n, test in enumerate(tests, 1))]))[0]

    tests = [("pay", "False"), ("cart", "False"), ("ship", "None")]
    [fingerprint] = {first(order).fingerprint for order in permutations(tests)}
    assert first([tests[0], tests[2]]).fingerprint != fingerprint


@pytest.mark.parametrize("after", [0, 3000])
def test_a_huge_log_gives_what_it_would_if_all_were_read(monkeypatch, after):
    noise = [f"test handles_error_{n} ... ok" for n in range(3000)]
    log = job(*step("setup", *noise), *step("make", *noise, "a.c:1:1: error: no type", *noise[:after], EXIT))
    whole = find_failures(log)[0]
    monkeypatch.setattr(excerpts, "HUGE", 1000)
    assert len(excerpts.excerpt(log)[0]) < len(log) / 2
    cut = find_failures(log)[0]
    assert (cut.text, cut.line) == (whole.text, whole.line) == ("a.c:1:1: error: no type", 6009)
