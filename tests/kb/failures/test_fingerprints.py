from itertools import combinations

import pytest

from fixbase.kb.failures.fingerprints import fingerprint, outline

RECURRENCES = [
    ["--- FAIL: TestShelve (0.31s)", "--- FAIL: TestShelve (1m12.5s)"],
    ["--- FAIL: TestShelve2 (0.31s)", "--- FAIL: TestShelve2 (4.00s)"],
    ["Error: gave up after 30.02s", "Error: gave up after 950ms", "Error: gave up after 2 minutes"],
    ['pods "till-7d9c6b5f4-x2k8q" not found', 'pods "till-55f6c9d8bb-wnzlr" not found'],
    ['pods "cart-7d9c6b5f4-x2k8q" not found', 'pods "cart-m4qzt" not found'],
    [
        "OSError: no file '/tmp/tmpk3x9_q2w'",
        "OSError: no file '/tmp/tmpabcdefgh'",
        "OSError: no file '/tmp/tmp.Xy3Zq1'",
    ],
    ["ld: /tmp/ccAbQz1x.o: bad symbol", "ld: /tmp/ccRrTtYy.o: bad symbol"],
    ["listen: address in use :::41233", "listen: address in use :::8080"],
    ["cannot bind to port 5000", "cannot bind to port 443"],
    ["npm ERR! code ERESOLVE", "npm error code ERESOLVE"],
    [f"fatal: cannot write to '{home}'" for home in ("/home/ada", "/Users/bob/", "/srv/ci", r"C:\Users\cy", "/root")],
    [f"{home}/shop/cart.c:{line}:3: error: no type" for home, line in (("/home/ada", 4), ("/srv/ci", 91))],
    ["src/cart.ts(23,13): error TS2322: bad type", "src/cart.ts(7,1): error TS2322: bad type"],
    ["src/cart.ts(23,13): error TS2345: bad type"],
    ["src/till.ts(23,13): error TS2322: bad type"],
    ["worker 4411 died at 0x7ffd3a10 (2031-03-04T05:06:07Z)", "worker 87 died at 0x55aa01f0 (2031-04-05T06:07:08Z)"],
    [f"Error: {'ship: load: pack: ' * 30}{wait} waiting for the crane" for wait in ("3s", "1m20s")],
    [f"Error: {'ship: load: pack: ' * 30}3s waiting for the pilot"],
    ["No module named 'pear'"],
    ["No module named 'plum'"],
    ["Process completed with exit code 1."],
    ["Process completed with exit code 137."],
    ["GET /pears: 401 Unauthorized"],
    ["GET /pears: 403 Unauthorized"],
    ["unexpected token '}'"],
    ["unexpected token ';'"],
    ["Error: Unsupported argument\nNo argument is named size."],
    ["Error: Unsupported argument\nNo argument is named zone."],
]


@pytest.mark.parametrize("runs", RECURRENCES)
def test_runs_of_one_failure_and_their_outlines_share_a_fingerprint(runs):
    assert len({fingerprint(text) for run in runs for text in (run, outline(run))}) == 1


def test_other_failures_have_other_fingerprints():
    alike = [(a[0], b[0]) for a, b in combinations(RECURRENCES, 2) if fingerprint(a[0]) == fingerprint(b[0])]
    assert alike == []


def test_an_outline_reads_as_the_error_and_keeps_no_user_name():
    assert outline("open /home/ada: timed out after 3.2s") == "open <path>: timed out after 3.2s"
