"""`add`."""

from typing import Annotated

import typer

from fixbase.api.cli.asking import ServerOption, answerer_for, chosen_url
from fixbase.api.cli.common import KbOption


def add(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[FIX]", help="In Markdown. Default: stdin.")] = None,
    title: Annotated[str, typer.Option(help="Of the record. Default: the error's first line.")] = "",
    collection: Annotated[str | None, typer.Option(help="Where it goes. Default: `default`.")] = None,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Write the fix for the last failure that `run` saw."""
    from fixbase.api.client import commands

    commands.add(answerer_for(chosen_url(context, server), kb_folder), words, title, collection)
