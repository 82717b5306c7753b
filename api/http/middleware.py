"""What every request passes through. Both layers are plain ASGI, which costs microseconds."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fixbase.api.http import limits, logs
from fixbase.api.http.access import Caller
from fixbase.api.http.site import Site
from fixbase.ingest.limits import MIB
from fixbase.kb.text.redaction import redact

Refuse = Callable[[Request, Exception], Awaitable[Response]]

METHODS = ("GET", "POST", "PATCH", "DELETE")
PROBES = ("/healthz", "/readyz")
# These show no data, or check a secret of their own. Every other path, known or not, needs a caller.
OPEN_PATHS = ("/openapi.json", "/opensearch.xml", "/widget.js", "/fixbase.pyz", "/favicon.ico", "/login")
OPEN_PREFIXES = ("/static/", "/login/", "/chat/", "/ci/")

_SEARCH_PATHS = ("/v1/search", "/v1/runs", "/", "/widget")
_REQUEST_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")  # no underscore, so that no access key is logged as an id
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]
_log = logging.getLogger(__name__)


class LoggingMiddleware:
    """Takes off the path prefix, adds the safety headers, and logs and counts the request."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._metrics, self._prefix = app, site.metrics, site.settings.prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, method, path = time.perf_counter(), 500, scope["method"], scope["path"]
        if self._prefix and f"{path}/".startswith(f"{self._prefix}/"):  # a proxy may have taken it off already
            path = path.removeprefix(self._prefix) or "/"
        # A copy: uvicorn must still see HEAD in its own scope, to leave out the body.
        scope = {**scope, "path": path, "method": "GET" if method == "HEAD" else method, "state": {}}
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) and redact(given) == given else secrets.token_hex(8)
        token = logs.request_id.set(request_id)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), *_HEADERS, (b"x-request-id", request_id.encode())]
                if all(name != b"cache-control" for name, _ in headers):
                    headers += _caching(scope)
                message["headers"] = headers
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            self._note(
                scope,
                method if method in (*METHODS, "HEAD", "OPTIONS") else "other",
                status,
                time.perf_counter() - started,
            )
            logs.request_id.reset(token)

    def _note(self, scope: Scope, method: str, status: int, seconds: float) -> None:
        """Only the route's pattern is named: a path or a query string may hold what someone pasted."""
        route = getattr(scope.get("route"), "path_format", "other")
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(route).observe(seconds)
        if route not in PROBES and not route.startswith("/static/"):
            caller = scope["state"].get("caller")
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            _log.info("request", extra={"fields": fields | ({"caller": caller.name} if caller else {})})


def _caching(scope: Scope) -> list[tuple[bytes, bytes]]:
    """The Back button must not show a page to whoever comes after a sign-out, and it ignores `no-cache`.

    The results of a posted search are tied to the cookie instead, as Back could not fetch them again.
    """
    caller = scope["state"].get("caller")
    if caller and caller.via in ("session", "sso") and (scope["method"], scope["path"]) != ("POST", "/"):
        return [(b"cache-control", b"private, no-store")]
    return [(b"cache-control", b"private, no-cache"), (b"vary", b"Cookie")]


class AuthMiddleware:
    """Identifies the caller and applies the limits, before any of the body is read. Routes find `state.caller`."""

    def __init__(self, app: ASGIApp, site: Site, refuse: Refuse) -> None:
        self._app, self._site, self._refuse = app, site, refuse
        self._rates, self._intake = limits.RateLimiter(site.settings.rate_limit), limits.Intake()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PROBES:
            return await self._app(scope, receive, send)
        request, has_answered = Request(scope, receive), False

        async def watched_send(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            path, limit = scope["path"], limits.MAX_BODY_BYTES
            if path not in OPEN_PATHS and not path.startswith(OPEN_PREFIXES):
                scope["state"]["caller"] = caller = await self._identify(request)
                self._rates.charge(caller.identity)
                limit = self._body_limit(path, caller)
            with self._intake.admit(receive, request.headers.get("content-length", ""), limit) as limited:
                await self._app(scope, limited, watched_send)
        except Exception as error:
            if has_answered:
                raise
            await (await self._refuse(request, error))(scope, receive, send)

    async def _identify(self, request: Request) -> Caller:
        access = self._site.access
        try:
            if self._site.kb.status().is_local:  # a thread would cost more than the query
                return access.identify(request)
            return await run_in_threadpool(access.identify, request)
        except HTTPException:
            self._rates.charge(f"refused:{access.address(request)}")
            raise

    def _body_limit(self, path: str, caller: Caller) -> int:
        if path in _SEARCH_PATHS:
            return limits.MAX_SEARCH_BODY_BYTES
        if path in ("/v1/uploads", "/upload"):
            caller.require("editor")
            return self._site.settings.max_upload_mib * MIB
        return limits.MAX_THREAD_BODY_BYTES if path == "/v1/records" and caller.has("editor") else limits.MAX_BODY_BYTES
