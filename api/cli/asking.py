"""Whom a command asks: the team's server, or a knowledge base on this machine. It never ignores a server in silence."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from fixbase.api.cli.common import say

if TYPE_CHECKING:
    from fixbase.api.cli.team_server import TeamServer
    from fixbase.api.client.answering import Answerer


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    GITHUB = "github"


ServerOption = Annotated[
    str | None,
    typer.Option(envvar="FIXBASE_SERVER", metavar="URL", help="Use this server, with the key in FIXBASE_KEY."),
]
FormatOption = Annotated[
    Format, typer.Option("--format", help="markdown: a comment. github: annotations and a job summary.")
]


class Commands(TyperGroup):
    """Says so before any command that cannot use the server."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command and "server" not in {each.name for each in command.params} and not {"-h", "--help"} & set(rest):
            say_not_using_server(f"`{name}` works only on this machine")
        return name, command, rest


def say_not_using_server(reason: str) -> None:
    if os.environ.get("FIXBASE_SERVER"):
        say(f"Not using the server in FIXBASE_SERVER: {reason}.")


def chosen_url(context: typer.Context, server: str | None) -> str | None:
    """--kb on the command line outranks FIXBASE_SERVER in the environment."""
    if was_typed(context, "kb_folder") and not was_typed(context, "server"):
        say_not_using_server("--kb outranks it")
        return None
    return server


def chosen_server(context: typer.Context, server: str | None) -> "TeamServer | None":
    if not (url := chosen_url(context, server)):
        return None
    from fixbase.api.cli.team_server import TeamServer

    return TeamServer(url)


def answerer_for(url: str | None, folder: Path | None) -> "Answerer":
    if url:
        from fixbase.api.cli.team_server import TeamServer

        return TeamServer(url)
    from fixbase.api.cli.local import Local

    return Local(folder)


def was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"
