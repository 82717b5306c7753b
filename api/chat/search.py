"""What every chat shares: a search within its collections, off the event loop and against a deadline."""

import asyncio
import hmac
import json
import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, Self

import httpx
from fastapi import Request
from starlette.exceptions import HTTPException

from fixbase.api.common.searching import SearchService
from fixbase.api.http.limits import BoundedExecutor
from fixbase.api.http.problems import refusal_for
from fixbase.api.http.site import site_of
from fixbase.api.reply.model import Reply
from fixbase.kb.failures import find_failures
from fixbase.kb.filters import Filters

USAGE = "Send me an error message or the end of a failed log, and I will look for the fix that worked."
STILL_LOOKING = "Still looking. The answer will follow in a moment."
TOO_SLOW = "That took too long, as the server is busy. Please ask again in a moment."
ROOM = 2400  # characters of a fix, beyond which a message buries the conversation

_NO_FILES = "I cannot open pictures or other files here. Paste the error as text."
_RESULTS = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChatSearch:
    service: SearchService
    collections: Sequence[str]
    portal_url: str | None
    searchers: BoundedExecutor

    def reached_by(self, request: Request) -> Self:
        return replace(self, portal_url=self.portal_url or site_of(request).portal_url(request))

    def answer(self, text: str, *, has_files: bool = False) -> Reply | str:
        """For someone who asked: a reply, or a sentence on why there is none.

        `has_files` says that the message came with files, which a webhook cannot open.
        """
        text = _unfenced(text)
        if has_files and not find_failures(text, 1):
            return _NO_FILES
        if text.lower() in ("", "help"):
            return USAGE
        try:
            found = self.service.search(text, _RESULTS, Filters(collections=self.collections), visible=self.collections)
        except Exception as error:
            return refusal_for(error).detail
        return Reply.of(found, self.portal_url)

    def volunteer(self, text: str) -> Reply | None:
        """For a message that nobody asked about: only a sure fix for an error in it. Talk is not counted as a gap."""
        found = self.service.kb.search(_unfenced(text), _RESULTS, Filters(solved=True, collections=self.collections))
        return Reply.of(found, self.portal_url, sure_only=True).volunteered()

    def has_match(self, text: str) -> bool:
        """It is not counted as a search."""
        return self.service.kb.search(text, 1, Filters(collections=self.collections)).verdict == "match"


async def in_time(future: Future[Any], seconds: float) -> bool:
    """Whether the work finished within that time. If not, it is left running."""
    done, _ = await asyncio.wait([asyncio.wrap_future(future)], timeout=seconds)
    return bool(done)


def is_any_of(given: str, expected: Iterable[str]) -> bool:
    matches = [hmac.compare_digest(given.encode(errors="replace"), each.encode()) for each in expected]
    return any(matches)


def switched_off(setting: str) -> HTTPException:
    return HTTPException(404, f"This route is off. Set {setting} on the server to turn it on.")


def json_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise HTTPException(400, "The body is not a JSON object. Check the integration's content type.")
    return value


def belongs_to(url: str, platform: str | None) -> bool:
    """A request names where to reply or to fetch. Only the platform's own address, or a subdomain, is followed."""
    try:
        given, own = httpx.URL(url), httpx.URL(platform or "")
    except (httpx.InvalidURL, UnicodeError):
        return False
    return (
        bool(own.host)
        and (given.scheme, given.port) == (own.scheme, own.port)
        and f".{given.host}".endswith(f".{own.host}")
    )


def post_late(url: str, message: dict[str, Any]) -> None:
    """To a `response_url`, which is a secret and so stays out of the log."""
    try:
        status = httpx.post(url, json=message, timeout=10).status_code
    except httpx.HTTPError as error:
        _log.warning("A chat reply could not be sent: %s.", type(error).__name__)
    else:
        if status != httpx.codes.OK:
            _log.warning("A chat reply was refused with status %d.", status)


def _unfenced(text: str) -> str:
    """Turns each code fence into a line break, as chats allow one in the middle of a line."""
    text = text.replace("```", "\n").strip()
    return text[1:-1] if text.count("`") == 2 and text[0] == text[-1] == "`" else text
