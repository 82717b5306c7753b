import time

import pytest

from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.settings import Settings
from fixbase.kb.store.tables import GapRow
from tests.examples import QUOTA_ERROR, UNKNOWN_ERROR, fake_token, fill


def ask(kb, query, collections=None):
    kb.gaps.note(query, kb.search(query, filters=Filters(collections=collections)), collections)


def test_misses_are_grouped_by_signature_and_sorted_by_count(kb):
    fill(kb)
    ask(kb, UNKNOWN_ERROR)
    for user in ("ada", "bob"):
        ask(kb, f"OSError: cannot whittle /home/{user}/work/plank.txt")
    ask(kb, QUOTA_ERROR)
    assert [(gap.signature, gap.searches) for gap in kb.gaps.open()] == [
        ("OSError: cannot whittle <path> plank.txt", 2),
        (UNKNOWN_ERROR, 1),
    ]
    days = kb.gaps.days()
    assert (sum(day.searches for day in days), sum(day.answered for day in days)) == (4, 1)


def test_runs_of_one_failure_are_one_gap_that_names_no_user_and_joins_older_rows(kb):
    with kb._database.write() as write:
        older = "OSError: cannot whittle <path> plank.txt after 30.02s"
        times = {"first_seen": time.time(), "last_seen": time.time(), "checked_through": 0}
        write.session.add(GapRow(signature=older, scope="*", searches=4, **times))
    ask(kb, "OSError: cannot whittle /srv/work/plank.txt after 2s")
    for home in ("/home/ada", "/home/bob", "/srv/ci"):
        ask(kb, f"OSError: cannot whittle in {home}")
    gaps = kb.gaps.open()
    assert [(gap.signature, gap.searches) for gap in gaps] == [
        ("OSError: cannot whittle <path> plank.txt after 2s", 5),
        ("OSError: cannot whittle in <path>", 3),
    ]
    assert gaps[1].fingerprint == kb.search("OSError: cannot whittle in /home/cy").errors[0].fingerprint
    kb.gaps.dismiss(gaps[0].signature)
    assert kb.gaps.open() == gaps[1:]


def test_a_gap_closes_once_a_record_matches(kb):
    ask(fill(kb), UNKNOWN_ERROR)
    assert len(kb.gaps.open()) == 1
    add_thread(kb, Thread(title="The flange will not mesh", errors=[UNKNOWN_ERROR], answers=["Oil the pinion."]))
    assert kb.gaps.open() == []


def test_neither_the_paste_nor_its_secrets_are_stored(kb):
    ask(kb, f"compiling marmalade\nError: the registry refused the token {fake_token()}\n")
    [gap] = kb.gaps.open()
    assert "[REDACTED]" in gap.signature
    stored = b"".join(path.read_bytes() for path in kb.folder.glob("fixbase.db*"))
    assert b"marmalade" not in stored and fake_token().encode() not in stored


def test_a_gap_is_seen_and_dismissed_only_by_those_who_see_its_collections(kb):
    ask(kb, UNKNOWN_ERROR, ["default", "internal"])
    assert kb.gaps.open(["default"]) == []
    assert not any(day.searches for day in kb.gaps.days(["default"]))
    kb.gaps.dismiss(UNKNOWN_ERROR, ["default"])
    assert len(kb.gaps.open()) == 1
    kb.gaps.dismiss(UNKNOWN_ERROR, ["internal", "default"])
    assert kb.gaps.open() == []


def test_turning_retention_off_forgets_everything(kb):
    ask(kb, UNKNOWN_ERROR)
    kb.gaps.save()
    with KnowledgeBase.open(kb.folder, settings=Settings(gap_days=0)) as forgetful:
        ask(forgetful, QUOTA_ERROR)
        assert forgetful.gaps.open() == []
        assert not any(day.searches for day in forgetful.gaps.days())


@pytest.mark.parametrize("written_from", ["the signature", "the error"])
def test_a_masked_gap_closes_however_its_fix_was_written(kb, written_from):
    error = "WhittleError: plank 0x7f3a9c00 at /home/ada/work/plank.txt:12 splintered before 10.0.0.7:443 replied"
    ask(fill(kb), error)
    [gap] = kb.gaps.open()
    written = error if written_from == "the error" else gap.signature
    add_thread(kb, Thread(title="The plank splinters", errors=[written], answers=["Sand it first."]))
    assert kb.gaps.open() == []
    assert kb.search(error).verdict == "match"


def test_a_secret_that_older_rules_left_in_a_gap_is_not_listed(kb):
    stored = "deploy refused: PASSWORD_PROD=" + "walrus" + "1987"
    with kb._database.write() as write:
        write.session.add(
            GapRow(signature=stored, scope="*", searches=1, first_seen=time.time(), last_seen=time.time())
        )
    [gap] = kb.gaps.open()
    assert gap.signature == "deploy refused: PASSWORD_PROD=[REDACTED]"
    kb.gaps.dismiss(gap.signature)
    assert kb.gaps.open() == []
