"""Asks a fixbase server. It loads no model and no database."""

import gzip
import json
from dataclasses import asdict
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from fixbase.kb.exceptions import FixbaseError, InputError
from fixbase.kb.filters import Filters
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply
from fixbase.kb.text.redaction import redact

T = TypeVar("T", bound=BaseModel)

_TIMEOUT = httpx.Timeout(90, connect=5)
_PACK_FROM_BYTES = 256 * 1024  # proxies often refuse a body of over a megabyte


class Client:
    def __init__(self, url: str, key: str | None = None) -> None:
        try:
            self._address = httpx.URL(url.strip().rstrip("/"))
        except (httpx.InvalidURL, UnicodeError):
            self._address = httpx.URL()
        if self._address.scheme not in ("http", "https") or not self._address.host:
            raise InputError("The server's address is not valid. Give it whole, such as https://fixes.example.com.")
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("FIXBASE_KEY holds characters that no key has. Copy the key again.")

    @property
    def url(self) -> str:
        """Fit to show: without any user and password."""
        return str(self._address.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")

    def search(self, text: str, limit: int, filters: Filters, baseline: str | None = None) -> SearchReply:
        logs = {"query": text} | ({"baseline": baseline} if baseline else {})
        fields = {name: redact(log) for name, log in logs.items()} | {"limit": limit, **asdict(filters)}
        return self._ask("/v1/search", fields, SearchReply)

    def add_fix(self, error: str, text: str, title: str, collection: str | None) -> Record:
        fields = {"error": redact(error), "text": redact(text), "title": redact(title), "collection": collection}
        return self._ask("/v1/fixes", fields, Record)

    def _ask(self, path: str, fields: object, shape: type[T]) -> T:
        response = self._post(path, json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
        if response.status_code != httpx.codes.OK:
            raise FixbaseError(self._refusal(response))
        try:
            return shape.model_validate_json(response.content)
        except ValidationError as error:
            raise FixbaseError(f"{self.url} did not answer as a fixbase server does. Check the address.") from error

    def _post(self, path: str, body: bytes) -> httpx.Response:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        body = gzip.compress(body, 1) if len(body) > _PACK_FROM_BYTES else body
        address = self._address.copy_with(path=self._address.path.rstrip("/") + path)
        try:
            return httpx.post(address, content=body, headers=headers, timeout=_TIMEOUT)
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise FixbaseError(f"Cannot reach {self.url}: {cause}. Check the address and that it runs.") from error

    def _refusal(self, response: httpx.Response) -> str:
        if response.status_code == httpx.codes.UNAUTHORIZED:
            fault = "refused the key" if self._key else "needs a key"
            return f"{self.url} {fault}. Set FIXBASE_KEY to one from `fixbase key create`."
        if response.is_redirect:  # not followed, as the key and the log would go along
            return f"{self.url} redirects to {response.headers.get('location', '')[:200]}. Name the server itself."
        try:
            detail = str(response.json()["detail"])[:500]
        except (ValueError, LookupError, TypeError):
            detail = "Check the address, and any proxy before the server."
        return f"{self.url} answered {response.status_code}. {detail}"
