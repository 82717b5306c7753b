"""A JSON client for connectors, with retries, pacing, size limits and token hiding."""

import json
import logging
import re
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import quote, quote_plus

import httpx

from fixbase.ingest.inputs import printable
from fixbase.ingest.limits import MIB, in_mib
from fixbase.ingest.readers.service_json import as_list, as_object, as_text
from fixbase.kb.exceptions import InputError, SyncError
from fixbase.kb.progress import logger

ATTEMPTS = 5
MAX_REDIRECTS = 5
MAX_REPLY_BYTES = 32 * MIB
MAX_REPLY_SECONDS = 180
MAX_WAIT_SECONDS = 300
TIMEOUT_SECONDS = 30
STOPPED = "The sync was stopped. The next one carries on from here."

_ERROR_FIELDS = ("message", "errorMessages", "errors", "error_description")
_HTTP_LOGS = ("httpx", "httpcore.http11")


class Paused(SyncError):
    """The sync stopped at a quota, or was asked to stop. The next one carries on."""


class Missing(SyncError):
    """The service has no such thing, or hides it."""


class Refused(SyncError):
    """The service wants a token, or a better one."""


class TryAgain(Exception):
    """Raised by a check to retry the request, after `wait` seconds if the service named a delay."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    data: Any  # None if the body is not JSON
    next_page: str | None  # from the Link header


Check = Callable[[Reply], None]


def checked_address(address: str) -> str:
    """A service's address as a user typed it, in the form to store."""
    try:
        url = httpx.URL(address.strip() if "://" in address else f"https://{address.strip()}")
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    if url.userinfo:
        raise InputError("The address holds a user name or password. Leave it out, and name a token with --token-env.")
    if url.scheme not in ("http", "https") or not re.fullmatch(rb"[\w.:-]+", url.raw_host):
        raise InputError("That is not a web address. Give one such as https://forum.example.com.")
    return str(url.copy_with(query=None, fragment=None)).rstrip("/")


class Http:
    """Talks to one host. A redirect or link to another host is an error, so the token cannot leak."""

    def __init__(
        self,
        base: str,
        stop: threading.Event,
        *,
        headers: Mapping[str, str] | None = None,
        token: str = "",
        pace: tuple[tuple[int, float], ...] = (),
        check: Check | None = None,
        auth: httpx.Auth | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        """`pace` is pairs of requests and seconds. `check` sees each reply first, to raise the service's errors."""
        self._base, self._stop, self._token, self._pace, self._check = httpx.URL(base), stop, token, pace, check
        self._sent: deque[float] = deque(maxlen=max((count for count, _ in pace), default=0))
        usual = {"User-Agent": f"fixbase/{version('fixbase')}", "Accept": "application/json", "Accept-Encoding": "gzip"}
        self._client = httpx.Client(
            headers=usual | dict(headers or {}), timeout=TIMEOUT_SECONDS, auth=auth, transport=transport
        )

    def __enter__(self) -> Self:
        for name in _HTTP_LOGS:
            logging.getLogger(name).addFilter(self._hide_token)
        return self

    def __exit__(self, *_: object) -> None:
        for name in _HTTP_LOGS:
            logging.getLogger(name).removeFilter(self._hide_token)
        self._client.close()

    def request(
        self, path: str, params: Mapping[str, Any] | None = None, *, body: Any = None, check: Check | None = None
    ) -> Reply:
        """GET, or POST if there is a body. `path` follows the base address unless it is a whole address."""
        url = httpx.URL(path if "://" in path else f"{str(self._base).rstrip('/')}{path}")
        url = url.copy_merge_params(params) if params else url
        for attempt in range(ATTEMPTS):
            try:
                reply = self._follow(url, body)
                for judge in filter(None, (self._check, lambda reply: self._check_status(reply, url), check)):
                    judge(reply)
            except TryAgain as error:
                fault = error
                if attempt + 1 < ATTEMPTS:
                    self.wait(2**attempt if fault.wait is None else fault.wait)
            else:
                return reply
        if fault.wait is not None:
            raise Paused(f"{self._base.host} is limiting requests. Sync again later to carry on.")
        raise SyncError(
            f"{self._base.host} could not be read in {ATTEMPTS} tries: {self.shown(fault)} at {self.shown(url.path)}. "
            "Check the address and the network; the next sync carries on from here."
        )

    def items(self, path: str) -> Iterator[Any]:
        """The members of a JSON list that is paged by the Link header."""
        following: str | None = path
        while following:
            reply = self.request(following, check=check_list)
            yield from reply.data
            following = reply.next_page

    def wait(self, seconds: float) -> None:
        if seconds > MAX_WAIT_SECONDS:
            until = datetime.fromtimestamp(time.time() + min(seconds, 10**7), UTC).strftime("%Y-%m-%d %H:%M UTC")
            raise Paused(f"{self._base.host} allows no more requests until {until}. Sync again then to carry on.")
        if seconds >= 15:
            logger.warning("Waiting %d s for the rate limit of %s.", seconds, self._base.host)
        if self._stop.is_set() or (seconds > 0 and self._stop.wait(seconds)):
            raise Paused(STOPPED)

    def shown(self, text: object) -> str:
        """Text from the service, shortened and without the token, for an error message."""
        return printable(self._without_token(str(text))[:300]).rstrip(". ")

    def _without_token(self, text: str) -> str:
        for form in {self._token, quote(self._token), quote_plus(self._token)} - {""}:
            text = text.replace(form, "[token]")
        return text

    def _hide_token(self, record: logging.LogRecord) -> bool:
        """httpx logs addresses and redirects, and Stack Exchange takes its key in the address."""
        record.msg, record.args = self._without_token(record.getMessage()), None
        return True

    def _follow(self, url: httpx.URL, body: Any) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            self._check_host(url)
            self._keep_pace()
            try:
                with self._client.stream("GET" if body is None else "POST", url, json=body) as response:
                    if not response.has_redirect_location:
                        return self._reply(response)
                    url = url.join(response.headers["Location"])
            except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
                raise TryAgain(str(error) or type(error).__name__) from None
        raise SyncError(f"{self._base.host} redirects without end. Check the address.")

    def _check_host(self, url: httpx.URL) -> None:
        base = self._base
        same = (url.scheme, url.port) == (base.scheme, base.port)
        made_secure = (url.scheme, url.port, base.port) == ("https", None, None)
        if url.host != base.host or not (same or made_secure):
            raise SyncError(
                f"{base.host} pointed to another host, {self.shown(f'{url.scheme}://{url.netloc.decode()}')}, "
                "which was not followed. If it moved, add a source with the new address; "
                "if that is a login page, name a token with --token-env."
            )

    def _keep_pace(self) -> None:
        due = [self._sent[-count] + period for count, period in self._pace if len(self._sent) >= count]
        self.wait(max(due, default=0) - time.monotonic())
        self._sent.append(time.monotonic())

    def _reply(self, response: httpx.Response) -> Reply:
        content, deadline = bytearray(), time.monotonic() + MAX_REPLY_SECONDS
        # A mock transport or an `auth` flow may have read the body already.
        for chunk in [response.content] if response.is_stream_consumed else response.iter_raw():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                break
            if time.monotonic() > deadline:
                raise TryAgain(f"a reply took over {MAX_REPLY_SECONDS} s")
        # Some proxies drop the Content-Encoding header and leave the body packed.
        if len(content) <= MAX_REPLY_BYTES and content.startswith(b"\x1f\x8b"):
            content = bytearray(zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, MAX_REPLY_BYTES + 1))
        if len(content) > MAX_REPLY_BYTES:
            raise SyncError(
                f"{self._base.host} sent a reply over the limit of {in_mib(MAX_REPLY_BYTES)}. Check the address."
            )
        try:
            data = json.loads(content)
        except (ValueError, RecursionError):
            data = None
        return Reply(response.status_code, response.headers, data, response.links.get("next", {}).get("url"))

    def _check_status(self, reply: Reply, url: httpx.URL) -> None:
        wait = retry_after(reply)
        if reply.status == 429 or (reply.status in (403, 503) and wait is not None):
            raise TryAgain("too many requests", 60 if wait is None else wait)
        if reply.status >= 500 or reply.status == 408:
            raise TryAgain(f"HTTP {reply.status}")
        if 200 <= reply.status < 300:
            if not isinstance(reply.data, dict | list):
                is_page = "html" in reply.headers.get("Content-Type", "")
                raise TryAgain(
                    "it sent a web page in place of JSON" if is_page else "its reply was cut short or not JSON"
                )
            return
        data = as_object(reply.data)
        said = " ".join(map(as_text, as_list(next(filter(None, map(data.get, _ERROR_FIELDS)), None)))).strip()
        what = f"{self._base.host} answered {reply.status} for {self.shown(url.path)}"
        what += f" ({self.shown(said)})" if said else ""
        if reply.status in (401, 403):
            remedy = (
                "Check that the token is valid and may read this" if self._token else "Name a token with --token-env"
            )
            raise Refused(f"{what}. {remedy}.")
        if reply.status in (404, 410):
            raise Missing(f"{what}. Check the address; if it is private, name a token with --token-env.")
        raise SyncError(f"{what}. Check the source's address and options.")


def holding(field: str) -> Check:
    """A check that the reply has this field, so that a proxy's own JSON is not taken for an empty list."""

    def check(reply: Reply) -> None:
        if field not in as_object(reply.data):
            raise TryAgain(f"its reply has no {field!r}")

    return check


def check_list(reply: Reply) -> None:
    if not isinstance(reply.data, list):
        raise TryAgain("its reply is not a list")
    if not reply.data and reply.next_page:
        raise TryAgain("it sent an empty page in the middle of a list")


def retry_after(reply: Reply) -> float | None:
    """The Retry-After header, which holds seconds or a date."""
    value = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,9})?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
