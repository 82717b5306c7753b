"""Editors and voters who act at once, or on a page that has gone stale."""

import pytest

from fixbase.kb.exceptions import StoreError
from tests.api.portal.test_pages import fields_of, parsed
from tests.examples import LOCK, LOCK_ERROR, QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fill
from tests.serving import client_for

RECORD, OTHER, EDIT = f"/v1/records/{LOCK['id']}", f"/v1/records/{QUOTA['id']}", f"/edit/{LOCK['id']}"
HTML = {"Accept": "text/html"}


@pytest.fixture
def kb(words_kb):
    return fill(words_kb)


@pytest.fixture
def client(kb):
    return client_for(kb)


def texts(record):
    return [solution["text"] for solution in record["solutions"]]


def merge(client):
    return client.post("/v1/merges", json={"record_id": LOCK["id"], "into": QUOTA["id"]}).raise_for_status().json()


def undo_merge(client):
    [change] = [it for it in client.get("/v1/history").json()["items"] if it["action"].startswith("merged")]
    client.post(f"/v1/history/{change['id']}/undo").raise_for_status()


def vote(client, helped, error, solution="1", record=LOCK["id"]):
    ballot = {"record_id": record, "solution_id": solution, "helped": helped, "error": error}
    return client.post("/v1/feedback", json=ballot).raise_for_status().json()


def test_a_stale_revision_is_refused_only_where_it_clashes(client):
    stale = {"revision": client.get(RECORD).json()["revision"]}
    first = client.patch(RECORD, json=stale | {"title": "Ada's", "solution_texts": {"1": "Ada's fix."}}).json()
    assert first["revision"] != stale["revision"]
    for clash in ({"title": "Bob's", "tags": []}, {"solution_texts": {"1": "Bob's fix."}}, {"remove_solutions": ["1"]}):
        assert client.patch(RECORD, json=stale | clash).status_code == 409
    assert client.delete(RECORD, params=stale).status_code == 409
    assert client.patch(RECORD, json={"revision": "unknown", "tags": []}).status_code == 409
    assert client.get(RECORD).json() == first
    both = client.patch(RECORD, json=stale | {"title": "Ada's", "solution_texts": {"2": "Bob's fix."}}).json()
    assert (both["title"], texts(both)) == ("Ada's", ["Ada's fix.", "Bob's fix."])


def test_a_form_shows_the_clash_keeps_what_was_typed_and_saves_the_second_time(client):
    fields = fields_of(client.get(EDIT)) | {"solution:1": "Bob's fix.", "solution:2": "Bob's other fix."}
    client.patch(RECORD, json={"title": "Ada's", "solution_texts": {"1": "Ada's fix."}, "remove_solutions": ["2"]})
    refused = client.post(EDIT, data=fields)
    assert refused.status_code == 409 and "Ada's fix." in parsed(refused).css_first(".clash").text()
    assert client.post(EDIT, data=fields_of(refused)).status_code == 303
    record = client.get(RECORD).json()
    assert (record["title"], texts(record)) == ("Ada's", ["Bob's other fix.", "Bob's fix."])


def test_a_stale_form_for_a_merged_record_leaves_the_other_alone(client):
    fields, target = fields_of(client.get(EDIT)), merge(client)
    refused = client.post(EDIT, data=fields | {"title": "A title typed at length"}, headers=HTML)
    assert refused.status_code == 409 and "A title typed at length" in refused.text and QUOTA["id"] in refused.text
    assert client.post(EDIT, data={"token": fields["token"], "action": "delete"}).status_code == 409
    assert (client.patch(RECORD, json={"pinned": True}).status_code, client.delete(RECORD).status_code) == (409, 409)
    assert client.get(OTHER).json() == merge(client) == target


@pytest.mark.parametrize("cause", ["deleted", "token", "signed out", "disk"])
def test_no_refused_form_loses_its_text(client, kb, monkeypatch, cause):
    def full(*_):
        raise StoreError("disk is full")

    fields = fields_of(client.get(EDIT)) | {"add_solution": "A <long> answer"}
    if cause == "deleted":
        client.delete(RECORD)
    elif cause == "token":
        fields["token"] = "expired"
    elif cause == "signed out":
        kb.keys.create("ada", "editor")
    else:
        monkeypatch.setattr(kb._database, "write", full)
    refused = client.post(EDIT, data=fields, headers=HTML | {"Origin": "http://localhost"})
    assert refused.status_code >= 400
    assert "A <long> answer" in [box.text() for box in parsed(refused).css("textarea")]


def test_saving_twice_saves_once(client):
    fields = fields_of(client.get(EDIT)) | {"add_solution": "Wait.", "remove": "2", "title": "Held"}
    assert [client.post(EDIT, data=fields).status_code for _ in range(2)] == [303, 303]
    assert texts(client.patch(RECORD, json={"add_solution": "Wait.\n"}).json()).count("Wait.") == 1
    new = fields_of(client.get("/new")) | {"title": "Fan rattles", "fix": "Tighten it."}
    assert len({client.post("/new", data=new).headers["location"] for _ in range(2)}) == 1
    assert len(client.get("/v1/history").json()["items"]) == 2


def test_a_vote_is_for_one_error_and_can_be_seen_and_withdrawn(client, kb):
    def support():
        return [sum(kb.feedback.support([error]).values()) for error in (LOCK_ERROR, UNKNOWN_ERROR)]

    def pressed():
        return [it.text().split()[0] for it in parsed(client.get(f"/records/{LOCK['id']}")).css("[aria-pressed=true]")]

    vote(client, True, LOCK_ERROR)
    vote(client, False, UNKNOWN_ERROR)
    ballot = {"record_id": LOCK["id"], "solution_id": "1", "error": LOCK_ERROR}
    assert (support(), pressed()) == ([1, -1], ["This"])
    assert client.get("/v1/feedback", params=ballot).json()["items"] == [{"solution_id": "1", "helped": True}]
    assert client.delete("/v1/feedback", params=ballot).is_success
    assert (support(), pressed()) == ([0, -1], ["Didn't"])  # the record's page shows the vote that is left
    client.post("/feedback", data=ballot | {"token": fields_of(client.get(EDIT))["token"], "error": "", "helped": ""})
    assert support() == [0, 0]


def test_an_editors_words_are_credited_to_the_editor(client):
    record = client.patch(RECORD, json={"add_solution": "Wait.", "solution_texts": {"1": "Unlock it."}}).json()
    added, rewritten, untouched = record["solutions"]
    assert (added["edited_by"], rewritten["edited_by"], untouched["edited_by"]) == (added["author"],) * 2 + (None,)
    for path in (f"/records/{LOCK['id']}", f"/records/{merge(client)['id']}"):
        credit = {
            it.css_first(".prose p").text(): it.css_first(".meta").text()
            for it in parsed(client.get(path)).css(".solution")
        }
        assert not any(theirs in credit["Wait."] for theirs in ("wiki", "CC BY-SA"))
        assert all(part in credit["Unlock it."] for part in ("grace", f"edited by {added['author']}", "CC BY-SA"))


def test_merging_into_an_edited_record_brings_errors_and_tags_and_undoing_takes_them_back(client):
    client.patch(OTHER, json={"errors": [QUOTA_ERROR, UNKNOWN_ERROR], "tags": ["quota"]})
    merged = merge(client)
    assert (merged["errors"], merged["tags"]) == ([QUOTA_ERROR, UNKNOWN_ERROR, LOCK_ERROR], ["quota", "deploy"])
    assert merged["main_errors"] == [UNKNOWN_ERROR, LOCK_ERROR]
    edited = client.patch(OTHER, json={"errors": [QUOTA_ERROR, LOCK_ERROR], "tags": ["quota"]}).json()
    assert (edited["errors"], edited["tags"]) == ([QUOTA_ERROR, LOCK_ERROR], ["quota"])
    undo_merge(client)
    assert client.get(OTHER).json()["errors"] == [QUOTA_ERROR]


def test_edits_and_votes_follow_their_solution_into_a_merge_and_out_of_it(client, kb):
    vote(client, True, UNKNOWN_ERROR)
    first, _, second = (solution["id"] for solution in merge(client)["solutions"])
    assert kb.feedback.support([UNKNOWN_ERROR]) == {(0, kb.records.find(QUOTA["id"])[0]): 1}
    vote(client, True, LOCK_ERROR)  # from a page that was opened before the merge
    assert vote(client, True, LOCK_ERROR, first, QUOTA["id"])["solutions"][0]["helped"] == 1
    client.patch(OTHER, json={"solution_texts": {first: "Unlock it."}, "remove_solutions": [second]})
    undo_merge(client)
    assert [(it["text"], it["helped"]) for it in client.get(RECORD).json()["solutions"]] == [("Unlock it.", 1)]
    assert texts(client.get(OTHER).json()) == [QUOTA["answers"][0]["body"]]
    assert kb.feedback.support([LOCK_ERROR]) == {(0, kb.records.find(LOCK["id"])[0]): 1}
