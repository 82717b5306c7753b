import json

import pytest

from fixbase.kb.failures import errors_in_post, find_failures

JUNIT = """<testsuites><testsuite name="till">
<testcase classname="till.DrawerTest" name="opens"><system-out>ERROR: drawer is shy</system-out></testcase>
<testcase classname="till.DrawerTest" name="retried"><flakyFailure message="error: too slow today"/></testcase>
<testcase classname="till.DrawerTest" name="counts">
<failure type="CountError" message="wanted &lt;5&gt; coins &amp; got 4">at till.Drawer.count(Drawer.java:8)</failure>
</testcase></testsuite></testsuites>"""
NUNIT = """<test-run result="Failed"><test-suite><failure><message>A child had errors</message></failure>
<test-case fullname="Till.Counts" result="Failed"><failure>
<message><![CDATA[  Expected: 5
  But was:  4]]></message><stack-trace>at Till.Counts()</stack-trace></failure></test-case></test-suite></test-run>"""
TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testName="Opens" outcome="Passed"/>
<UnitTestResult testName="Counts" outcome="Failed"><Output>
<ErrorInfo><Message>The drawer held 4 coins &lt; 5.</Message></ErrorInfo></Output></UnitTestResult>
</Results></TestRun>"""
AZURE = {
    "status": "Failed",
    "error": {
        "code": "DeploymentFailed",
        "message": "The deployment failed.",
        "details": [
            {"code": "Conflict", "message": json.dumps({"error": {"code": "NameTaken", "message": "In use."}})}
        ],
    },
}
DIAGNOSTIC = {"severity": "error", "summary": "Unknown block", "detail": 'No block is named "pear".'}
RESULT = {"changed": True, "cmd": "sort x", "msg": "non-zero return code", "rc": 2, "stderr": 'sort: no "x"'}
POWERSHELL = """PS C:\\> Get-Shelf 7
Get-Shelf : The shelf that was asked for belongs to a cupboard that this account may not
open.
At line:1 char:1
+ Get-Shelf 7
+ ~~~~~~~~~~~
    + CategoryInfo          : PermissionDenied: (7:Int32) [Get-Shelf], ShelfException
    + FullyQualifiedErrorId : Locked"""
POD = """Containers:
  setup:
    State:          Terminated
      Reason:       Completed
  till:
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       {}
      Started:      Mon, 03 Mar 2031 05:06:07 +0000
Events:
  Warning  BackOff    2m  kubelet  Back-off restarting failed container
  Warning  Unhealthy  2m  kubelet  Liveness probe failed: connection refused"""
TESTIFY = """--- FAIL: TestCount (0.01s)
    till_test.go:9:
        \tError Trace:\ttill_test.go:9
        \tError:      \tNot equal:
        \t            \texpected: 5
        \tTest:       \tTestCount
        \tMessages:   \ta coin rolled away"""


def go_events(*events):
    keys = ("Action", "Test", "Output")
    return "\n".join(json.dumps({"Time": "t", "Package": "till", **dict(zip(keys, e, strict=False))}) for e in events)


GO = go_events(
    ("output", "TestOpen", "    till_test.go:4: error: this one is expected\n"),
    ("output", "TestCount/five", "    till_test.go:9: 4 coins are left\n"),
    ("pass", "TestOpen"),
    ("fail", "TestCount/five"),
    ("fail", "TestCount"),
    ("fail",),
)


@pytest.mark.parametrize(
    ("paste", "text", "line"),
    [
        (JUNIT, "CountError: wanted <5> coins & got 4\nFAILED till.DrawerTest.counts", 5),
        (JUNIT[:-60], "CountError: wanted <5> coins & got 4\nFAILED till.DrawerTest.counts", 5),
        (JUNIT.replace("\n", ""), "CountError: wanted <5> coins & got 4\nFAILED till.DrawerTest.counts", 1),
        (NUNIT, "Expected: 5\nBut was:  4\nFAILED Till.Counts", 2),
        (TRX, "The drawer held 4 coins < 5.\nFAILED Counts", 4),
        (GO, "till_test.go:9: 4 coins are left\n--- FAIL: TestCount/five", 2),
        (
            "=== RUN   TestCount\n    till_test.go:9: 4 coins are left\n--- FAIL: TestCount (0.00s)\nFAIL",
            "till_test.go:9: 4 coins are left\n--- FAIL: TestCount",
            2,
        ),
        ("<html>\n<head><title>413 Too Large</title></head>\n<h1>413 Too Large</h1>", "413 Too Large", 2),
        (TESTIFY, "Error: Not equal:\nexpected: 5\nMessages: a coin rolled away\n--- FAIL: TestCount", 4),
        (json.dumps(AZURE, indent=2), "DeploymentFailed: The deployment failed.\nNameTaken: In use.", 1),
        (json.dumps(AZURE), "error: DeploymentFailed: The deployment failed.\nNameTaken: In use.", 1),
        (json.dumps(AZURE, indent=2)[:135], "DeploymentFailed: The deployment failed.", 1),
        ("<Error><Code>NoShelf</Code>\n<Message>No &quot;a&quot;.</Message></Error>", 'NoShelf: No "a".', 1),
        (
            json.dumps({"@level": "error", "@message": "Error: Unknown block", "diagnostic": DIAGNOSTIC}),
            'error: Unknown block\nNo block is named "pear".',
            1,
        ),
        (
            json.dumps(
                {"valid": False, "diagnostics": [{"severity": "warning", "summary": "Old"}, DIAGNOSTIC]}, indent=1
            ),
            'Unknown block\nNo block is named "pear".',
            1,
        ),
        (
            f"fatal: [a]: FAILED! => {json.dumps(RESULT)}",
            'fatal: [a]: FAILED! => non-zero return code\nsort: no "x"',
            1,
        ),
        (
            "fatal: [a]: FAILED! => changed=true\n  cmd: sort x\n  msg: non-zero return code\n  stderr: 'sort: no x'",
            "fatal: [a]: FAILED! => non-zero return code\nsort: no x",
            1,
        ),
        (POD.format("OOMKilled"), "Last State: Terminated\nReason: OOMKilled", 9),
        (POD.format("Error"), "Warning  Unhealthy  2m  kubelet  Liveness probe failed: connection refused", 13),
        (
            POWERSHELL,
            "Get-Shelf : The shelf that was asked for belongs to a cupboard that this account may not open.\n"
            "CategoryInfo : PermissionDenied: (7:Int32) [Get-Shelf], ShelfException\nFullyQualifiedErrorId : Locked",
            2,
        ),
        (
            "Get-Shelf: /ops/a.ps1:3\nLine |\n   3 |  Get-Shelf\n     |  ~~~~~~~~~\n     | The shelf is\n     | away.",
            "Get-Shelf: The shelf is away.",
            5,
        ),
        (
            "remote: Resolving deltas: 100%\nremote: Every commit names a ticket here\nTo origin\n"
            " ! [remote rejected] main -> main (pre-receive hook declined)\nerror: failed to push some refs",
            "remote: Every commit names a ticket here",
            2,
        ),
        (
            "FAILURE: Build failed with an exception.\n\n* What went wrong:\nExecution failed for task ':jar'.\n"
            "> Entry a.txt is a duplicate.\n\n* Try:\n> Run with --scan",
            "Execution failed for task ':jar'.\n> Entry a.txt is a duplicate.",
            4,
        ),
        (
            "$ fmt --check\n--- a.py\n+++ a.py\n@@ -1 +1 @@\n-x=1\n+x = 1\n print('error: no shelf')",
            "--- a.py\n-x=1\n+x = 1",
            2,
        ),
    ],
)
def test_structure_is_read(paste, text, line):
    first = find_failures(paste)[0]
    assert (first.text, first.line) == (text, line)


def test_a_report_gives_only_its_failed_tests_however_long_it_is():
    passing = '<testcase name="t"><system-err>ERROR: cannot reach the printer</system-err></testcase>\n' * 300
    assert find_failures(f"<testsuite>\n{passing}</testsuite>") == []
    [failure] = find_failures(JUNIT.replace('<testsuite name="till">\n', f"<testsuite>\n{passing}"))
    assert failure.line == 305
    assert len(find_failures(GO)) == 1


def test_a_report_cannot_read_a_file(tmp_path):
    (secret := tmp_path / "secret").write_text("pears")
    report = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]>\n' + JUNIT.replace("at till", "&x; at till")
    assert "pears" not in repr(find_failures(report))


@pytest.mark.parametrize(
    "paste",
    [
        f"fatal: [a]: FAILED! => {json.dumps(RESULT)}\n...ignoring",
        json.dumps({"code": 200, "message": "stored", "error": None}, indent=2),
        go_events(("output", "TestOpen", "    till_test.go:4: error: expected\n"), ("pass", "TestOpen")),
    ],
)
def test_what_says_that_it_went_well_holds_no_failure(paste):
    assert find_failures(paste) == []


def test_a_post_is_cut_as_a_paste_is():
    assert errors_in_post(f"It says\n\n```\n{POWERSHELL}\n```") == [find_failures(POWERSHELL)[0].text]
