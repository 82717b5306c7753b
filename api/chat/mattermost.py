"""Mattermost's slash command and outgoing webhook."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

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
from fixbase.api.reply.document import Paragraph, Span
from fixbase.api.reply.layout import within
from fixbase.api.reply.markup import as_markdown
from fixbase.api.reply.model import Reply

DEADLINE_SECONDS = 2.5
_MAX_POST = 4000  # the limit of older servers; newer ones take 16,383
_MAX_BODY_BYTES = 1024 * 1024  # the token is inside, so the body is parsed before anyone is known
_MAX_FIELDS = 100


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
        answer = search.searchers.submit(lambda: _message(_answer(here, fields), fields))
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
    return search.answer(text.removeprefix(trigger).lstrip(":,") if trigger else text)


def _message(answer: Reply | str | None, fields: Mapping[str, str]) -> dict[str, Any]:
    if answer is None:
        return {}
    text = (
        as_markdown([Paragraph([Span(answer)])]) if isinstance(answer, str) else within(answer, as_markdown, _MAX_POST)
    )
    return {
        "response_type": "comment" if _is_webhook(fields) else "ephemeral",
        "text": text,
        "skip_slack_parsing": True,
    }
