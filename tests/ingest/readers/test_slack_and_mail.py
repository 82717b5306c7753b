import json

import pytest

from fixbase.ingest.files.walk import InputFile, ReadOptions, read_file, read_paths
from fixbase.ingest.services.slack.messages import slack_text, slack_thread

STARTED = "1700000000.000100"
QUESTION = {"type": "message", "user": "U1", "ts": STARTED, "thread_ts": STARTED}
QUESTION["text"] = "Hi!\n<@U2> the *deploy* stops here:```a &lt; b at <http://setup.py|setup.py>```any idea?"
REPLY = {**QUESTION, "user": "U2", "ts": "1700090000.000100", "text": "See <https://wiki.example/a|the wiki>"}


@pytest.fixture
def export(tmp_path):
    files = {
        "channels.json": [{"id": "C0000001", "name": "help"}],
        "groups.json": [{"id": "G0000001", "name": "secret"}],
        "users.json": [{"id": "U1", "name": "ann"}, {"id": "U2", "profile": {"display_name": "Bo"}}],
        "help/2023-11-14.json": [{"type": "message", "ts": "1699999999.000100", "text": "Morning"}, QUESTION],
        "help/2023-11-15.json": [REPLY, {**REPLY, "ts": "1700090001.000100", "subtype": "channel_join"}],
        "secret/2023-11-14.json": [QUESTION, REPLY],
        "unlisted/2023-11-14.json": [QUESTION, REPLY],
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    return tmp_path


def test_a_slack_thread_spans_days(export):
    thread = next(read_paths([str(export)]))
    assert thread.id == slack_thread([QUESTION], "C0000001").id == f"slack:C0000001/{STARTED}"
    assert (thread.title, thread.author, thread.tags) == ("the deploy stops here:", "ann", ["help"])
    assert thread.body == "Hi!\n@Bo the **deploy** stops here:\n\n```\na < b at setup.py\n```\n\nany idea?"
    assert [(reply.author, reply.body) for reply in thread.answers] == [
        ("Bo", "See [the wiki](https://wiki.example/a)")
    ]


@pytest.mark.parametrize("path", ["", "secret", "secret/2023-11-14.json", "unlisted"])
def test_private_channels_are_read_only_when_asked_for(export, path):
    assert "--private-channels" in list(read_paths([str(export / path)]))[-1].reason
    assert list(read_paths([str(export / path)], ReadOptions(private_channels=True)))[-1].answers


def test_slack_text_is_what_was_typed():
    markup = "<!here> <#C1|ops> <mailto:a@b.example|a@b.example> <https://x.example/?a=1&amp;b=2> &amp;lt; &lt;T&gt;"
    assert slack_text(markup) == "@here #ops a@b.example https://x.example/?a=1&b=2 &lt; <T>"


def mail(number, sender, headers, body):
    return f"From x Tue Jun  6 10:0{number}:00 2023\nFrom: {sender}\nMessage-ID: <{number}@x>\n{headers}\n\n{body}\n\n"


ANN, BO = "Ann <ann@x.example>", "bo at x.example (Bo)"
ASKED = "The package does not load for me.\n\n> library(zoo)\n\nFrom here on it hangs."
MAILBOX = (
    mail(
        2,
        BO,
        "Subject: Re: Load\nIn-Reply-To: <1@x>",
        "On 6 June, Ann\nwrote:\n| does not load\n\n> update(all)\n-- \nBo",
    )
    + mail(1, ANN, "Subject: [help] =?iso-8859-1?q?Caf=E9?= fails", ASKED)
    + mail(3, BO, "Subject: Other\nContent-Type: text/html\nContent-Transfer-Encoding: base64", "PHA+SGVsbG88L3A+")
    + mail(4, ANN, "Subject: AW: [help] Café fails", "Thanks!\n\n-----Original Message-----\nFrom: Bo\nupdate")
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mails_are_threaded_and_trimmed(line_end):
    first, other = read_file(InputFile.from_bytes(MAILBOX.replace("\n", line_end).encode(), "archive.txt"))
    assert (first.title, first.author, first.body, first.kind) == ("Café fails", "Ann", ASKED, "forum")
    replies = [(reply.author, reply.body, reply.by_asker) for reply in first.answers]
    assert replies == [("Bo", "> update(all)", False), ("Ann", "Thanks!", True)]
    assert (other.title, other.body) == ("Other", "Hello")
