"""`mcp`."""

from typing import Annotated

import typer

from fixbase.api.cli.common import KbOption, open_kb
from fixbase.api.cli.records import CollectionsOption


def mcp(
    collections: CollectionsOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse to add fixes.")] = False,
    kb_folder: KbOption = None,
) -> None:
    """Serve a coding agent over MCP, on stdin and stdout."""
    from fixbase.api.mcp import require_mcp

    require_mcp()
    from fixbase.api.mcp.stdio import serve_stdio

    with open_kb(kb_folder) as kb:
        serve_stdio(kb, "reader" if read_only else "editor", collections or None)
