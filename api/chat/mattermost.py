"""Mattermost's slash command and outgoing webhook."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

import httpx
from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException

from fixbase.api.chat.search import (
    STILL_LOOKING,
    TOO_SLOW,
    ChatSearch,
    belongs_to,
    in_time,
    is_any_of,
    json_object,
    post_late,
    switched_off,
)
from fixbase.api.chat.settings import ChatSettings, each_of
from fixbase.api.reply.document import Block, Paragraph, Span
from fixbase.api.reply.layout import within
from fixbase.api.reply.markup import as_markdown
from fixbase.api.reply.model import Reply

DEADLINE_SECONDS = 2.5
_API_SECONDS = 1
_MAX_POST = 4000  # the limit of older servers; newer ones take 16,383
_MAX_BODY_BYTES = 1024 * 1024  # the token is inside, so the body is parsed before anyone is known
_MAX_FIELDS = 100
# In a webhook's reply, even in code, Mattermost turns <a|b> into the link [b](a), unless it spans two lines.
_LINK_START = re.compile(r"<[^\n<|>]++\|(?=[^\n|>]++>)")
_log = logging.getLogger(__name__)


def mattermost_router(search: ChatSearch, settings: ChatSettings) -> APIRouter:
    router, tokens = APIRouter(), each_of(settings.mattermost_token)

    @router.post("/chat/mattermost")
    async def mattermost(request: Request) -> dict[str, Any]:
        if not tokens:
            raise switched_off("FIXBASE_MATTERMOST_TOKEN")
        fields = _fields(await request.body(), request.headers.get("content-type", ""))
        given = fields.get("token") or request.headers.get("authorization", "").removeprefix("Token ")
        if not is_any_of(given, tokens):
            raise HTTPException(401, "The token is wrong. FIXBASE_MATTERMOST_TOKEN must hold this integration's.")
        here = search.reached_by(request)
        answer = search.searchers.submit(lambda: _threaded(_message(_answer(here, fields), fields), fields, settings))
        if await in_time(answer, DEADLINE_SECONDS):
            return answer.result()
        if belongs_to(url := fields.get("response_url", ""), settings.mattermost_url):
            search.searchers.submit(lambda: post_late(url, answer.result()))
            return _message(STILL_LOOKING, fields)
        return _message(None if _is_unasked(fields) else TOO_SLOW, fields)

    return router


def _fields(body: bytes, content_type: str) -> dict[str, str]:
    if len(body) > _MAX_BODY_BYTES:
        raise HTTPException(413, "That is longer than any post. Send a long log to /v1/search.")
    if "json" in content_type.lower():
        return {name: value for name, value in json_object(body).items() if isinstance(value, str)}
    try:
        return dict(parse_qsl(body.decode(errors="replace"), max_num_fields=_MAX_FIELDS))
    except ValueError:
        raise HTTPException(400, "The form has too many fields. Check what is sending it.") from None


def _is_webhook(fields: Mapping[str, str]) -> bool:
    return not fields.get("command") and bool(fields.get("post_id") or fields.get("trigger_word"))


def _is_unasked(fields: Mapping[str, str]) -> bool:
    """A webhook with no trigger word gets every post of its channel."""
    return _is_webhook(fields) and not fields.get("trigger_word")


def _answer(search: ChatSearch, fields: Mapping[str, str]) -> Reply | str | None:
    text = fields.get("text", "").lstrip()
    if _is_unasked(fields):
        return search.volunteer(text)
    trigger = fields.get("trigger_word", "")
    text = text.removeprefix(trigger).lstrip(":,") if trigger else text
    return search.answer(text, has_files=bool(fields.get("file_ids")))


def _message(answer: Reply | str | None, fields: Mapping[str, str]) -> dict[str, Any]:
    if answer is None:
        return {}
    write = _webhook_markdown if _is_webhook(fields) else as_markdown
    text = write([Paragraph([Span(answer)])]) if isinstance(answer, str) else within(answer, write, _MAX_POST)
    # Mattermost drops a `comment` on a post that is itself a reply, and its request does not say whether this is one.
    # So someone who asked gets a plain post, which always arrives. An unasked hint stays out of the channel.
    kind = "comment" if _is_unasked(fields) else "post" if _is_webhook(fields) else "ephemeral"
    return {"response_type": kind, "text": text, "skip_slack_parsing": True}


def _webhook_markdown(blocks: Sequence[Block]) -> str:
    """`sort <a | uniq >b` gets a line break after the pipe, where a shell reads on."""
    return _LINK_START.sub("\\g<0>\n", as_markdown(blocks))


def _threaded(message: dict[str, Any], fields: Mapping[str, str], settings: ChatSettings) -> dict[str, Any]:
    """With a bot's token, puts a webhook's answer in the post's thread. Returns what is left to respond with."""
    url, token, post_id = settings.mattermost_url, settings.mattermost_bot_token, fields.get("post_id", "")
    if not (message and url and token and _is_webhook(fields) and post_id.isalnum()):
        return message
    posts, headers = f"{url.rstrip('/')}/api/v4/posts", {"Authorization": f"Bearer {token.get_secret_value().strip()}"}
    try:
        asked = httpx.get(f"{posts}/{post_id}", headers=headers, timeout=_API_SECONDS).raise_for_status().json()
        if not asked["root_id"]:
            return message | {"response_type": "comment"}
        reply = {"channel_id": asked["channel_id"], "root_id": asked["root_id"], "message": message["text"]}
        httpx.post(posts, json=reply, headers=headers, timeout=_API_SECONDS).raise_for_status()
    except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
        remedy = "Check FIXBASE_MATTERMOST_BOT_TOKEN, and that the bot is in the channel."
        _log.warning("A Mattermost answer could not be threaded (%s). %s", type(error).__name__, remedy)
        return message
    return {}
