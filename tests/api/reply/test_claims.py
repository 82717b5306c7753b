"""Every interface makes the same claim, in the same words."""

import html
import json
import re
from urllib.parse import unquote

import pytest
from selectolax.lexbor import LexborHTMLParser

from fixbase.api.chat import mattermost, teams
from fixbase.api.chat.slack import blocks
from fixbase.api.mcp.agent import Agent
from fixbase.api.reply import render
from fixbase.api.reply.model import Reply
from fixbase.kb.results import FoundAlert
from tests.replies import ERROR, PORTAL, reply, result
from tests.serving import client_for

HARMLESS = "warning: no tags to describe"
OTHERS = [result("Stop nginx.", "related", id="site:2", title="Nginx"), result("Wait.", "related", id="site:3")]
CAUSES = {"site:2": "A web server held it.", "site:3": "The old process lingered."}
TAGS = result("Run `fetch-tags`.", error=HARMLESS, id="site:4", title="No tags")
WHY = "Another program listens there."

# Each reply, with its heading and what must follow it in this order.
CASES = {
    "fix": (reply(result(cause=WHY, problem=WHY, edited_by="ada")), ["Known fix", WHY, "free-port", "edited by ada"]),
    "advice": (
        reply(result(general=True), *OTHERS, causes=CAUSES),
        ["General advice", "still to be found", "free-port", *CAUSES.values()],
    ),
    "causes": (reply(*OTHERS, causes=CAUSES), ["Seen before, causes vary", "of their own", *CAUSES.values()]),
    "related": (reply(*OTHERS), ["No exact match", "Nginx"]),
    "none": (reply(result(verdict="none")), ["No known fix"]),
    "suggestion": (
        reply(result(standing="suggestion")),
        ["Known problem, no confirmed fix", "suggestion", "free-port"],
    ),
    "pointer": (reply(result(standing="pointer")), ["Known problem, no confirmed fix", "pointer", "free-port"]),
    "unsolved": (reply(result(None)), ["Known problem, no fix yet"]),
    "another": (reply(TAGS, errors=[ERROR, HARMLESS]), ["No known fix", "Fix for another error", "fetch-tags"]),
    "ours": (
        reply(result(team="fix"), result("Pick any port.", id="starter:port", general=True)),
        ["Known fix", "free-port", "General advice", "record above", "Pick any port."],
    ),
    "passed": (reply(errors=[], nothing_failed=True), ["No error found"]),
    "question": (reply(errors=[]), ["No known fix"]),
}


@pytest.fixture
def faces(kb, monkeypatch):
    client = client_for(kb)

    def shown(found):
        monkeypatch.setattr(kb, "search", lambda *_, **__: found)
        answer = Reply.of(found, PORTAL)
        widget = client.post("/widget", content=ERROR).text
        page = client.get("/", params={"q": ERROR}).text
        return {
            **{form: unquote(render(found, form)) for form in ("text", "markdown", "github")},
            "slack": json.dumps(blocks.message(answer)["blocks"]),
            "mattermost": mattermost._message(answer, {})["text"],
            "teams": json.dumps(teams._message(answer)["attachments"]),
            "widget": html.unescape(re.sub("<[^>]*>", "", widget)),
            "portal": LexborHTMLParser(page).css_first("#results").text(),
        }

    return shown


def test_every_interface_words_a_claim_alike(faces):
    for case, (found, (heading, *rest)) in CASES.items():
        for face, text in faces(found).items():
            assert re.search(".*".join(map(re.escape, [heading, *rest])), text, re.S | re.I), (case, face, text)
            assert heading in text and ("Known fix" in text) == (heading == "Known fix"), (case, face)
        findings = Agent(None, None, None, None).findings(found)
        assert findings.claim == heading


def test_an_agent_is_told_which_error_a_fix_is_for_and_its_standing():
    found = reply(TAGS, *OTHERS, errors=[ERROR, HARMLESS], causes=CAUSES)
    findings = Agent(None, None, None, None).findings(found)
    assert [hit.claim for hit in findings.results] == ["Fix for another error", "No exact match", "No exact match"]
    assert [cause.text for cause in findings.causes] == list(CAUSES.values())
    [hit] = Agent(None, None, None, None).findings(reply(result(standing="pointer", cause=WHY, problem=WHY))).results
    assert (hit.fix.standing, hit.cause) == ("pointer", WHY)


def test_a_fix_for_another_error_never_hides_that_the_failure_has_none():
    found = CASES["another"][0]
    assert render(found, "text").rstrip().endswith(f"on line 10, has no known fix: `{ERROR}`")
    assert [line.split("::")[1] for line in render(found, "github").splitlines()[:2]] == [
        "error title=No known fix",
        "notice title=Fix for another error%3A No tags",
    ]
    for length in range(20, 400, 20):
        assert render(found, "text", max_length=length).startswith("No known fix")


def test_a_cause_that_an_editor_has_reworded_is_not_shown():
    assert WHY not in render(reply(result(cause=WHY, problem="The firewall blocks it.")), "text")


def test_a_runbook_shows_its_owner_and_its_banner():
    runbook = result(
        verdict="related", owner="payments", reviewed="2025-03-01", outdated=True, banner="Use the new one."
    )
    text = render(reply(runbook, alert=FoundAlert(name="PortTaken", found_by="name")), "text")
    assert all(part in text for part in ("Your alert", "Use the new one.", "kept by payments", "reviewed 2025-03-01"))


def test_a_bot_volunteers_only_what_is_sure():
    offered = {case for case, (found, _) in CASES.items() if Reply.of(found, None, sure_only=True).volunteered()}
    assert offered == {"fix", "advice", "ours"}
    assert not Reply.of(CASES["advice"][0], None).volunteered().causes
    assert not Reply.of(reply(result(general=True, confidence=0.6)), None).volunteered()
    assert Reply.of(reply(result(general=True, confidence=0.6, verified="nginx 1.27")), None).volunteered()
    assert not Reply.of(reply(result(error=None), errors=[]), None).volunteered()
