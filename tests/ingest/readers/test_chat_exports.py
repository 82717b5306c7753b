import json

import pytest

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.services.slack.blocks import texts_of


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def rich(kind, text):
    return {"type": "rich_text", "elements": [{"type": kind, "elements": [{"type": "text", "text": text}]}]}


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        (
            {"text": "Deploy failed", "blocks": [section("*Deploy failed*"), section("`E42`")]},
            ["*Deploy failed*", "`E42`"],
        ),
        ({"text": "Deploy failed E42", "blocks": [section("Deploy failed"), section("E42")]}, ["Deploy failed", "E42"]),
        ({"text": "a <@U1> b", "blocks": [rich("rich_text_section", "a  b")]}, ["a <@U1> b"]),
        ({"bot_id": "B", "text": "Red", "blocks": [rich("rich_text_preformatted", "a<b")]}, ["Red", "```a&lt;b```"]),
        ({"blocks": [{"type": "context", "elements": [{"type": "mrkdwn", "text": "E42"}]}]}, ["E42"]),
        ({"blocks": [{"type": "section", "fields": [{"type": "mrkdwn", "text": "E42"}]}]}, ["E42"]),
        ({"text": "Red", "blocks": [{"type": "actions", "elements": [{"text": {"text": "Retry"}}]}]}, ["Red"]),
        ({"attachments": [{"title": "E42", "fields": [{"title": "Host", "value": "a"}]}]}, ["E42", "Host: a"]),
        ({"text": "Red", "attachments": [{"blocks": [section("E42")], "fallback": "no preview"}]}, ["Red", "E42"]),
        ({"attachments": [{"fallback": "E42"}, {"from_url": "https://a.example", "title": "A site"}]}, ["E42"]),
    ],
)
def test_slack_blocks_and_attachments(message, texts):
    assert texts_of(message) == texts


def discord(kind, *messages):
    listed = [
        {"id": str(at), "type": "Default", "timestamp": "2025-03-04T10:00:00+00:00", "content": content}
        | {"author": {"id": author, "name": author}, **more}
        for at, (author, content, more) in enumerate(messages)
    ]
    export = {"guild": {"id": "1"}, "channel": {"id": "2", "type": kind, "name": "No sound"}, "messages": listed}
    return list(read_file(InputFile.from_bytes(json.dumps(export).encode(), "help.json")))


def test_a_discord_thread():
    thread, notice = discord(
        "GuildPublicThread",
        ("ann", "It prints", {"attachments": [{"fileName": "a.png"}]}),
        ("ann", "this ```sh\nALSA: no card```", {}),
        ("bo", "Pinned a message.", {"type": "ChannelPinnedMessage"}),
        ("bot", "", {"embeds": [{"title": "Sound", "description": "Load the driver."}]}),
    )
    assert (thread.id, thread.title, thread.body) == (
        "discord:2",
        "No sound",
        "It prints\n\nthis\n\n```\nALSA: no card\n```",
    )
    assert [(answer.body, answer.by_asker) for answer in thread.answers] == [("Sound\n\nLoad the driver.", False)]
    assert notice.message.startswith("1 attached")


def test_in_a_discord_channel_replies_make_the_threads():
    asked, aside = ("ann", "Why is there no sound?", {}), ("cy", "Good morning", {})
    thread, notice = discord("GuildTextChat", asked, aside, ("bo", "Unmute it.", {"reference": {"messageId": "0"}}))
    assert (thread.id, thread.title, thread.answers[0].body) == ("discord:2/0", "Why is there no sound?", "Unmute it.")
    assert notice.message.startswith("1 messages")
    assert "--private-channels" in discord("DirectTextChat", asked)[0].reason
