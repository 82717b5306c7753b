import json

import pytest

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.search.causes import first_line
from tests.kb.search.conftest import thread

HELM = 'Error: UPGRADE FAILED: "shop" has no deployed releases'
NONE_TYPE = "AttributeError: 'NoneType' object has no attribute 'get'"
STORIES = [
    ("Scraping a price table", "bs4/element.py", "soup.find returned nothing, because the table is drawn by a script."),
    ("Reading a login form", "tkinter/__init__.py", "grid() gives back nothing. Keep the Entry, and place it later."),
    ("A settings loader", "yaml/loader.py", "An empty document loads as nothing. Add a key to the settings file."),
]


def claim(kb, paste):
    reply = kb.search(paste)
    return (reply.results[0].id, reply.results[0].general) if reply.verdict == "match" else None


@pytest.mark.parametrize(
    "paste",
    [
        HELM,
        f"RuntimeError: rollout of tenant blue stopped: {HELM}",
        f"rpc error: code = Unknown desc = {HELM}",
        f'level=error job=nightly msg="step failed" err={json.dumps(HELM)}',
        "fatal: [ops1]: FAILED! => " + json.dumps({"msg": "non-zero return code", "rc": 1, "stderr": HELM}),
    ],
)
def test_a_wrapper_does_not_hide_a_known_error(starter, paste):
    assert claim(starter, paste) == ("starter:helm/no-deployed-releases", False)


def test_an_entry_without_its_deciding_words_is_no_match(starter):
    assert claim(starter, "/bin/sh: line 1: aws: command not found") == ("starter:shell/command-not-found", True)


def test_a_known_harmless_line_does_not_answer_an_unknown_failure(starter):
    steps = "\n".join(f"packing part {number}" for number in range(12))
    failure = 'Traceback (most recent call last):\n  File "a.py", line 9\nkiln.GlazeError: the third shelf is uneven'
    reply = starter.search(f"$ git describe\nfatal: No names found, cannot describe anything.\n{steps}\n{failure}")
    assert (reply.verdict != "match", "GlazeError" in reply.errors[0].text) == (True, True)
    fixed = [(result.id, result.matched_error) for result in reply.results if result.verdict == "match"]
    assert fixed == [("starter:git/describe-no-names", reply.errors[1].text)]


def common_threads():
    for title, frame, fix in [*STORIES, ("The same loader again", *STORIES[-1][1:])]:
        trace = f'Traceback (most recent call last):\n  File "/v/site-packages/{frame}", line 3, in run\n{NONE_TYPE}'
        yield thread(title, title, trace, fix, story=f"{title} has worked for weeks, and today it stops half way.")


def test_a_common_message_lists_its_distinct_causes_and_claims_none(kb):
    ingest_threads(kb, common_threads())
    reply = kb.search(f'  File "/srv/app/views.py", line 40, in profile\n    plan = account.get("plan")\n{NONE_TYPE}')
    assert reply.verdict == "related"
    assert sorted(cause.text[:12] for cause in reply.causes) == sorted(fix[:12] for _, _, fix in STORIES)


def test_general_advice_comes_before_the_causes_that_others_found(kb):
    advice = Thread(
        id="p:none",
        title="A value is None",
        errors=[NONE_TYPE],
        answers=["Find what returned None."],
        phrases=["NoneType object has no attribute"],
        general=True,
    )
    ingest_threads(kb, [advice, *common_threads()])
    reply = kb.search(NONE_TYPE)
    assert (reply.verdict, reply.results[0].id, reply.results[0].general) == ("match", "p:none", True)
    assert len(reply.causes) == len(STORIES)


def test_the_teams_own_fix_leads_and_the_packs_follows(kb):
    error = "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"
    pack = Thread(id="p:heap", title="Out of heap", errors=[error], answers=["Raise it."], phrases=["heap limit"])
    ours = Thread(id="t:heap", title="The web build dies", errors=[error], answers=["Split the build."], team="fix")
    ingest_threads(kb, [pack, ours])
    assert [(result.id, result.verdict) for result in kb.search(error).results] == [
        ("t:heap", "match"),
        ("p:heap", "match"),
    ]


@pytest.mark.parametrize(
    ("markdown", "line"),
    [
        ("Use **this**:\n\n```sh\nls a[0] *.txt\n```", "Use this: ls a[0] *.txt"),
        ("See [the guide](https://a.example/b) on `x[*].id`.", "See the guide on x[*].id."),
        ("Found it. " + "The cache was stale after the move to the new build host. " * 2, "The cache was stale"),
        ("1. The brackets are read as a placeholder by format.\n\n```\n>>> a\n```", "The brackets are read"),
    ],
)
def test_a_cause_is_one_plain_line_that_keeps_code_whole(markdown, line):
    assert first_line(markdown).startswith(line)
    assert first_line(markdown).count("stale") <= 1
