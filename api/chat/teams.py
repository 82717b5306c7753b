"""Microsoft Teams' outgoing webhook, answered with an Adaptive Card."""

import base64
import hmac
import html
import json
import re
from typing import Any

from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException

from fixbase.api.chat.search import ROOM, TOO_SLOW, ChatSearch, in_time, is_any_of, json_object, switched_off
from fixbase.api.chat.settings import ChatSettings, teams_keys
from fixbase.api.reply.document import Block, Code, Paragraph, Span
from fixbase.api.reply.layout import blocks_of, fitted, gists
from fixbase.api.reply.model import Reply
from fixbase.api.reply.safety import without_broadcasts
from fixbase.ingest.readers.service_json import as_objects, as_text

DEADLINE_SECONDS = 4.2
_MAX_MESSAGE_BYTES = 24_000  # Teams takes about 28 KB
_COLOURS = {"match": "Good", "advice": "Accent", "unsure": "Warning", "warning": "Attention"}

_MENTION = re.compile(r"<at(?: [^<>]{0,200})?>[^<>]{0,200}</at>")
_LINE_END = re.compile(r"<(?:br ?/?|/(?:p|div|pre|li|tr|codeblock|blockquote)|pre|codeblock)(?: [^<>]{0,2000})?>\r?\n?")
# Only the tags that Teams writes: <module> in a traceback may arrive unescaped.
_TAG = re.compile(
    r"</?(?:a|b|i|u|s|p|em|strong|span|div|code|ul|ol|li|blockquote|table|tbody|tr|td|img|emoji|attachment)"
    r"(?: [^<>]{0,4000})?>"
)


def teams_router(search: ChatSearch, settings: ChatSettings) -> APIRouter:
    router, keys = APIRouter(), teams_keys(settings.teams_secret)

    @router.post("/chat/teams")
    async def teams(request: Request) -> dict[str, Any]:
        if not keys:
            raise switched_off("FIXBASE_TEAMS_SECRET")
        body = await request.body()
        signatures = (f"HMAC {base64.b64encode(hmac.digest(key, body, 'sha256')).decode()}" for key in keys)
        if not is_any_of(request.headers.get("authorization", ""), signatures):
            raise HTTPException(401, "The signature is wrong. FIXBASE_TEAMS_SECRET must hold this webhook's token.")
        activity, here = json_object(body), search.reached_by(request)
        # The message's own HTML comes as an attachment too.
        has_files = any(each.get("contentType") != "text/html" for each in as_objects(activity.get("attachments")))
        answer = search.searchers.submit(
            lambda: _message(here.answer(_typed(as_text(activity.get("text"))), has_files=has_files))
        )
        return answer.result() if await in_time(answer, DEADLINE_SECONDS) else _message(TOO_SLOW)

    return router


def _typed(markup: str) -> str:
    return html.unescape(_TAG.sub("", _LINE_END.sub("\n", _MENTION.sub("", markup)))).replace("\xa0", " ")


def _message(answer: Reply | str) -> dict[str, Any]:
    if isinstance(answer, str):
        return {"type": "message", "text": html.escape(answer, quote=False)}
    gist = next(gists(answer))
    body = fitted(answer, _card_body, lambda body: len(json.dumps(body)) <= _MAX_MESSAGE_BYTES, ROOM)
    return _with_card(body or [_element(gist)]) | {"summary": html.escape(without_broadcasts(gist.text), quote=False)}


def of_blocks(blocks: list[Block]) -> dict[str, Any]:
    """A message for an incoming webhook."""
    return _with_card([_element(block) for block in blocks])


def _with_card(body: list[dict[str, Any]]) -> dict[str, Any]:
    card = {"type": "AdaptiveCard", "version": "1.4", "msteams": {"width": "Full"}, "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _card_body(reply: Reply, room: int) -> list[dict[str, Any]]:
    return [_element(block) for block in blocks_of(reply, room)]


def _element(block: Block) -> dict[str, Any]:
    """Text runs, unlike text blocks, are not read as Markdown."""
    if isinstance(block, Code):
        # A block for each line, with spaces that do not collapse, keeps the code's shape in every client.
        lines = [line.expandtabs(4) for line in block.text.split("\n")]
        indented = ["\xa0" * (len(line) - len(line.lstrip(" "))) + line.lstrip(" ") or "\xa0" for line in lines]
        items = [_element(Paragraph([Span(line, "code")])) | {"spacing": "None"} for line in indented]
        return {"type": "Container", "style": "emphasis", "items": items}
    runs = [_run(span, block) for span in (Span(block.marker), *block.spans) if span.text]
    return {"type": "RichTextBlock", "inlines": runs} if runs else {"type": "TextBlock", "text": " ", "separator": True}


def _run(span: Span, paragraph: Paragraph) -> dict[str, Any]:
    run = {
        "type": "TextRun",
        "text": without_broadcasts(span.text),
        "weight": span.style == "strong" and "Bolder",
        "fontType": span.style == "code" and "Monospace",
        "color": "Accent" if span.url else _COLOURS.get(paragraph.role),
        "isSubtle": paragraph.role == "note",
        "selectAction": span.url and {"type": "Action.OpenUrl", "url": span.url},
    }
    return {name: value for name, value in run.items() if value}
