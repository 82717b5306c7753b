"""Slack's messages and markup, as exports and the Web API both give them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fixbase.ingest.ids import friendly
from fixbase.ingest.readers.note_outline import fenced, paragraphs
from fixbase.ingest.readers.service_json import as_object, as_objects, as_text
from fixbase.ingest.services.slack.blocks import texts_of
from fixbase.ingest.threads import Thread

Message = Mapping[str, Any]

_BRACKETED = re.compile(r"<([^<>|\s]++)(?:\|([^<>]*+))?>")
_INLINE_CODE = re.compile(r"(`[^`\n]++`)")
_BOLD = re.compile(r"(?<![\w*])\*(?=\w)([^*\n]{1,200})(?<=\S)\*(?![\w*])")
_LEADING_MENTIONS = re.compile(r"(?:@\S++\s*+)++")
_SPOKEN_SUBTYPES = ("", "thread_broadcast", "reply_broadcast", "bot_message", "file_share", "me_message")
_TITLE_CHARS = 120
_NAME_CHARS = 80  # the most that Slack allows; every mention repeats it


def slack_text(markup: str, names: Mapping[str, str] | None = None) -> str:
    """What the person typed, before Slack wrapped links and mentions and escaped three characters."""
    return _unescape(_BRACKETED.sub(lambda match: _typed(match, names or {}), markup))


def slack_thread(
    messages: Sequence[Message],
    channel: str,
    *,
    channel_name: str | None = None,
    names: Mapping[str, str] | None = None,
    url: str | None = None,
) -> Thread:
    """A thread from its opening message and the replies, in that order. `channel` is an id, as are the keys of `names`.

    An export and the chat bot give one thread the same id, so neither makes a second record of it.
    """
    opening, *replies = messages
    names = names or {}
    started = as_text(opening.get("ts"))
    link = f"https://slack.com/archives/{channel}/p{started.replace('.', '')}"
    post = _post(opening, names)
    return Thread.model_validate(
        {
            **post,
            "id": f"slack:{friendly(channel)}/{friendly(started)}",
            "site": "slack",
            "url": url or (link if re.fullmatch(r"[CGD][A-Z0-9]{6,}", channel) else None),
            "title": title_of(post["body"]),
            "format": "markdown",
            "kind": "forum",
            "tags": [channel_name] if channel_name else [],
            "answers": [
                {
                    **_post(reply, names),
                    "by_asker": bool(reply.get("user")) and reply.get("user") == opening.get("user"),
                    "is_bot": bool(reply.get("bot_id")) or reply.get("subtype") == "bot_message",
                }
                for reply in replies
                if is_spoken(reply)
            ],
        }
    )


def is_spoken(message: Message) -> bool:
    """False for notices such as "joined the channel" and "this message was deleted"."""
    return as_text(message.get("subtype")) in _SPOKEN_SUBTYPES


def display_name(profile: Mapping[str, Any]) -> str:
    return as_text(profile.get("display_name") or profile.get("real_name") or profile.get("name"))[:_NAME_CHARS]


def _post(message: Message, names: Mapping[str, str]) -> dict[str, Any]:
    user, seconds = as_text(message.get("user")), as_text(message.get("ts")).partition(".")[0]
    snippets = [as_text(item.get("plain_text") or item.get("preview")) for item in as_objects(message.get("files"))]
    return {
        "id": as_text(message.get("ts")),
        "body": paragraphs(
            *(_markdown(text, names) for text in texts_of(message)),
            *map(fenced, filter(None, snippets)),
        ),
        "author": names.get(user)
        or display_name(as_object(message.get("user_profile")))
        or as_text(message.get("username")),
        "created": int(seconds) if re.fullmatch(r"[0-9]{9,10}", seconds) else None,
    }


def _markdown(markup: str, names: Mapping[str, str]) -> str:
    """Slack's fences may open and close in the middle of a line, and take no language."""
    return paragraphs(
        *(
            fenced(slack_text(part, names).strip("\n")) if index % 2 and part.strip() else _prose(part.strip(), names)
            for index, part in enumerate(markup.split("```"))
        )
    )


def _prose(markup: str, names: Mapping[str, str]) -> str:
    def link(match: re.Match[str]) -> str:
        typed = _typed(match, names)
        return f"[{typed}]({match[1]})" if match[1].startswith("http") and not match[1].endswith(typed) else typed

    return "".join(
        slack_text(part, names) if index % 2 else _unescape(_BRACKETED.sub(link, _BOLD.sub(r"**\1**", part)))
        for index, part in enumerate(_INLINE_CODE.split(markup))
    )


def _typed(match: re.Match[str], names: Mapping[str, str]) -> str:
    target, label = match[1], match[2]
    if target[0] in "@#":
        return target[0] + (names.get(target[1:]) or label or target[1:])
    if target[0] == "!":
        return label or "@" + target[1:]
    # Slack would have escaped brackets that were typed, but another program's export may not have.
    return (label or target.removeprefix("mailto:")) if re.match(r"[a-z]+://|mailto:|tel:", target) else match[0]


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def title_of(markdown: str) -> str:
    """For a chat message, its first line of some length."""
    lines = [line.strip().replace("**", "") for line in markdown.split("\n") if not line.startswith("```")]
    lines = [line[match.end() :] if (match := _LEADING_MENTIONS.match(line)) else line for line in lines]
    # A greeting on a line of its own says nothing.
    title = next((line for line in lines if len(line) > 20), next(filter(None, lines), ""))
    return title if len(title) <= _TITLE_CHARS else title[:_TITLE_CHARS].rsplit(" ", 1)[0] + "…"
