"""`serve`."""

from typing import Annotated

import typer

from fixbase.api.cli.common import KbOption

_DEFAULT_PORT = 8080


def _port(text: str | int) -> int:
    if str(text).startswith("tcp://"):  # Kubernetes sets FIXBASE_PORT so if a Service is named fixbase
        return _DEFAULT_PORT
    if not (str(text).strip().isdecimal() and int(text) <= 65535):
        raise typer.BadParameter("Give a number from 0 to 65535.")
    return int(text)


def serve(
    host: Annotated[
        str, typer.Option(envvar="FIXBASE_HOST", help="The address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="FIXBASE_PORT", parser=_port, metavar="INTEGER", help="0 picks a free one.")
    ] = _DEFAULT_PORT,
    kb_folder: KbOption = None,
) -> None:
    """Serve the portal and the HTTP API."""
    from fixbase.api.http.logs import LoggedProgress, server_logging
    from fixbase.api.http.settings import ServerSettings
    from fixbase.api.opening import open_knowledge_base
    from fixbase.api.server import run_server

    settings = ServerSettings.load()
    with server_logging(), open_knowledge_base(kb_folder, LoggedProgress()) as kb:
        run_server(kb, settings, host, port)
