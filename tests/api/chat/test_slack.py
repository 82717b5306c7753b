import html
import io
import itertools
import json
import queue
import threading
import zipfile
from importlib.resources import files
from urllib.parse import urlencode

import pytest
import yaml
from slack_sdk.models.blocks import Block
from websockets.sync.server import serve

from fixbase.api.chat.slack.blocks import receipt
from fixbase.api.chat.slack.bot import SAVE_THREAD
from fixbase.kb.knowledge_base import KnowledgeBase
from tests.api.chat.requests import PORTAL, SETTINGS, slash, to_slack
from tests.runbooks import PAGES, with_pages
from tests.serving import serving
from tests.team import LOCK, LOCK_FIX, PASSWORD, PAYROLL, QUOTA, UNKNOWN, UNSOLVED, standing_in

AS_SLACK_SENDS_IT = html.escape(LOCK).replace("java.net", "<http://java.net|java.net>")
_stamps = (f"{1_700_000_100 + number}.000100" for number in itertools.count())


def envelope(text, kind="app_mention", **fields):
    event = {"type": kind, "text": text, "user": "UANA", "channel": "CGENERAL", "ts": next(_stamps), **fields}
    return {"type": "event_callback", "team_id": "T1", "event": event, "authorizations": [{"user_id": "UBOT"}]}


def deliver(server, body, **headers):
    assert to_slack(server.client, json.dumps(body), "application/json", **headers).status_code == 200
    return body["event"]


def interact(server, platform, user="UANA", **payload):
    payload |= {"team": {"id": "T1"}, "user": {"id": user}, "response_url": f"{platform.url}/respond"}
    assert to_slack(server.client, urlencode({"payload": json.dumps(payload)})).status_code == 200
    outcome = platform.next_call().fields
    assert (outcome["response_type"], outcome["replace_original"]) == ("ephemeral", False)
    return outcome["text"]


def shown(message):
    return "\n".join(block["text"]["text"] for block in message["blocks"] if "text" in block)


def assert_nothing_else_is_posted(server, platform):
    """SlackHandlers start in order, so a stray reply shows before this one or when the test ends."""
    last = deliver(server, envelope(f"<@UBOT> {QUOTA}"))
    assert platform.next_call().fields["thread_ts"] == last["ts"]


@pytest.mark.parametrize("fault", [{"secret": "other"}, {"age": 400}, {"age": -400}])
def test_a_wrong_or_old_signature_is_refused(server, fault):
    assert slash(server.client, LOCK, **fault).status_code == 401


def test_handshakes_and_bad_bodies(server):
    challenge = json.dumps({"type": "url_verification", "challenge": "abc"})
    assert to_slack(server.client, challenge, "application/json").json() == {"challenge": "abc"}
    assert to_slack(server.client, "ssl_check=1&token=x").status_code == 200
    assert server.client.post("/chat/slack", content=b"\xff").status_code == 401
    for body in ("{", "[1]", "", '{"type": "event_callback", "event": 3}'):
        assert to_slack(server.client, body, "application/json").status_code in (400, 404)


def test_the_command_is_answered_in_the_response(server):
    message = slash(server.client, f"```{AS_SLACK_SENDS_IT}```").json()
    assert message["response_type"] == "ephemeral" and message["text"].startswith("Known fix")
    assert f"```\n{html.escape(LOCK)}\n```" in shown(message) and LOCK_FIX in shown(message)
    assert f"<{PORTAL}/records/team:lock|" in shown(message)
    assert "<!channel" not in json.dumps(message) and "@channel" not in shown(message)
    for block in Block.parse_all(message["blocks"]):
        block.validate_json()


def test_with_nothing_known_it_says_so_and_keeps_secrets_and_other_collections_out(server):
    text = shown(slash(server.client, f"{PAYROLL} password={PASSWORD}").json())
    assert "No known fix" in text and f"<{PORTAL}/new?error=" in text
    assert "payctl" not in text and PASSWORD not in text + server.log()
    assert "Send me an error" in slash(server.client, "").json()["text"]


def test_a_retried_mention_is_answered_once_in_its_thread(server, platform):
    body = envelope(f"<@UBOT> {AS_SLACK_SENDS_IT}")
    event = deliver(server, body)
    deliver(server, body, **{"X-Slack-Retry-Num": "1"})
    post = platform.next_call()
    assert (post.path, post.headers["authorization"]) == ("/api/chat.postMessage", "Bearer bot")
    assert (post.fields["channel"], post.fields["thread_ts"]) == ("CGENERAL", event["ts"])
    assert LOCK_FIX in shown(post.fields)
    assert_nothing_else_is_posted(server, platform)


def test_an_event_that_another_replica_answered_is_left_alone(server, platform, folder):
    body = envelope(f"<@UBOT> {QUOTA}")
    with KnowledgeBase.open(folder) as kb:
        kb.leases.first_time(f"slack:CGENERAL:{body['event']['ts']}")
    deliver(server, body)
    assert_nothing_else_is_posted(server, platform)


def test_it_keeps_its_deadline_while_the_database_is_being_written(server, platform, folder):
    with KnowledgeBase.open(folder) as kb, kb._database.write():
        deliver(server, envelope(f"<@UBOT> {QUOTA}"))
        assert LOCK_FIX in shown(slash(server.client, AS_SLACK_SENDS_IT).json())
    assert "widgetctl" in shown(platform.next_call().fields)


def test_a_bare_mention_looks_at_the_error_above(server, platform):
    thread = [
        {"ts": "1.1", "bot_id": "BCI", "text": "Nightly build", "attachments": [{"text": AS_SLACK_SENDS_IT}]},
        {"ts": "1.2", "user": "UBOT", "text": QUOTA},
        {"ts": "1.3", "user": "UBO", "text": "same here"},
        {"ts": "1900000000.1", "user": "UBO", "text": QUOTA},
    ]
    platform.replies["/api/conversations.replies"] = {"ok": True, "messages": thread}
    deliver(server, envelope("<@UBOT> ?", thread_ts="1.1"))
    post = platform.next_call().fields
    assert post["thread_ts"] == "1.1" and LOCK_FIX in shown(post)
    platform.replies["/api/conversations.replies"] = {"ok": False, "error": "missing_scope"}
    deliver(server, envelope("<@UBOT>", thread_ts="1.1"))
    assert "missing_scope" in platform.next_call().fields["text"]


def test_a_few_words_under_an_error_ask_about_that_error(server, platform):
    above = {"ok": True, "messages": [{"ts": "1.1", "user": "UBO", "text": AS_SLACK_SENDS_IT}]}
    platform.replies |= {"/api/conversations.replies": above, "/api/conversations.history": above}
    for place in ({"thread_ts": "1.1"}, {}):
        deliver(server, envelope("<@UBOT> any idea?", **place))
        assert LOCK_FIX in shown(platform.next_call().fields)
    for own_question in (QUOTA, "the quota trouble"):
        deliver(server, envelope(f"<@UBOT> {own_question}", thread_ts="1.1"))
        assert "widgetctl" in shown(platform.next_call().fields)


def test_a_log_in_a_direct_message_is_fetched_only_from_slack(server, platform):
    log = f"starting\r\nloading\r\n{QUOTA}\r\n".encode("utf-16")
    platform.replies["/log"] = lambda call: log if call.headers["authorization"] == "Bearer bot" else b"sign in"
    with standing_in() as elsewhere:
        attached = [{"url_private": f"{elsewhere.url}/log"}, {"url_private_download": f"{platform.url}/log"}]
        deliver(server, envelope("any idea?", "message", channel_type="im", subtype="file_share", files=attached))
        post = platform.next_call().fields
        assert elsewhere.calls.empty()
    assert "widgetctl" in shown(post) and "on line 3" in shown(post) and "thread_ts" not in post


def test_a_zip_is_read_and_a_picture_is_named_as_unreadable(server, platform):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("0_ship.txt", f"##[error]{QUOTA}")
    platform.replies |= {"/logs": lambda call: packed.getvalue(), "/shot": lambda call: b"GIF89a\1\0\1\0"}
    for path, answer in (("/logs", "widgetctl"), ("/shot", "only text")):
        attached = [{"url_private": platform.url + path}]
        deliver(server, envelope("any idea?", "message", channel_type="im", subtype="file_share", files=attached))
        assert answer in json.dumps(platform.next_call().fields)


def test_a_files_redirect_is_followed_with_the_token_but_only_within_slack(server, platform):
    def asked_about(path):
        attached = [{"url_private": platform.url + path}]
        deliver(server, envelope("any idea?", "message", channel_type="im", subtype="file_share", files=attached))
        return json.dumps(platform.next_call().fields)

    with standing_in() as elsewhere:
        platform.replies |= {"/grid": "/origin", "/away": f"{elsewhere.url}/log", "/unscoped": "/?redir=%2Flog"}
        platform.replies["/origin"] = lambda call: QUOTA.encode() * (call.headers["authorization"] == "Bearer bot")
        assert "widgetctl" in asked_about("/grid")
        assert "cannot fetch" in asked_about("/away") and "files:read" in asked_about("/unscoped")
        assert elsewhere.calls.empty()


def test_unasked_it_speaks_only_of_a_fix_and_only_where_invited(server, platform):
    deliver(server, envelope(QUOTA, "message"))
    for text in (UNKNOWN, UNSOLVED, "lunch, anyone?", f"<@UBOT> {QUOTA}"):
        deliver(server, envelope(text, "message", channel="CWATCHED"))
    deliver(server, envelope(QUOTA, "message", channel="CWATCHED", bot_id="B1"))
    deliver(server, envelope(QUOTA, "message", channel="CWATCHED", subtype="message_changed"))
    pasted = deliver(server, envelope(QUOTA, "message", channel="CWATCHED"))
    assert platform.next_call().fields["thread_ts"] == pasted["ts"]
    assert_nothing_else_is_posted(server, platform)


def test_an_alerting_bots_message_gets_its_runbook_once(server, platform, folder, tmp_path):
    def posted(title, channel="CWATCHED", **fields):
        link = {"type": "button", "text": "Runbook", "url": "https://ops.example/mail/relaydown"}
        attachment = {"title": title, "text": "It is gone.", "actions": [link] if "Probe" in title else []}
        sender = {"bot_id": "B1", "subtype": "bot_message", "user": None, "channel": channel}
        return envelope("<!here>", "message", **sender | fields, attachments=[attachment])

    with KnowledgeBase.open(folder) as kb:
        with_pages(kb, tmp_path, {"mail/RelayDown.md": PAGES["mail/RelayDown.md"]})
    firing = "[FIRING:1] RelayDown (prod)"
    for silent in (
        posted(firing, channel="CGENERAL"),
        posted(firing, thread_ts="1.0"),
        posted(firing, user="UBOT"),
        posted("[RESOLVED] RelayDown (prod)"),
        posted("[FIRING:1] ResolverDown (prod)"),
    ):
        deliver(server, silent)
    for body in (posted(firing), posted("[FIRING:1] ProbeFailed (prod)")):
        deliver(server, body)
        deliver(server, body)
        call = platform.next_call().fields
        assert call["thread_ts"] == body["event"]["ts"] and "relayctl up" in shown(call)
    assert_nothing_else_is_posted(server, platform)


def test_buttons_count_each_persons_latest_word(server, platform, folder):
    message = slash(server.client, QUOTA).json()
    helped, not_helped = next(block["elements"] for block in message["blocks"] if block["type"] == "actions")
    for user, button in (("UANA", not_helped), ("UANA", helped), ("UBO", helped)):
        assert "Thanks" in interact(server, platform, user, type="block_actions", actions=[button])
    with KnowledgeBase.open(folder) as kb:
        solution, hidden = kb.get("team:quota").solutions[0], kb.get("team:payroll").solutions[0]
    assert (solution.helped, solution.not_helped) == (2, 0)
    withdraw = receipt("Thanks", helped["value"])["blocks"][-1]["elements"]
    assert "withdrawn" in interact(server, platform, "UBO", type="block_actions", actions=withdraw)
    with KnowledgeBase.open(folder) as kb:
        assert kb.get("team:quota").solutions[0].helped == 1
    beyond = helped | {"value": json.dumps(["team:payroll", "finance", hidden.id, None])}
    assert "Thanks" not in interact(server, platform, type="block_actions", actions=[beyond])


def test_the_shortcut_saves_a_solved_thread(server, platform):
    error = "GasketError: flange torque outside the permitted envelope"
    thread = [
        {"ts": "1700000000.1", "user": "UANA", "text": f"The press stops:\n```{error}```"},
        {"ts": "1700000001.1", "user": "UBO", "text": f"Run `pressctl retorque --password={PASSWORD}` first."},
    ]
    platform.replies["/api/conversations.replies"] = {"ok": True, "messages": thread}
    platform.replies["/api/users.info"] = lambda call: {"ok": True, "user": {"name": call.fields["user"][1:].title()}}
    shortcut = {"type": "message_action", "callback_id": SAVE_THREAD, "channel": {"id": "CGENERAL", "name": "ops"}}
    shortcut["message"] = thread[1] | {"thread_ts": thread[0]["ts"]}
    assert "Only some people" in interact(server, platform, "UGUEST", **shortcut)
    assert f"{PORTAL}/records/slack:" in interact(server, platform, **shortcut)
    text = shown(slash(server.client, error).json())
    assert "pressctl retorque" in text and "by Bo" in text and PASSWORD not in text


def test_socket_mode_needs_no_public_route(server, platform, folder):
    acknowledged = queue.Queue()

    def slack(socket):
        command = {"command": "/fix", "text": QUOTA, "team_id": "T1", "user_id": "UANA"}
        for kind, payload in (("events_api", envelope(f"<@UBOT> {AS_SLACK_SENDS_IT}")), ("slash_commands", command)):
            socket.send(json.dumps({"type": kind, "envelope_id": kind, "payload": payload}))
            acknowledged.put(json.loads(socket.recv()))
            if kind == "events_api":
                acknowledged.put(platform.next_call().fields)

    with serve(slack, "127.0.0.1", 0) as sockets:
        threading.Thread(target=sockets.serve_forever, daemon=True).start()
        address = f"ws://127.0.0.1:{sockets.socket.getsockname()[1]}/link?ticket=1"
        platform.replies["/api/apps.connections.open"] = {"ok": True, "url": address}
        tokens = {"slack_app_token": "app", "slack_bot_token": SETTINGS["slack_bot_token"]}
        with serving(folder, **tokens, slack_api_url=f"{platform.url}/api") as behind_a_firewall:
            event, post, command = (acknowledged.get(timeout=60) for _ in range(3))
            assert slash(behind_a_firewall.client, QUOTA).status_code == 404
    assert event["envelope_id"] == "events_api" and LOCK_FIX in shown(post)
    assert "widgetctl" in shown(command["payload"])
    assert behind_a_firewall.process.returncode == 0


def test_the_manifest_matches_the_bot():
    manifest = yaml.safe_load(files("fixbase.api.chat.slack").joinpath("manifest.yaml").read_text())
    assert [shortcut["callback_id"] for shortcut in manifest["features"]["shortcuts"]] == [SAVE_THREAD]
    assert {"app_mention", "message.im"} <= set(manifest["settings"]["event_subscriptions"]["bot_events"])
