"""Asks the team's server. Every text is redacted before it is sent."""

import gzip
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

from fixbase.api.client.answering import Answer, Fields
from fixbase.api.client.connection import Body, Connection, Response
from fixbase.api.client.printing import LAYOUT_HEADER, Layout, Printed
from fixbase.kb.exceptions import (
    MAX_QUERY_CHARACTERS,
    QUERY_TOO_LONG,
    FixbaseError,
    InputError,
    LimitError,
    NotFoundError,
)

SECONDS = 90.0
_REPORT_SECONDS = 5.0
_PACK_FROM_BYTES = 256 * 1024  # proxies often refuse a body of over a megabyte


class Server:
    def __init__(self, url: str, more_roots: str | None = None) -> None:
        self._connection = Connection(url, os.environ.get("FIXBASE_KEY"), more_roots)
        self.url = self._connection.url

    @contextmanager
    def search(self, request: Fields, layout: Layout | None) -> Iterator[Answer]:
        yield self._reply(self.call("POST", "/v1/search", _packed(request), layout), layout)

    @contextmanager
    def report(self, request: Fields, collections: list[str], layout: Layout | None) -> Iterator[Answer]:
        body, seconds = _packed(request), _report_seconds()
        yield self._reply(_within(seconds, lambda: self.call("POST", "/v1/runs", body, layout, seconds)), layout)

    def show(self, record_id: str, collections: list[str], layout: Layout | None) -> Answer:
        *earlier, last = [record_address(record_id, each) for each in collections] or [record_address(record_id)]
        for address in earlier:  # the route takes one collection
            with suppress(NotFoundError):
                return self._answer(self.call("GET", address, layout=layout), layout, "solutions")
        return self._answer(self.call("GET", last, layout=layout), layout, "solutions")

    def add_fix(self, request: Fields) -> str:
        return str(self._answer(self.call("POST", "/v1/fixes", _packed(request)), None, "id").fields["id"])

    def likeliest_error(self, log: str) -> str | None:
        return None

    def call(
        self,
        method: str,
        path: str,
        body: Body = None,
        layout: Layout | None = None,
        seconds: float = SECONDS,
        headers: dict[str, str] | None = None,
    ) -> Fields:
        """The JSON object that the server answers with. Raises FixbaseError for anything else."""
        headers = {"Accept": "application/json", "Content-Type": "application/json", **(headers or {})}
        if layout:
            headers[LAYOUT_HEADER] = json.dumps({**layout._asdict(), "portal_url": self.url})
        response = self._connection.request(method, path, headers, body, seconds)
        if response.status == 204:
            return {}
        if response.status != 200:
            raise (NotFoundError if response.status == 404 else FixbaseError)(self._refusal(response))
        with self.understood():
            return {**json.loads(response.body)}

    @contextmanager
    def understood(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            remedy = "Check the address, and that no sign-in page or proxy stands before it."
            raise FixbaseError(f"{self.url} did not answer as a fixbase server does. {remedy}") from error

    def lay_out(self, fields: Fields, layout: Layout) -> Printed:
        """For a server that does not."""
        raise FixbaseError(f"{self.url} is too old to lay out its answers. Upgrade it, or use --json.")

    def _reply(self, fields: Fields, layout: Layout | None) -> Answer:
        return self._answer(fields, layout, "verdict", "errors", "results")

    def _answer(self, fields: Fields, layout: Layout | None, *expected: str) -> Answer:
        with self.understood():
            if missing := set(expected) - fields.keys():
                raise LookupError(missing)
            if (printed := fields.pop("printed", None)) and layout:
                spans = [(str(text), str(style)) for text, style in printed["spans"]]
                return Answer(fields, Printed(spans, str(printed["summary"])))
            return Answer(fields, layout and self.lay_out(fields, layout))

    def _refusal(self, response: Response) -> str:
        if 300 <= response.status < 400:
            return f"{self.url} redirects to {response.location.partition('?')[0][:200]}. Name the server itself."
        try:
            detail = " ".join(str(json.loads(response.body)["detail"]).split())[:500]
        except (ValueError, LookupError, TypeError, RecursionError):
            detail = ""
        if response.status == 401:
            fault = "refused the key" if self._connection.key else "needs a key"
            remedy = detail if "expired" in detail else "Set FIXBASE_KEY to one from `fixbase key create`."
            return f"{self.url} {fault}. {remedy}"
        return (
            f"{self.url} answered {response.status}. {detail or 'Check the address, and any proxy before the server.'}"
        )


def record_address(record_id: str, collection: str | None = None, **parameters: str) -> str:
    is_tidy = set(record_id.split("/")).isdisjoint(("", ".", ".."))  # a proxy would tidy those segments away
    path = quote(record_id, safe=":@/" if is_tidy else ":@", errors="replace")
    return with_query(f"/v1/records/{path}", collection=collection, **parameters)


def with_query(path: str, **parameters: Any) -> str:
    """Those that are None are left out, and a list is repeated."""
    query = urlencode({name: it for name, it in parameters.items() if it is not None}, doseq=True, errors="replace")
    return f"{path}?{query}" if query else path


def _packed(request: Fields) -> bytes:
    body = json.dumps(
        {name: _redacted(value) for name, value in request.items() if value is not None}, ensure_ascii=False
    )
    data = body.encode(errors="replace")
    return gzip.compress(data, 1) if len(data) > _PACK_FROM_BYTES else data


def _redacted(value: Any) -> Any:
    from fixbase.kb.text.redaction import redact

    if isinstance(value, (list, tuple)):
        return list(map(_redacted, value))
    if isinstance(value, str) and len(value) > MAX_QUERY_CHARACTERS:
        raise LimitError(QUERY_TOO_LONG)
    return redact(value) if isinstance(value, str) else value


def _within(seconds: float, ask: Callable[[], Fields]) -> Fields:
    """A socket's timeout covers neither DNS nor a slow trickle, so a thread asks."""
    outcome: list[Any] = []

    def attempt() -> None:
        try:
            outcome.append(ask())
        except Exception as error:
            outcome.append(error)

    asker = threading.Thread(target=attempt, daemon=True)
    asker.start()
    asker.join(seconds)
    if not outcome:
        raise FixbaseError(f"The server did not answer in {seconds:g} s. FIXBASE_REPORT_SECONDS sets the wait.")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return dict(outcome[0])


def _report_seconds() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("FIXBASE_REPORT_SECONDS") or _REPORT_SECONDS)) <= 3600:
            return seconds
    raise InputError("FIXBASE_REPORT_SECONDS is not valid. Give a number of seconds, up to 3600.")
