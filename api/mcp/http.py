"""/mcp. It keeps no session, so any replica can answer any request."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from fixbase.api.http.limits import MAX_BODY_BYTES
from fixbase.api.http.site import context_of
from fixbase.api.mcp import require_mcp
from fixbase.api.mcp.agent import Agent
from fixbase.kb.exceptions import InputError

if TYPE_CHECKING:
    from mcp.server import MCPServer

T = TypeVar("T")


class Endpoint:
    """The SDK is slow to import, so it is loaded by the first request."""

    def __init__(self) -> None:
        self._server: MCPServer[Any] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._server = self._server or await run_in_threadpool(_load)
        from mcp.server.transport_security import TransportSecuritySettings

        # This makes a new session manager, which lives for the one request. AuthMiddleware has checked Host and Origin.
        self._server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        manager = self._server.session_manager
        body = await Request(scope, receive).body()  # here, AuthMiddleware's refusals reach the caller as they are
        pending = [{"type": "http.request", "body": body, "more_body": False}]

        async def replay() -> Any:
            return pending.pop() if pending else await receive()

        async with manager.run():
            await manager.handle_request(scope, replay, send)


def _load() -> "MCPServer[Any]":
    try:
        require_mcp()
    except InputError as error:
        raise HTTPException(501, str(error)) from error
    from fixbase.api.mcp.tools import build_server

    return build_server(_agent_of)


def _agent_of(request: Request) -> Agent:
    context = context_of(request)

    async def in_executor(size: int, work: Callable[[], T]) -> T:
        return await context.site.executor_for(size).run(work)

    return Agent(context.site.service.through("mcp"), context.caller, context.site.portal_url(request), in_executor)
