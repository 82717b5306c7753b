import json

import pytest

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from tests.runbooks import alert, with_pages


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with KnowledgeBase.open(tmp_path_factory.mktemp("kb")) as kb:
        yield with_pages(kb, tmp_path_factory.mktemp("pages"))


def webhook(name, **annotations):
    return json.dumps({"alerts": [alert(name, **annotations)]})


@pytest.mark.parametrize(
    ("paste", "title", "found_by"),
    [
        (webhook("SpoolerDown", runbook_url="https://ops.example/runbooks/mail/relaydown/"), "RelayDown", "link"),
        (webhook("X", runbook_url="https://git.example/-/blob/main/docs/db/troubleshooting.md"), "Ledger", "link"),
        (webhook("X", runbook="docs/mail/queue.md#draining-it"), "The queue: Draining it", "link"),
        (webhook("QueueTooLong", runbook_url="https://ops.example/mail/queue.html"), "The queue: QueueTooLong", "link"),
        (webhook("RelayDown", runbook_url="https://ops.example/dns/troubleshooting"), "RelayDown", "name"),
        ("[FIRING:1] RelayDown (prod)\nIt has left the list of targets.", "RelayDown", "name"),
        ("[FIRING:1] ledger_lag_high (prod)", "Ledger", "name"),
        ("[FIRING:1] Ledger lag high Databases (prod)", "Ledger", "name"),
        ("[FIRING:1] Watchdog (none)", "Watchdog", "name"),
        ("Triggered #12: QueueTooLong", "The queue: QueueTooLong", "name"),
        ("RelayDown", "RelayDown", "name"),
        ("relay down", "RelayDown", "name"),
    ],
)
def test_the_link_decides_and_else_the_name(team, paste, title, found_by):
    reply = team.search(paste)
    assert (reply.verdict, reply.results[0].title, reply.alert.found_by) == ("match", title, found_by)
    assert [result.verdict for result in reply.results].count("match") == 1


@pytest.mark.parametrize(
    "paste",
    [
        "[FIRING:1] ResolverDown (prod)\nIt has left the list of targets.",
        webhook("ResolverDown", runbook_url="https://ops.example/dns/troubleshooting"),
        "Triggered #12: Inserts into ClickHouse are slow",
    ],
)
def test_another_alerts_runbook_is_no_match(team, paste):
    reply = team.search(paste)
    assert reply.verdict != "match" and reply.alert.found_by is None


def test_an_outdated_runbook_is_shown_but_is_no_match(team):
    reply = team.search("[FIRING:1] FaxLineBusy")
    assert (reply.verdict, reply.results[0].banner) == ("related", "DEPRECATED: the fax is gone.")


def test_a_runbook_that_the_caller_may_not_see_is_not_found(team):
    reply = team.search("[FIRING:1] RelayDown", filters=Filters(collections=["other"]))
    assert (reply.results, reply.alert.found_by) == ([], None)


def test_an_alert_is_a_gap_until_it_has_a_runbook(kb, tmp_path):
    for paste in ("[FIRING:1] Http5xxHigh (prod)\n3% fail.", webhook("Http5xxHigh")):
        kb.gaps.note(paste, kb.search(paste))
    assert [(gap.signature, gap.searches) for gap in kb.gaps.open()] == [("[FIRING] Http5xxHigh", 2)]
    with_pages(kb, tmp_path / "pages", {"http-5xx-high.md": "Roll back the last release."})
    assert kb.gaps.open() == []


HEAP = "FATAL: the renderer has used up its heap and cannot allocate a page"
OURS = {
    "heap.md": f"---\nexpires: EXPIRES\n---\n# Reports fail\n## Error\n```\n{HEAP}\n```\n## Fix\nSplit it.",
    "solr/README.md": "# Solr\n## Troubleshooting\n### Out of disk space\nDelete old cores.",
    "vault/faq.md": "# Vault FAQ\n## Why do I get `context deadline exceeded`?\nUnseal the standby.",
}


@pytest.mark.parametrize(("expires", "verdict"), [("2999-01-01", "match"), ("2020-01-01", "related")])
def test_our_note_leads_general_advice_even_once_it_has_expired(kb, tmp_path, expires, verdict):
    advice = {"title": "The heap is used up", "errors": [HEAP], "phrases": ["used up its heap"], "general": True}
    ingest_threads(kb, [Thread(id="pack:heap", pack="pack", kind="qa", answers=["Raise the heap."], **advice)])
    with_pages(kb, tmp_path / "pages", {path: text.replace("EXPIRES", expires) for path, text in OURS.items()})
    reply = kb.search(f"rendering\n{HEAP}")
    assert [(result.path, result.verdict) for result in reply.results[:2]] == [("heap.md", verdict), (None, verdict)]
    assert (reply.verdict, reply.results[0].outdated) == (verdict, verdict == "related")


def test_a_page_about_another_product_is_no_match(kb, tmp_path):
    with_pages(kb, tmp_path / "pages", OURS)
    for ours, anothers in [
        ("solr is out of disk space", "cassandra is out of disk space"),
        ("vault: error: context deadline exceeded", "skaffold: error: context deadline exceeded"),
    ]:
        assert (kb.search(ours).verdict, kb.search(anothers).verdict) == ("match", "related")
