"""All the text of a Slack message. Bots put most of theirs in blocks and attachments."""

import re
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from fixbase.ingest.readers.service_json import Json, as_object, as_objects, as_text

_MAX_DEPTH = 8
_MAX_TEXTS = 500  # Slack allows 50 blocks and 100 attachments
_NOT_TEXT = ("actions", "button", "image", "input")


def texts_of(message: Mapping[str, Any], depth: int = 0) -> list[str]:
    """In Slack's markup, without repeats: with the text "Build failed" and a header that says the same, one stays."""
    text, blocks = as_text(message.get("text")), as_objects(message.get("blocks"))
    # What a person types comes both as `text` and as rich text. A bot's `text` is only for notifications.
    if text and not (message.get("bot_id") or message.get("subtype") == "bot_message"):
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    texts = [text, *(each for block in blocks for each in _block(block, 0))]
    for attachment in as_objects(message.get("attachments")) if depth == 0 else ():
        # A link's preview is an attachment too, but nobody in the thread wrote it.
        if "from_url" not in attachment or attachment.get("is_share"):
            texts += _attachment(attachment)
    return _distinct(texts)


def _attachment(attachment: Json) -> list[str]:
    texts = [as_text(attachment.get("pretext")), as_text(attachment.get("title")), *texts_of(attachment, 1)]
    for field in as_objects(attachment.get("fields")):
        texts.append(": ".join(filter(None, (as_text(field.get("title")), as_text(field.get("value"))))))
    return texts if any(texts) else [as_text(attachment.get("fallback"))]


def _block(block: Json, depth: int) -> Iterator[str]:
    kind, inner = as_text(block.get("type")), as_objects(block.get("elements"))
    if kind in _NOT_TEXT or depth > _MAX_DEPTH:
        return
    if kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        text = "".join(map(_inline, inner))
        yield f"```{text}```" if kind == "rich_text_preformatted" else text
        return
    yield as_text(block.get("text"))
    for part in [as_object(block.get("text")), *as_objects(block.get("fields")), *inner]:
        if part:
            yield from (f"- {text}" if kind == "rich_text_list" else text for text in _block(part, depth + 1))


def _inline(element: Json) -> str:
    if element.get("type") == "user":
        return f"<@{as_text(element.get('user_id'))}>"
    text = escape(as_text(element.get("text") or element.get("url")), quote=False)
    return f"`{text}`" if as_object(element.get("style")).get("code") else text


def _distinct(texts: list[str]) -> list[str]:
    """Drops a text whose words another holds. Of two with the same words, the one with more markup stays."""
    words: dict[str, str] = {}
    for text in filter(str.strip, texts):
        key = " " + " ".join(re.findall(r"\w+", text) or [text]) + " "
        words[key] = max(words.get(key, ""), text, key=len)
    longer = sorted(words, key=len, reverse=True)[:_MAX_TEXTS]
    # Only the first, the notification's text, is a summary of the others.
    first = next(iter(words), "")
    if any(first in other for other in longer if other != first) or (
        len(words) > 2 and first.split() == "".join(list(words)[1:]).split()
    ):
        del words[first]
    return [text for key, text in words.items() if key == first or first not in words or key not in first]
