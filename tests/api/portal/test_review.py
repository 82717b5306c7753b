from datetime import date

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.api.portal.test_pages import fields_of
from tests.runbooks import with_pages
from tests.serving import client_for

PAGES = {
    "old.md": "---\nowner: post\nreviewed: 2019-02-03\n---\n# Mailer\n## Draining\nDrain it.\n## Filling\nFill it.",
    "lapsed.md": "---\nexpires: 2020-01-01\n---\n# Badges\nAsk at the desk.",
    "retired.md": "---\nreviewed: 2019-02-03\nstatus: deprecated\n---\n# Fax\nDial.",
    "db/voted.md": "# Ledger\nVacuum it, or see [the mailer](../old.md) and [the rest](gone.md).",
    "edited.md": "# Printer\nTurn it off and on again.",
}


@pytest.fixture
def pages(kb, tmp_path):
    with_pages(kb, tmp_path / "pages", PAGES)
    return {path: kb.records.first_of_page(path) for path in PAGES}


def due(client, **parameters):
    return [(item["path"], item["reasons"]) for item in client.get("/v1/review", params=parameters).json()["items"]]


def test_what_needs_review_is_listed_until_it_is_reviewed(kb, pages, tmp_path):
    client, voted, edited = client_for(kb), pages["db/voted.md"], pages["edited.md"]
    client.post("/v1/feedback", json={"record_id": voted.id, "solution_id": voted.solutions[0].id, "helped": False})
    client.patch(f"/v1/records/{edited.id}", json={"solution_texts": {edited.solutions[0].id: "Unplug it."}})
    with_pages(kb, tmp_path / "pages", {"edited.md": "# Printer\nTurn it off and on again, twice."})
    urgent = [("edited.md", ["source_changed"]), ("db/voted.md", ["voted_down"])]
    assert due(client) == [*urgent, ("lapsed.md", ["expired"]), ("old.md", ["old"])]
    assert due(client, owner="Post") == [("old.md", ["old"])]
    for form in LexborHTMLParser(client.get("/review").text).css("li form:has(button)"):
        fields = {}
        for field in form.css("input"):
            fields.setdefault(field.attributes["name"], []).append(field.attributes["value"] or "")
        assert client.post("/review", data=fields).status_code == 303
    assert due(client) == urgent
    lapsed = kb.get(pages["lapsed.md"].id)
    assert (lapsed.outdated, lapsed.banner, lapsed.reviewed) == (False, None, date.today().isoformat())


def test_an_editor_sets_the_owner_the_review_and_the_alerts(kb, pages):
    client, address = client_for(kb), f"/edit/{pages['edited.md'].id}"
    fields = fields_of(client.get(address)) | {"owner": "desk", "alerts": "PaperJam, Toner low"}
    assert "not a date" in client.post(address, data=fields | {"reviewed": "last week"}).text
    assert client.post(address, data=fields | {"reviewed": "2025-06-07"}).status_code == 303
    record = kb.get(pages["edited.md"].id)
    assert (record.alerts, record.owner, record.reviewed) == (["PaperJam", "Toner low"], "desk", "2025-06-07")


def test_a_link_to_another_page_leads_to_its_record(kb, pages):
    client = client_for(kb)
    page = LexborHTMLParser(client.get(f"/records/{pages['db/voted.md'].id}").text)
    (link,) = page.css("a:has(> code)")
    assert link.text() == "old.md" and "Drain it." in client.get(link.attributes["href"]).text
