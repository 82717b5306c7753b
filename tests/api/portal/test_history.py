"""The History page: what changed, undo and redo."""

import pytest

from fixbase.api.portal.diffs import marked
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError
from tests.api.portal.test_pages import parsed
from tests.examples import LOCK, QUOTA, fill
from tests.serving import bearer, client_for


@pytest.fixture
def client(kb):
    return client_for(fill(kb))


def press(client, label, path="/history"):
    form = next(form for form in parsed(client.get(path)).css("main form") if form.css_first("button").text() == label)
    token = form.css_first("[name=token]").attributes["value"]
    assert client.post(form.attributes["action"], data={"token": token}).status_code == 303


def changed_words(client):
    return [(node.tag, node.text()) for node in parsed(client.get("/history")).css("del, ins")]


def test_an_edit_shows_its_words_and_can_be_undone_and_redone(client, kb):
    first = kb.get(LOCK["id"]).solutions[0]
    edit = RecordEdit(title="The <b> lock is held", solution_texts={first.id: first.text.replace("all", "stale")})
    edited = kb.curation.edit(LOCK["id"], edit, actor="ada")
    words = [("del", "sprocket"), ("ins", "<b>"), ("del", "--all"), ("ins", "--stale")]
    assert changed_words(client) == words
    press(client, "Undo")
    assert kb.get(LOCK["id"]).title == LOCK["title"] and changed_words(client) == words
    press(client, "Redo")
    assert kb.get(LOCK["id"]) == edited


def test_a_later_change_stands_in_the_way_of_a_redo(client, kb):
    kb.curation.merge(LOCK["id"], QUOTA["id"], actor="ada")
    merge = kb.curation.history()[0].id
    assert client.post(f"/v1/history/{merge}/redo").is_client_error
    press(client, "Undo")
    kb.curation.edit(LOCK["id"], RecordEdit(pinned=True), actor="ada")
    with pytest.raises(InputError, match="later changes"):
        kb.curation.redo(merge, actor="ada")
    press(client, "Undo")
    assert client.post(f"/v1/history/{merge}/redo").is_success and kb.get(LOCK["id"]).id == QUOTA["id"]


def test_a_replaced_fix_shows_both_versions_and_loses_neither(client, kb):
    for size in ("five", "nine"):
        answers = [{"body": f"Raise the gizmo limit to {size} units.", "accepted": True}]
        client.post(
            "/v1/records",
            json=QUOTA | {"id": "wiki:limit", "title": "Limit", "body": "", "errors": [], "answers": answers},
        )
    for label, size in (("Undo", "five"), ("Redo", "nine")):
        assert changed_words(client) == [("del", "five"), ("ins", "nine")]
        press(client, label)
        assert size in kb.get("wiki:limit").solutions[0].text


def test_only_an_editor_sees_a_deleted_record_and_can_restore_it(client, kb):
    kb.curation.delete(LOCK["id"], actor="ada")
    address = parsed(client.get("/history")).css_first(".rows a").attributes["href"]
    client.headers.update(bearer(kb.keys.create("ada", "editor")))
    page = parsed(client.get(address))
    assert "is deleted" in page.text() and "sprocket unlock" in page.text() and not page.css(".vote")
    for name, grant in {"reader": ("reader",), "stranger": ("editor", ["other"])}.items():
        assert client.get(address, headers=bearer(kb.keys.create(name, *grant))).status_code == 404
    assert client.get(f"/widget{address}").status_code == 404
    press(client, "Restore it", address)
    assert kb.get(LOCK["id"]).title == LOCK["title"]


def test_a_long_text_is_shown_only_around_its_change():
    text = "word " * 5000
    assert len(shown := marked(f"{text}a {text}", f"{text}b {text}")) < 500 and "<del>a</del><ins>b</ins>" in shown
