"""Requests as the platforms sign and send them."""

import base64
import hmac
import json
import time
from urllib.parse import urlencode

TEAMS_KEY = b"the key of a team"
PORTAL = "https://fixes.example.com"
SETTINGS = {
    "public_url": PORTAL,
    "slack_signing_secret": "signing",
    "slack_bot_token": "bot",
    "slack_channels": "CWATCHED",
    "slack_editors": "UANA,UBO",
    "mattermost_token": "command,webhook",
    "teams_secret": base64.b64encode(TEAMS_KEY).decode(),
    "teams_collections": "default,finance",
}


def to_slack(client, body, content_type="application/x-www-form-urlencoded", secret="signing", age=0, **headers):
    stamp = str(int(time.time()) - age)
    signature = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
    headers |= {
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": f"v0={signature}",
        "Content-Type": content_type,
    }
    return client.post("/chat/slack", content=body, headers=headers)


def slash(client, text, response_url="", **options):
    fields = {"command": "/fix", "text": text, "team_id": "T1", "user_id": "UANA", "response_url": response_url}
    return to_slack(client, urlencode(fields), **options)


def to_mattermost(client, text, token="command", **fields):
    return client.post("/chat/mattermost", data={"token": token, "text": text, **(fields or {"command": "/fix"})})


def to_teams(client, text, key=TEAMS_KEY, **more):
    body = json.dumps({"type": "message", "text": text, **more}).encode()
    signature = base64.b64encode(hmac.digest(key, body, "sha256")).decode()
    return client.post("/chat/teams", content=body, headers={"Authorization": f"HMAC {signature}"})
