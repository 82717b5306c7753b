"""A search's result as a ready reply: `claims` words it, `model` and `layout` arrange it, and a renderer writes it."""

from typing import Literal

from fixbase.api.reply.github import annotations
from fixbase.api.reply.layout import within
from fixbase.api.reply.markup import as_markdown, as_text
from fixbase.api.reply.model import Reply
from fixbase.kb.results import SearchReply

__all__ = ["render"]


def render(
    reply: SearchReply,
    format: Literal["markdown", "text", "github"],
    *,
    max_length: int | None = None,
    portal_url: str | None = None,
) -> str:
    """In at most `max_length` characters, and safe to post to a chat or print in a CI job."""
    if format == "github":
        return annotations(Reply.of(reply, portal_url, sure_only=True), max_length)
    return within(Reply.of(reply, portal_url), as_markdown if format == "markdown" else as_text, max_length)
