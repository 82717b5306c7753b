"""Mattermost and Teams, and what all three platforms share."""

import html
import json
import sys
import threading

import pytest
from fastapi.testclient import TestClient

from fixbase.api.chat import mattermost, teams
from fixbase.api.chat.search import STILL_LOOKING, TOO_SLOW, belongs_to
from fixbase.api.chat.slack import bot
from fixbase.api.http.settings import ServerSettings
from fixbase.api.server import create_app
from fixbase.ingest.pipeline import ingest_threads
from fixbase.kb.exceptions import InputError
from tests.api.chat.requests import PORTAL, SETTINGS, slash, to_mattermost, to_teams
from tests.team import LOCK, LOCK_FIX, PAYROLL, QUOTA, UNKNOWN, standing_in, thread


@pytest.fixture
def app_with(kb, monkeypatch):
    def build(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"FIXBASE_{name.upper()}", value)
        return TestClient(create_app(kb, ServerSettings.load()))

    return build


def test_a_chat_search_is_counted(app_with, kb):
    client = app_with(mattermost_token="command")
    client.post("/chat/mattermost", data={"token": "command", "text": UNKNOWN})
    key = kb.keys.create("prometheus", "reader", None)
    metrics = client.get("/metrics", headers={"Authorization": f"Bearer {key}"}).text
    assert 'fixbase_searches_total{verdict="none"} 1.0' in metrics


def test_mattermosts_command(server):
    message = to_mattermost(server.client, LOCK).json()
    assert (message["response_type"], message["skip_slack_parsing"]) == ("ephemeral", True)
    assert f"```sh\n{LOCK_FIX}" in message["text"] and "@channel" not in message["text"]
    by_header = server.client.post(
        "/chat/mattermost", data={"text": PAYROLL}, headers={"Authorization": "Token command"}
    )
    assert f"{PORTAL}/new?error=" in by_header.json()["text"] and "payctl" not in by_header.text
    for token in ("", "wrong", "command,webhook", "ü"):
        assert to_mattermost(server.client, LOCK, token).status_code == 401


def test_mattermost_says_that_it_cannot_read_a_picture(server):
    fields = {"post_id": "p0", "trigger_word": "!fix", "file_ids": "f1"}
    assert "cannot open pictures" in to_mattermost(server.client, "!fix any idea?", "webhook", **fields).json()["text"]
    assert "widgetctl" in to_mattermost(server.client, f"!fix {QUOTA}", "webhook", **fields).json()["text"]


def test_teams_says_that_it_cannot_read_a_picture(server):
    own, picture = {"contentType": "text/html"}, {"contentType": "image/*"}
    assert "cannot open pictures" in to_teams(server.client, "any idea?", attachments=[own, picture]).text
    assert "cannot open pictures" not in to_teams(server.client, "any idea?", attachments=[own]).text


def test_mattermosts_webhook(server):
    fields = {"token": "webhook", "post_id": "p1", "trigger_word": "!fix", "text": f"!fix {QUOTA}", "timestamp": 1}
    message = server.client.post("/chat/mattermost", json=fields).json()
    assert message["response_type"] == "post" and "widgetctl" in message["text"] and "!fix" not in message["text"]
    unasked = to_mattermost(server.client, QUOTA, "webhook", post_id="p2").json()
    assert unasked["response_type"] == "comment" and "widgetctl" in unasked["text"]
    assert to_mattermost(server.client, UNKNOWN, "webhook", post_id="p3").json() == {}


def test_with_a_bots_token_a_webhook_answers_in_the_thread(app_with, kb, platform):
    ingest_threads(kb, [thread("quota", QUOTA, "Run `widgetctl grow`.")])
    client = app_with(mattermost_token="webhook", mattermost_url=platform.url, mattermost_bot_token="bot")
    for post, root in (("first", ""), ("reply", "first")):
        platform.replies[f"/api/v4/posts/{post}"] = {"id": post, "root_id": root, "channel_id": "town"}
    platform.replies["/api/v4/posts/unreadable"] = {"status_code": 403}

    def asked_in(post):
        return to_mattermost(client, f"!fix {QUOTA}", "webhook", post_id=post, trigger_word="!fix").json()

    kinds = [asked_in(post).get("response_type") for post in ("first", "reply", "unreadable")]
    assert kinds == [
        "comment",
        None,
        "post",
    ]
    posted = platform.next_call()
    assert (posted.path, posted.headers["authorization"]) == ("/api/v4/posts", "Bearer bot")
    assert posted.fields["root_id"] == "first" and "widgetctl" in posted.fields["message"]


def test_a_webhooks_command_is_not_turned_into_a_link(app_with, kb):
    ingest_threads(kb, [thread("quota", QUOTA, "Run:\n\n```sh\nsort <shards | uniq >free\n```")])
    client = app_with(mattermost_token="both")
    assert "sort <shards |\n uniq >free" in to_mattermost(client, QUOTA, "both", post_id="p").json()["text"]
    assert "sort <shards | uniq >free" in to_mattermost(client, QUOTA, "both").json()["text"]


def test_teams_gets_a_card(server):
    markup = f"<p><at>fixbase</at>&nbsp;help!<br>{html.escape(LOCK)}</p>".replace(
        "java.net", '<a href="x">java.net</a>'
    )
    (attachment,) = to_teams(server.client, markup).json()["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = json.dumps(attachment["content"])
    assert f'"{LOCK}"' in card and LOCK_FIX in card and f"{PORTAL}/records/team:lock" in card
    assert "payctl" in to_teams(server.client, PAYROLL).text  # it was given that collection
    assert "Write the fix" in to_teams(server.client, UNKNOWN).text
    assert to_teams(server.client, LOCK, b"another key").status_code == 401


@pytest.mark.parametrize("text", [None, "\x00", "Error: \ud800 broke"], ids=ascii)
def test_odd_text_is_answered(server, text):
    assert to_teams(server.client, text).json()["type"] == "message"
    body = json.dumps({"token": "command", "text": text})
    assert server.client.post("/chat/mattermost", content=body, headers={"Content-Type": "application/json"}).json()[
        "text"
    ]


def test_routes_are_off_without_their_secret(app_with):
    client = app_with(slack_signing_secret=" ", mattermost_token=",")
    for response in (slash(client, LOCK, secret=""), to_mattermost(client, LOCK, ""), to_teams(client, LOCK, b"")):
        assert response.status_code == 404 and "Set FIXBASE_" in response.json()["detail"]


def test_a_bad_teams_secret_stops_the_start(app_with):
    with pytest.raises(InputError, match="FIXBASE_TEAMS_SECRET"):
        app_with(teams_secret="not base64!")


def test_without_bolt_the_server_starts_and_says_what_to_install(app_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "slack_bolt", None)
    assert "fixbase[slack]" in slash(app_with(slack_signing_secret="signing"), LOCK).json()["detail"]


def test_a_slow_search_misses_no_deadline(app_with, kb, monkeypatch, platform):
    search, may_go_on = kb.search, threading.Event()
    monkeypatch.setattr(kb, "search", lambda *given, **named: may_go_on.wait(60) and search(*given, **named))
    for module in (bot, mattermost, teams):
        monkeypatch.setattr(module, "DEADLINE_SECONDS", 0.01)
    client = app_with(**SETTINGS, slack_api_url=platform.url, mattermost_url=platform.url)
    with client, standing_in() as elsewhere:
        for url, text in ((platform.url, STILL_LOOKING), (elsewhere.url, TOO_SLOW)):
            assert slash(client, UNKNOWN, url).json()["text"] == text
            assert to_mattermost(client, UNKNOWN, command="/fix", response_url=url).json()["text"].strip() == text
        assert to_teams(client, UNKNOWN).json()["text"] == TOO_SLOW
        may_go_on.set()
        assert all("No known fix" in platform.next_call().fields["text"] for _ in range(2))
        assert elsewhere.calls.empty()


def test_only_the_platforms_own_addresses_are_followed():
    platform = "https://chat.example/api/"
    assert belongs_to("https://hooks.chat.example/a", platform)
    others = ["http://chat.example/", "https://notchat.example/", "https://chat.example@other.example/", "", "\x00"]
    assert not any(belongs_to(url, platform) for url in others)
    assert not belongs_to("", None)
