"""The pages as they work with no JavaScript."""

from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

from fixbase.api.portal.prose import Prose
from fixbase.ingest.pipeline import add_thread, ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from tests.examples import LOCK, LOCK_ERROR, QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fake_token, fill
from tests.serving import bearer, client_for

EDIT = f"/edit/{LOCK['id']}"


@pytest.fixture
def client(kb):
    return client_for(fill(kb))


def parsed(reply):
    return LexborHTMLParser(reply.text)


def fields_of(reply):
    """What a browser would send for the page's main form."""
    fields = {}
    for field in parsed(reply).css("form.editor input:not([type=checkbox]), form.editor textarea"):
        value = field.text().replace("\n", "\r\n") if field.tag == "textarea" else field.attributes.get("value")
        fields.setdefault(field.attributes["name"], []).append(value or "")
    return fields


def test_a_short_query_gets_an_address_without_its_secrets(client):
    location = client.post("/", data={"q": f"{QUOTA_ERROR}\r\ntoken={fake_token()}"}).headers["location"]
    assert location.startswith("/?q=fatal") and fake_token() not in location
    page = parsed(client.get(location))
    assert page.css_first(".verdict h2").text() == "Known fix"
    assert "words alone" in page.css_first(".notice").text()


def test_a_log_shows_its_failure_in_context_cleaned_and_redacted(client):
    key = ["-----BEGIN RSA " + "PRIVATE KEY-----", *["MIIEow" + "aB3dE6gH9j" * 6] * 20]
    lines = ["building"] * 300 + key + [f"\x1b[31m{QUOTA_ERROR}\x1b[0m", f"export TOKEN={fake_token()}"]
    reply = client.post("/", files={"file": ("build.log", "\n".join(lines))})
    assert [node.text() for node in parsed(reply).css(".hit > *")] == ["322", QUOTA_ERROR]
    assert "export TOKEN=[REDACTED]" in parsed(reply).css_first(".log").text()
    assert not any(private in reply.text for private in (fake_token(), "MIIEow", "[31m"))


def test_a_record_shows_credit_warnings_and_only_a_stated_verification(client, kb):
    page = parsed(client.get(f"/records/{LOCK['id']}"))
    first, second = page.css(".solution")
    assert all(part in first.css_first(".meta").text() for part in ("wiki", "grace", "years ago", "CC BY-SA 4.0"))
    assert not first.css(".destructive") and "rm -rf .sprocket" in second.css_first(".destructive").text()
    assert "verified with" not in page.text()
    add_thread(kb, Thread(id="a:b/../c?d#e", title="The flange", errors=[UNKNOWN_ERROR], verified="frob 1.2"))
    page = parsed(client.get("/", params={"q": UNKNOWN_ERROR}))
    assert page.css_first(".verdict h2").text() == "Known problem, no fix yet"
    assert "verified with frob 1.2" in client.get(page.css_first(".best h3 a").attributes["href"]).text


def test_a_record_switches_to_its_translation(client, kb):
    answer = {"body": "Oil the pinion well.", "translations": [{"language": "de", "text": "Das Ritzel gut ölen."}]}
    translation = {"language": "de", "title": "Der Flansch klemmt"}
    add_thread(kb, Thread(id="a:1", title="The flange sticks", translations=[translation], answers=[answer], kind="qa"))
    original = parsed(client.get("/records/a:1"))
    translated = parsed(client.get(original.css(".switch a")[1].attributes["href"]))
    assert [page.css_first("h1").text() for page in (original, translated)] == [
        "The flange sticks",
        translation["title"],
    ]
    assert "Ritzel" in translated.css_first(".solution").text()


def test_an_edit_changes_only_what_was_typed(client, kb):
    fields = fields_of(client.get(EDIT))
    kb.curation.edit(LOCK["id"], RecordEdit(title="A colleague's title", errors=["theirs"], problem="x"), actor="bob")
    assert client.post(EDIT, data=fields | {"tags": "deploy, state lock"}).status_code == 303
    record = kb.get(LOCK["id"])
    assert (record.title, record.errors, record.tags) == ("A colleague's title", ["theirs"], ["deploy", "state lock"])
    assert kb.curation.history()[0].action == "edited the tags"


def test_a_refused_form_comes_back_with_what_was_typed(client):
    reply = client.post(EDIT, data=fields_of(client.get(EDIT)) | {"title": " ", "add_solution": "A long answer"})
    assert reply.status_code == 422 and fields_of(reply)["add_solution"] == ["A long answer"]
    reply = client.post("/new", data=fields_of(client.get("/new")) | {"title": "x", "fix": "y", "collection": "a b"})
    assert "cannot name a collection" in reply.text and fields_of(reply)["fix"] == ["y"]


def test_a_second_fix_under_one_title_does_not_replace_the_first(client, kb):
    fields = fields_of(client.get("/new", params={"error": UNKNOWN_ERROR}))
    for fix in ("Oil the pinion.", "Same here, thanks!"):
        assert client.post("/new", data=fields | {"fix": fix}).status_code == 303
    texts = {solution.text for result in kb.search(UNKNOWN_ERROR).results for solution in result.solutions}
    assert {"Oil the pinion.", "Same here, thanks!"} <= texts


def test_merging_takes_an_address_and_the_history_undoes_it(client, kb):
    token = {"token": fields_of(client.get(EDIT))["token"]}
    client.post(EDIT, data=token | {"action": "merge", "into": f"http://localhost/records/{QUOTA['id']}?done=saved"})
    assert kb.get(LOCK["id"]).id == QUOTA["id"]
    client.post(parsed(client.get("/history")).css_first("main form").attributes["action"], data=token)
    assert kb.get(LOCK["id"]).id == LOCK["id"]


def test_a_file_is_uploaded(client, kb):
    table = f"title,error,fix\nThe flange,{UNKNOWN_ERROR},Oil the pinion.\n"
    reply = client.post("/upload", data=fields_of(client.get("/upload")), files={"file": ("fixes.csv", table)})
    assert "1 added" in reply.text and kb.search(UNKNOWN_ERROR).results[0].title == "The flange"
    link = parsed(reply).css_first(".uploaded a")
    assert link.text() == "The flange" and "Oil the pinion." in client.get(link.attributes["href"]).text


def test_a_long_paste_has_the_address_of_its_failure_and_counts_once(client, kb):
    log = "building\n" * 100 + f"{QUOTA_ERROR}\nexport TOKEN={fake_token()}"
    address = parsed(client.post("/", data={"q": log, "solved": "true"})).css_first(".share").attributes["href"]
    assert "building" not in address and "solved=" in address
    assert parsed(client.get(address)).css_first(".best h3").text() == QUOTA["title"]
    assert QUOTA["title"] in client.post("/", data={"q": log, "visit": "again"}).text
    assert kb.gaps.days()[-1].searches == 1


def test_a_log_in_which_nothing_failed_says_so_and_is_no_gap(client, kb):
    page = parsed(client.post("/", data={"q": "compiling a module\n" * 50}))
    assert page.css_first(".verdict h2").text() == "No error found" and kb.gaps.open() == []
    assert parsed(client.get("/?q=zebra")).css_first(".verdict h2").text() == "No known fix"


def test_a_records_page_shows_a_vote_that_was_given_for_another_error(client, kb):
    vote = {"record_id": QUOTA["id"], "solution_id": kb.get(QUOTA["id"]).solutions[0].id, "helped": True}
    client.post("/v1/feedback", json=vote | {"error": UNKNOWN_ERROR}).raise_for_status()
    assert parsed(client.get(f"/records/{QUOTA['id']}")).css_first("[aria-pressed=true]").text() == "This fixed it 1"


def test_a_fix_for_a_gap_holds_no_placeholder_and_reaches_those_who_asked(client, kb):
    error = "FrobError: cannot mesh /home/ines/gears/flange.cfg with 10.4.0.7:8443 through https://gears.example/a"
    asker, editor = bearer(kb.keys.create("ines", "reader", ["gears"])), bearer(kb.keys.create("ada", "editor"))
    client.post("/v1/search", content=error, headers=asker)
    [gap] = kb.gaps.open()
    fields = fields_of(client.get("/new", params={"error": gap.signature}, headers=editor))
    assert "<path>" in gap.signature and "<" not in fields["title"][0] + fields["error"][0]
    assert client.post("/new", data=fields | {"fix": "Oil the pinion."}, headers=editor).status_code == 303
    assert client.post("/v1/search", content=error, headers=asker).json()["verdict"] == "match"
    assert kb.gaps.open() == []


def test_browsing_goes_by_date_both_ways_and_counts_within_the_filters(client, kb):
    years = [2000 + number * 7 % 32 for number in range(32)]
    made = {"tags": ["gears"], "site": "mill"}
    ingest_threads(
        kb, [Thread(id=f"mill:{year}", title=f"Jam {year}", created=f"{year}-01-02", **made) for year in years]
    )

    def titles(page):
        return [int(link.text().split()[1]) for link in page.css(".rows a")]

    first = parsed(client.get("/browse?tag=gears"))
    second = parsed(client.get(first.css_first("[rel=next]").attributes["href"]))
    assert titles(first) + titles(second) == sorted(years, reverse=True)
    assert titles(parsed(client.get(second.css_first("[rel=prev]").attributes["href"]))) == titles(first)
    assert titles(parsed(client.get("/browse?tag=gears&order=added"))) == years[::-1][:30]
    assert [link.text(separator=" ") for link in first.css(".facets a")] == ["mill 32", "gears 32"]
    assert titles(parsed(client.get("/browse?tag=gears&page=" + "9" * 30))) == titles(second)


@pytest.mark.parametrize("arriving", ["/tools/fixes", ""], ids=["kept", "stripped"])
def test_under_a_path_prefix_every_link_has_it(kb, arriving):
    client = client_for(fill(kb), public_url="https://docs.example/tools/fixes/")
    for path in ("/", f"/?q={LOCK_ERROR}", "/browse", f"/records/{LOCK['id']}", EDIT, "/gaps"):
        for node in parsed(client.get(arriving + path).raise_for_status()).css("[href], [src], [action]"):
            link = node.attributes.get("href") or node.attributes.get("src") or node.attributes["action"]
            assert link.startswith(("/tools/fixes/", "#")), link
    assert client.post(f"{arriving}/", data={"q": "x"}).headers["location"] == "/tools/fixes/?q=x"
    url = ElementTree.fromstring(client.get(f"{arriving}/opensearch.xml").content).find("{*}Url")
    assert url.get("template") == "https://docs.example/tools/fixes/?q={searchTerms}"


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/logout) [d](JaVa&#x09;script:x)",
        '![a" onerror="x](https://tracker.example/a.png) ![](javascript:x)',
        '```"><script>\n</code><script>x</script>\n```\n```js\n"</span><img src=x>"\n```',
        "<b>" * 20_000,
    ],
    ids=range(5),
)
def test_markdown_yields_nothing_active(markdown):
    page = LexborHTMLParser(Prose()(markdown))
    assert {node.tag for node in page.css("body *")} <= {"p", "a", "pre", "code", "span"}
    assert {name for node in page.css("body *") for name in node.attributes} <= {"href", "rel", "class"}
    assert all(link.attributes["href"].startswith("https://") for link in page.css("[href]"))
