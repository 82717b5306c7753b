"""Talks to the configured GitHub or GitLab. No address in a webhook's body is ever fetched."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import httpx

from fixbase.ingest.connectors.http import ATTEMPTS, MAX_REPLY_SECONDS, TIMEOUT_SECONDS, Http, Missing, Refused
from fixbase.ingest.decoding import decode
from fixbase.ingest.limits import MIB
from fixbase.ingest.readers.service_json import as_list, as_object
from fixbase.kb.exceptions import SyncError

_LOG_BYTES = 16 * MIB  # only this much of a log's end is read
_MAX_PAGES = 30


class Host:
    def __init__(self, base: str, headers: Mapping[str, str], token: str, setting: str, stop: threading.Event) -> None:
        """`headers` carry the token, and `setting` is its name, for messages."""
        self._base, self._headers = base.rstrip("/"), headers if token else {}
        self._token, self._setting, self.stop = token, setting, stop

    def get(self, path: str, **params: Any) -> Any:
        with self._reading(path) as http:
            return http.request(path, params).data

    def find(self, path: str, **params: Any) -> Any:
        """None if it is not there."""
        try:
            return self.get(path, **params)
        except Missing:
            return None

    def items(self, path: str, field: str = "", **params: Any) -> list[dict[str, Any]]:
        """The members of a paged list, which is the reply itself or its `field`."""

        def pages(http: Http) -> Iterator[Any]:
            reply = http.request(path, {"per_page": 100, **params})
            while True:
                yield as_object(reply.data).get(field) if field else reply.data
                if not reply.next_page:
                    return
                reply = http.request(reply.next_page)

        with self._reading(path) as http:
            return [as_object(item) for page in islice(pages(http), _MAX_PAGES) for item in as_list(page)]

    def log(self, path: str) -> str | None:
        """None if it has expired or was erased."""
        for attempt in range(ATTEMPTS):
            try:
                return self._download(path)
            except httpx.HTTPError as error:
                status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0
                if status in (404, 410):
                    return None
                if status in (401, 403) or attempt + 1 == ATTEMPTS or self.stop.wait(2**attempt):
                    raise self._failure(path, error) from None
        return None

    def write(self, method: str, path: str, body: str) -> None:
        """It is tried once, as a request that timed out may have made its comment all the same."""
        try:
            with httpx.Client(headers=self._headers, timeout=TIMEOUT_SECONDS) as client:
                client.request(method, self._base + path, json={"body": body}).raise_for_status()
        except httpx.HTTPError as error:
            raise self._failure(path, error) from None

    @contextmanager
    def _reading(self, path: str) -> Iterator[Http]:
        try:
            with Http(self._base, self.stop, headers=self._headers, token=self._token) as http:
                yield http
        except (Refused, Missing) as error:
            raise type(error)(f"{self._base} did not give {path}. Check that {self._setting} may read it.") from None

    def _download(self, path: str) -> str:
        url, headers = httpx.URL(self._base + path), self._headers
        with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
            for _ in range(3):
                with client.stream("GET", url, headers=headers) as response:
                    if not response.has_redirect_location:
                        return decode(_tail(response.raise_for_status()))
                    url, headers = url.join(response.headers["Location"]), {}  # a signed link, on another host
        raise httpx.TooManyRedirects("")

    def _failure(self, path: str, error: httpx.HTTPError) -> SyncError:
        """Without the error's own words, which may quote a signed link."""
        cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        return SyncError(
            f"{self._base} failed on {path} ({cause}). Check the network, and what {self._setting} may do."
        )


def _tail(response: httpx.Response) -> bytes:
    kept, deadline = bytearray(), time.monotonic() + MAX_REPLY_SECONDS
    for chunk in response.iter_bytes():
        kept += chunk
        if len(kept) > _LOG_BYTES:  # at the end of a line, as half a secret could not be recognised
            del kept[: kept.find(b"\n", -_LOG_BYTES) + 1 or -_LOG_BYTES]
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
    return bytes(kept)
