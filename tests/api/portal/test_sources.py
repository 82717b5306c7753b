"""The Sources page, and the same in /v1."""

import threading

import pytest
from selectolax.lexbor import LexborHTMLParser

from fixbase.ingest.sync import add_source
from tests.serving import bearer, client_for

NOTE = "# The {0} jams\n\n## Error\n\n```\nJamError: the {0} is stuck\n```\n\n## Fix\n\nOil the {0}.\n"


@pytest.fixture
def notes(kb, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "valve.md").write_text(NOTE.format("valve"))
    (folder / "<b>.md").write_text("")
    add_source(kb, "folder", str(folder), name="team/notes", every_seconds=7200)
    return folder


@pytest.fixture
def client(kb):
    admin = client_for(kb)
    admin.headers.update(bearer(kb.keys.create("root", "admin")))
    return admin


def wait_for_syncs():
    for thread in threading.enumerate():
        if thread.name.startswith("sync "):
            thread.join(60)


def test_a_skipped_file_is_listed_until_it_is_read(client, notes):
    def synced():
        assert client.post("/v1/sources/team/notes/sync").status_code == 202
        wait_for_syncs()
        return client.get("/v1/sources").json()["items"][0]

    assert (synced()["counts"]["added"], (status := synced())["counts"]["added"], status["threads"]) == (1, 0, 1)
    assert [skip["reason"] for skip in status["skips"]] == ["it is empty"] and "cursor" not in status
    (notes / "<b>.md").write_text(NOTE.format("hose"))
    assert synced()["skips"] == []
    assert client.post("/v1/sources/nothing/sync").status_code == 404


def test_the_page_starts_a_sync_and_shows_how_it_went(kb, client, notes):
    def synced():
        fields = LexborHTMLParser(client.get("/sources").text).css(".source input")
        reply = client.post("/sources/sync", data={it.attributes["name"]: it.attributes["value"] for it in fields})
        wait_for_syncs()
        return LexborHTMLParser(client.get(reply.headers["location"]).text).css_first(".source").text()

    shown = synced()
    assert all(text in shown for text in ("1 added", "every 2h", "last success just now", "<b>.md", "it is empty"))
    notes.rename(notes.with_name("moved"))
    assert "no record was removed" in synced()
    with kb.leases.hold("sync:team/notes"):
        reply = client.get("/sources")
    assert "Syncing" in reply.text and "refresh" in reply.headers


@pytest.mark.parametrize("grant", [("editor", None), ("admin", ["default"])])
def test_only_an_admin_of_all_collections_may(kb, notes, grant):
    client, key = client_for(kb), bearer(kb.keys.create("maple", *grant))
    for route in ("GET /sources", "GET /v1/sources", "POST /sources/sync", "POST /v1/sources/team/notes/sync"):
        assert client.request(*route.split(), headers=key).status_code == 403
    assert "/sources" not in client.get("/", headers=key).text
