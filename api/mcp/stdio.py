"""MCP on stdin and stdout, for an agent on the same machine."""

import os
from collections.abc import Callable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from fixbase.api.common.searching import SearchService
from fixbase.api.http.access import Caller
from fixbase.api.mcp.agent import Agent
from fixbase.api.mcp.tools import build_server
from fixbase.kb.admin.keys import Role
from fixbase.kb.filters import Collections
from fixbase.kb.knowledge_base import KnowledgeBase

T = TypeVar("T")

_MODEL_WAIT_SECONDS = 10


def serve_stdio(kb: KnowledgeBase, role: Role, collections: Collections) -> None:
    async def once_ready(size: int, work: Callable[[], T]) -> T:
        await run_in_threadpool(kb.wait_for_model, _MODEL_WAIT_SECONDS)
        return await run_in_threadpool(work)

    kb.follow()  # the handshake does not wait for the model
    caller = Caller("agent", role, collections, "local", "local")
    portal_url = os.environ.get("FIXBASE_PUBLIC_URL", "").rstrip("/") or None
    agent = Agent(SearchService(kb, interface="mcp"), caller, portal_url, once_ready)
    build_server(lambda request: agent).run()
