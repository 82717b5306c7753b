"""`serve`."""

from typing import Annotated

import typer

from fixbase.api.cli.common import KbOption, open_kb


def serve(
    port: Annotated[int, typer.Option(envvar="FIXBASE_PORT", min=0, max=65535)] = 8080,
    kb_folder: KbOption = None,
) -> None:
    """Serve the portal and the HTTP API."""
    import uvicorn

    from fixbase.api.http.app import create_app

    with open_kb(kb_folder) as kb:
        kb.follow()
        uvicorn.run(create_app(kb), host="127.0.0.1", port=port, access_log=False)
