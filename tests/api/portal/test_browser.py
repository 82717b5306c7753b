"""The portal and the widget in Chromium, against the real server."""

import functools
import re
import threading
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import Error, expect

from fixbase.kb.knowledge_base import KnowledgeBase
from tests.browsing import chromium, chromium_path
from tests.examples import LOCK, LOCK_ERROR, QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fill
from tests.serving import bearer, serving

pytestmark = pytest.mark.skipif(not chromium_path(), reason="Chromium is not installed")
expect.set_options(timeout=30_000)

PAYLOAD = (
    "\"'></textarea></title><script>window.ran=1</script><img src=x onerror=window.ran=1> "
    "[link](javascript:window.ran=1) ![pixel](https://tracker.example/pixel.png) {{ 7*7 }}"
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server under a path prefix, and another site that may embed it."""
    folder, pages = tmp_path_factory.mktemp("kb"), tmp_path_factory.mktemp("pages")
    with KnowledgeBase.open(folder) as kb:
        editor, reader = (
            fill(kb).keys.create("ada", "editor", ["default"]),
            kb.keys.create("wiki", "reader", ["default"]),
        )
    other = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=pages))
    threading.Thread(target=other.serve_forever, daemon=True).start()
    origin = f"http://localhost:{other.server_port}"
    with (
        other,
        serving(folder, cors_origins=origin, public_url="http://fixes.example/kb") as server,
        chromium() as browser,
    ):
        widget = (
            f'<script src="{server.url}/kb/widget.js"></script><fixbase-search key="{reader}" tag=""></fixbase-search>'
        )
        (pages / "index.html").write_text(f"<!doctype html><link rel=icon href=data:,>{widget}")
        yield SimpleNamespace(url=f"{server.url}/kb", api=server.client, browser=browser, other=origin, editor=editor)
        other.shutdown()


@pytest.fixture
def page(site):
    """Signed in. A script error, a breach of the CSP or a request to another host fails the test."""
    with site.browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((site.url, site.other)) or faults.append(sent.url))
        page.goto(f"{site.url}/")
        page.get_by_label("Key").fill(site.editor)
        page.keyboard.press("Enter")
        page.wait_for_selector("html[data-ready] #search")
        yield page
        assert faults == []


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.get_by_label("An error or a log").focus()
    page.keyboard.press("ControlOrMeta+V")


def test_paste_result_copy_and_feedback(page):
    paste(page, LOCK_ERROR)
    expect(page.locator(".best h3")).to_have_text(LOCK["title"])
    assert "/kb/?q=Error" in page.url
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "sprocket unlock --all"

    page.get_by_text("1 other solution").click()
    second = page.get_by_role("button", name="This fixed it").nth(1)
    second.click()
    expect(second).to_have_text("This fixed it 1")
    page.reload()
    expect(page.locator(".best > .solution .destructive")).to_contain_text("rm -rf .sprocket")
    own = page.get_by_role("button", pressed=True)
    expect(own).to_have_text("This fixed it 1")
    own.click()
    expect(page.locator(".best > .solution .vote")).to_have_text(re.compile(r"This fixed it\s+Didn't help\s+Withdrawn"))


def test_a_miss_becomes_a_gap_then_a_fix_and_is_found(page, site):
    paste(page, UNKNOWN_ERROR)
    expect(page.locator(".verdict h2")).to_have_text("No known fix")
    page.get_by_role("link", name="Failures").click()
    page.locator("li", has_text=UNKNOWN_ERROR).get_by_role("link", name="Write the fix").click()
    expect(page.locator("[name=error]")).to_have_value(UNKNOWN_ERROR)
    page.locator("[name=fix]").fill("Oil it:\n\n```sh\nfrob oil --pinion\n```")
    page.get_by_role("button", name="Save the fix").click()
    expect(page.get_by_role("status")).to_contain_text("Added")

    page.goto(f"{site.url}/?q={UNKNOWN_ERROR}")
    expect(page.locator(".best pre")).to_have_text("frob oil --pinion")
    page.get_by_role("link", name="Failures").click()
    expect(page.get_by_text("no search has gone unanswered")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Key")).to_be_visible()


def test_a_dropped_log_lets_another_failure_be_picked_and_survives_going_back(page):
    log = "compiling a module\n" * 50 + f"$ deploy\n{LOCK_ERROR}\n$ gizmo up\n{QUOTA_ERROR}\n"
    make_drop = "log => { const drop = new DataTransfer(); drop.items.add(new File([log], 'ci.log')); return drop }"
    page.dispatch_event("textarea", "drop", {"dataTransfer": page.evaluate_handle(make_drop, log)})
    page.get_by_text("Not the cause?").click()
    pick = page.locator(".others [data-line]").first
    line = pick.get_attribute("data-line")
    pick.click()
    expect(page.locator(".failure .eyebrow")).to_have_text(f"Took line {line} as the failure")
    expect(page.locator(".best h3")).to_have_text({"52": LOCK, "54": QUOTA}[line]["title"])
    expect(page.get_by_text("Not the cause?")).to_be_visible()
    page.locator(".best h3 a").click()
    page.wait_for_selector(".record")
    page.go_back()
    expect(page.locator(".best h3")).to_have_text({"52": LOCK, "54": QUOTA}[line]["title"])


def test_back_and_reload_bring_back_the_paste_with_its_ticks_and_fresh_votes(page, site):
    first, second = ("compiling a module\n" * 50 + error for error in (QUOTA_ERROR, LOCK_ERROR))
    box, tick, title = (
        page.get_by_label("An error or a log"),
        page.get_by_label("Solved only"),
        page.locator(".best h3"),
    )
    paste(page, first)
    expect(title).to_have_text(QUOTA["title"])
    address = page.url
    page.get_by_role("button", name="This fixed it").first.click()
    expect(page.get_by_role("button", pressed=True)).to_be_visible()
    tick.check()
    page.wait_for_url(re.compile("solved"))
    paste(page, second)
    expect(title).to_have_text(LOCK["title"])
    page.reload()
    expect(box).to_have_value(second)
    expect(page.locator(".failure .eyebrow")).to_have_text("Took line 51 as the failure")
    page.evaluate("history.go(-2)")
    expect(box).to_have_value(first)
    expect(tick).not_to_be_checked()
    expect(page.get_by_role("button", pressed=True)).to_have_text("This fixed it 1")
    page.get_by_role("button", pressed=True).click()
    paste(page, LOCK_ERROR)
    expect(title).to_have_text(LOCK["title"])
    expect(box).to_have_value(LOCK_ERROR)
    page.evaluate("history.go(-2)")
    expect(page.locator("#results")).to_be_empty()
    expect(box).to_have_value("")

    colleague = page.context.new_page()
    colleague.goto(address)
    expect(colleague.locator(".best h3")).to_have_text(QUOTA["title"])
    assert "compiling" not in address


def test_a_log_too_long_for_the_box_keeps_its_failure_over_a_reload(page):
    page.set_input_files(
        "[type=file]", {"name": "ci.log", "mimeType": "", "buffer": b"ok\n" * 70_000 + LOCK_ERROR.encode()}
    )
    expect(page.locator(".best h3")).to_have_text(LOCK["title"])
    page.reload()
    expect(page.locator(".failure .eyebrow")).to_have_text("Took line 70001 as the failure")
    expect(page.locator(".best h3")).to_have_text(LOCK["title"])


def test_back_shows_nothing_after_signing_out(page, site):
    page.get_by_label("An error or a log").evaluate("(box, text) => box.value = text", "compiling\n" * 99 + LOCK_ERROR)
    page.get_by_label("An error or a log").evaluate("box => HTMLFormElement.prototype.submit.call(box.form)")
    page.locator(".best h3 a").click()
    page.wait_for_selector(".record")
    page.go_back()  # to the results of a posted form, which must not have to be sent again
    page.locator(".best h3 a").click()
    page.wait_for_selector(".record")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Key")).to_be_visible()
    page.go_back()
    assert LOCK["title"] not in page.content()
    with suppress(Error):  # the browser has nothing to show
        page.go_back()
    expect(page.get_by_text(LOCK["title"])).to_have_count(0)


def test_the_widget_works_on_another_origin(page, site):
    page.goto(site.other)
    page.get_by_label("An error or a log").fill(QUOTA_ERROR)
    page.keyboard.press("Enter")
    link = page.locator(".best h3 a")
    expect(link).to_have_attribute("href", f"http://fixes.example/kb/records/{QUOTA['id']}")
    expect(page.locator(".best")).to_have_css("border-radius", "12px")
    page.get_by_role("button", name="Didn't help").first.click()
    expect(page.locator("[aria-pressed=true]")).to_have_text("Didn't help 1")
    page.locator("[aria-pressed=true]").click()
    expect(page.locator(".best .vote").first).to_have_text(re.compile(r"Didn't help\s+Withdrawn"))

    link.click()
    expect(page.locator(".record h1")).to_have_text(QUOTA["title"])
    expect(page.locator(".best")).to_be_hidden()
    assert len(page.context.pages) == 1
    page.get_by_role("button", name="Back to the results").click()
    expect(link).to_be_visible()
    page.locator("fixbase-search").evaluate("widget => widget.setAttribute('theme', 'dark')")
    expect(page.locator(".widget")).to_have_css("background-color", "rgb(18, 20, 22)")


def test_a_script_in_any_field_stays_text_and_no_page_overflows_a_phone(page, site):
    error = f"HostileError: {PAYLOAD}"
    credit = dict.fromkeys(["author", "licence", "created"], PAYLOAD)
    credit |= dict.fromkeys(["url", "author_url"], "javascript:window.ran=1")
    thread = credit | dict.fromkeys(["title", "body", "site", "verified", "lang"], PAYLOAD)
    thread |= {"id": f"x:{PAYLOAD}", "tags": [PAYLOAD], "errors": [error], "format": "markdown", "kind": "qa"}
    thread |= {"translations": [{"language": "<b>", "title": PAYLOAD, "problem": PAYLOAD}]}
    thread["answers"] = [credit | {"id": PAYLOAD, "body": f"Run `rm -r {PAYLOAD}`\n\n{PAYLOAD}"}]
    site.api.post("/v1/records", json=thread, headers=bearer(site.editor)).raise_for_status()

    def check(selector):
        expect(page.locator(selector).first).to_contain_text("window.ran")
        assert page.evaluate("window.ran") is None
        assert page.locator(":is(main, #results) :is(script, img, [onerror], [href^=javascript])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 360, "height": 740})
    paste(page, error)
    check(".best")
    page.reload()
    page.locator(".best h3 a").click()
    check(".record")
    page.get_by_role("link", name="Edit").click()
    check("form.editor")
    for path in ("/browse", "/history"):
        page.goto(site.url + path)
        check("main")
    page.goto(site.other)
    page.locator("fixbase-search").evaluate("(widget, query) => widget.setAttribute('query', query)", error)
    check(".best")
    page.locator(".best h3 a").click()
    check(".record")
