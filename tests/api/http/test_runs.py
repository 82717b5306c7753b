"""Reports by API, and what the answers, the Failures page and its drafts make of them."""

import sqlite3
from contextlib import closing

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.examples import LOCK_ERROR, fill
from tests.serving import bearer, client_for
from tests.team import PASSWORD

ERROR = "LedgerError: the till's journal <b>has</b> no opening balance for the branch"
LOG = f"compiling the quarterly gadgets\nDB_PASSWORD={PASSWORD}\n{ERROR}\n"


@pytest.fixture
def client(kb):
    return client_for(fill(kb))


def report(client, status, commit, log=LOG, headers=None, **fields):
    fields = {"project": "shop", "job": "test", "status": status, "commit": commit, "log": log, **fields}
    return client.post("/v1/runs", json=fields, headers=headers).raise_for_status().json()


def red_to_green(client):
    report(client, "failed", "aaa")
    report(client, "passed", "bbb", "all is well", message="Open the journal first", files=["till.py"])


def page_of(client, path, **options):
    return LexborHTMLParser(client.get(path, **options).raise_for_status().text)


def test_every_answer_carries_the_history_and_no_log_is_kept(client, kb):
    red_to_green(client)
    history = report(client, "failed", "ccc", project="till", id=7)["history"]
    assert report(client, "failed", "ccc", project="till", id=7)["history"] == history
    assert (history["count"], history["projects"], history["error"]) == (2, ["shop", "till"], ERROR)
    assert history.items() <= client.get("/v1/failures").json()["items"][0].items()
    assert client.post("/v1/search", json={"query": ERROR}).json()["history"] == history
    said = "Seen 2 times in 2 projects today. Last time it ended with commit `bbb` “Open the journal first”, which"
    assert f"{said} changed `till.py`." in client.post("/v1/search?format=text", content=LOG).text
    assert page_of(client, "/", params={"q": ERROR}).css_first(".seen").text().split()[:3] == ["Seen", "2", "times"]
    with closing(sqlite3.connect(kb.file_in(kb.folder))) as database:
        stored = "\n".join(database.iterdump())
    assert [word for word in ("quarterly", "all is well", PASSWORD) if word in stored] == []


def test_a_log_may_come_as_the_body_or_in_a_form(client):
    fields = {"project": "shop", "job": "test", "status": "failure", "branch": ""}
    assert client.post("/v1/runs", params=fields, content=LOG.encode("utf-16")).json()["history"]["count"] == 1
    answer = client.post("/v1/runs", data=fields | {"format": "markdown"}, files={"log": LOG.encode()})
    assert "Seen 2 times in shop today." in answer.text
    for body, fault in [
        ({"job": "test", "status": "failed"}, "project"),
        (fields | {"status": "cancelled"}, "status"),
        (fields | {"finished_at": "2999-01-01T00:00:00Z"}, "future"),
        (fields | {"collection": "no such"}, "collection"),
    ]:
        refusal = client.post("/v1/runs", json=body)
        assert (refusal.is_client_error, fault in refusal.json()["detail"]) == (True, True), fault
    assert "as parameters" in client.post("/v1/runs", content=LOG).json()["detail"]
    assert "not recorded" in report(client, "failed", "a", finished_at="2001-01-01T00:00:00Z")["notice"]


def test_a_draft_is_served_only_once_it_is_confirmed(client):
    red_to_green(client)
    assert report(client, "failed", "ccc")["verdict"] != "match"
    form = page_of(client, "/failures?view=drafts").css_first(".draft form")
    fields = {node.attributes["name"]: node.attributes.get("value") or "" for node in form.css("input")}
    assert client.post(form.attributes["action"], data=fields).status_code == 303
    reply = report(client, "failed", "ddd")
    assert (reply["verdict"], reply["results"][0]["general"]) == ("match", False)
    assert "Open the journal first" in reply["results"][0]["solutions"][0]["text"]
    assert client.get("/v1/failures?view=unfixed").json()["items"] == []
    assert "Known fix" in page_of(client, "/failures").css_first(".failure-row").text()
    client.delete(f"/v1/records/{reply['results'][0]['id']}").raise_for_status()
    assert page_of(client, "/failures").css_first(".drafted"), "with its record gone, it is a draft again"


def test_a_discarded_draft_stays_in_the_history_and_a_sentence_will_do(client):
    red_to_green(client)
    [failure] = client.get("/v1/failures?view=drafts").json()["items"]
    path = f"/v1/failures/{failure['fingerprint']}"
    assert client.delete(f"{path}/draft").status_code == 204
    assert client.get(path).json() == failure | {"draft": None}
    assert client.post(f"{path}/fix").status_code == 409
    record = client.post(f"{path}/fix", json={"text": "Thanks, reopen it."}).json()
    assert [solution["text"] for solution in record["solutions"]] == ["Thanks, reopen it."]


def test_the_page_takes_in_the_gaps_and_says_what_was_answered(client):
    report(client, "failed", "aaa", url="javascript:alert(1)")
    report(client, "failed", "bbb", LOCK_ERROR, job="deploy")
    for query in (ERROR, "ZebraError: the stripes do not line up"):
        client.get("/", params={"q": query})
    page = page_of(client, "/gaps")
    assert [
        (row.css_first("strong").text(), row.css_first("samp").text()[:10]) for row in page.css(".failure-row")
    ] == [
        ("2", "LedgerErro"),
        ("1", "ZebraError"),
    ]
    assert not page.css("main b") and "javascript:" not in client.get(page.css_first("a.what").attributes["href"]).text
    worth = client.get("/v1/worth").json()
    assert worth["interfaces"] == {"ci": {"asked": 2, "answered": 1}, "portal": {"asked": 2, "answered": 0}}
    assert (worth["weeks"][-1]["asked"], [fix["served"] for fix in worth["fixes"]]) == (4, [1])
    assert "25%" in page.css_first(".worth").text()


def test_a_key_sees_only_the_runs_of_its_collections(client, kb):
    finance, shop = (bearer(kb.keys.create(name, "editor", [name])) for name in ("finance", "shop"))
    name = report(client, "failed", "aaa", headers=finance, project="payroll")["history"]["fingerprint"]
    assert client.post("/v1/search", json={"query": ERROR}, headers=shop).json()["history"] is None
    for method, path in [("GET", ""), ("GET", "/runs"), ("POST", "/fix"), ("DELETE", "/draft")]:
        assert client.request(method, f"/v1/failures/{name}{path}", headers=shop).status_code == 404
    assert report(client, "failed", "aaa", headers=shop)["history"]["projects"] == ["shop"]
    assert "payroll" not in client.get("/failures", headers=shop).text
    fields = {"project": "a", "job": "b", "status": "failed", "collection": "finance"}
    assert client.post("/v1/runs", json=fields, headers=shop).status_code == 403


def test_a_confirmed_fix_leads_where_the_ranker_doubts_until_it_is_voted_down(client):
    name = report(client, "failed", "aaa", "TillError: drawer 3 is jammed")["history"]["fingerprint"]
    record = client.post(f"/v1/failures/{name}/fix", json={"text": "Oil it.", "title": "Drawers"}).json()
    edit = {"errors": ["OSError: the roll of paper has run out"], "problem": "The drawer sticks."}
    client.patch(f"/v1/records/{record['id']}", json=edit).raise_for_status()
    reply = report(client, "failed", "bbb", "TillError: drawer 4 is jammed")
    assert (reply["verdict"], reply["results"][0]["id"]) == ("match", record["id"])
    vote = {"record_id": record["id"], "solution_id": record["solutions"][0]["id"], "helped": False}
    client.post("/v1/feedback", json=vote).raise_for_status()
    assert report(client, "failed", "ccc", "TillError: drawer 5 is jammed")["verdict"] != "match"
