"""A Discord thread, forum post or channel, as DiscordChatExporter saves it in JSON."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.note_outline import fenced, paragraphs
from fixbase.ingest.readers.rows import plain
from fixbase.ingest.readers.service_json import Item, Json, as_object, as_objects, as_text, keys_in, read_documents
from fixbase.ingest.services.slack.messages import title_of
from fixbase.ingest.threads import Notice, Skipped, thread_or_skipped

_SPOKEN = ("", "default", "reply", "chatinputcommand")
_LANGUAGE = re.compile(r"[\w+#-]{1,20}\n")


def recognises(file: InputFile) -> bool:
    return {"guild", "channel", "messages"} <= keys_in(file)


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    return read_documents(file, lambda export: _read(as_object(export), file.place, options), "it holds no message")


def _read(export: Json, place: str, options: ReadOptions) -> Iterator[Item]:
    channel = as_object(export.get("channel"))
    kind = as_text(channel.get("type"))
    if re.search("Direct|Private", kind) and not options.private_channels:
        yield Skipped(place, "a private thread or direct messages; pass --private-channels to read it")
        return
    spoken = [
        message for message in as_objects(export.get("messages")) if plain(as_text(message.get("type"))) in _SPOKEN
    ]
    is_thread = "Thread" in kind
    conversations = [spoken] if is_thread else _reply_chains(spoken)
    address = f"https://discord.com/channels/{as_text(as_object(export.get('guild')).get('id'))}"
    for messages in filter(None, conversations):
        number = as_text(channel.get("id")) + ("" if is_thread else f"/{as_text(messages[0].get('id'))}")
        opening, *replies = _posts(messages)
        fields = {
            **opening,
            "id": number,
            "site": "discord",
            "url": f"{address}/{number}",
            "title": as_text(channel.get("name")) if is_thread else title_of(opening["body"]),
            "format": "markdown",
            "kind": "forum",
            "tags": [as_text(channel.get("category" if is_thread else "name"))],
            "answers": replies,
        }
        yield thread_or_skipped(fields, f"{place}, message {opening['id']}")
    if alone := len(spoken) - sum(map(len, conversations)):
        yield Notice(place, f"{alone:,} messages that are no reply and have none were left out")
    if files := sum(len(as_objects(message.get("attachments"))) for each in conversations for message in each):
        yield Notice(place, f"{files:,} attached files were left out, since the export holds only their addresses")


def _reply_chains(messages: list[Json]) -> list[list[Json]]:
    """In a plain channel, a conversation is a message and all that replies to it, directly or not."""
    chain_of: dict[str, list[Json]] = {}
    chains: list[list[Json]] = []
    for message in messages:
        chain = chain_of.get(as_text(as_object(message.get("reference")).get("messageId")) or "none")
        if chain is None:
            chains.append(chain := [])
        chain.append(message)
        chain_of[as_text(message.get("id"))] = chain
    return [chain for chain in chains if len(chain) > 1]


def _posts(messages: list[Json]) -> list[dict[str, Any]]:
    """People send one thought as several messages, so a helper's run of messages is one post.

    The asker's are joined only within five minutes, since a later one is often "fixed it by ...".
    """
    asker = as_object(messages[0].get("author")).get("id")
    runs: list[list[Json]] = []
    for message in messages:
        writer = as_object(message.get("author")).get("id")
        same = runs and as_object(runs[-1][0].get("author")).get("id") == writer
        if same and (writer != asker or abs(_seconds(message) - _seconds(runs[-1][0])) < 300):
            runs[-1].append(message)
        else:
            runs.append([message])
    return [
        {
            "id": as_text(run[0].get("id")),
            "body": paragraphs(*(_markdown(text) for message in run for text in _texts(message))),
            "author": as_text(author.get("nickname") or author.get("name")),
            "created": as_text(run[0].get("timestamp")),
            "by_asker": author.get("id") == asker,
            "is_bot": author.get("isBot") is True,
        }
        for run in runs
        for author in [as_object(run[0].get("author"))]
    ]


def _seconds(message: Json) -> float:
    try:
        return datetime.fromisoformat(as_text(message.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return 0


def _texts(message: Json) -> Iterator[str]:
    """Bots report in embeds. An embed for a link in the message is only its preview."""
    yield (content := as_text(message.get("content")))
    for embed in as_objects(message.get("embeds")):
        if not (as_text(embed.get("url")) and as_text(embed.get("url")) in content):
            yield from (as_text(embed.get("title")), as_text(embed.get("description")))
            for part in as_objects(embed.get("fields")):
                yield f"{as_text(part.get('name'))}: {as_text(part.get('value'))}"


def _markdown(content: str) -> str:
    """Discord's fences may open and close in the middle of a line."""
    parts = content.split("```")
    for at in range(1, len(parts), 2):
        language = _LANGUAGE.match(parts[at])
        parts[at] = fenced(parts[at][language.end() if language else 0 :].strip("\n")) if parts[at].strip() else ""
    return paragraphs(*(part.strip() for part in parts))
