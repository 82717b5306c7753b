"""The MCP server for coding agents, on stdio and at /mcp. It needs the `mcp` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from fixbase.kb.exceptions import InputError

if TYPE_CHECKING:
    from fastapi import FastAPI


def require_mcp() -> None:
    if not find_spec("mcp"):
        raise InputError("MCP needs a package that is not installed. Install fixbase with its extra: fixbase[mcp].")


def mount_mcp(app: "FastAPI") -> None:
    """Behind AuthMiddleware, so under the same keys, roles, collections and limits as /v1."""
    from fixbase.api.mcp.http import Endpoint

    endpoint = Endpoint()
    for path in ("/mcp", "/mcp/"):
        app.router.add_route(path, endpoint, ["POST"], include_in_schema=False)  # type: ignore[arg-type]
