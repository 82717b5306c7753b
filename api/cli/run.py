"""`run`."""

import shlex
import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from fixbase.api.cli.asking import Asked, Format, FormatOption, ServerOption
from fixbase.api.cli.common import EncodingOption, KbOption, explain, say
from fixbase.api.cli.records import CollectionsOption

if TYPE_CHECKING:
    from fixbase.api.wrapping import Failed

OPTIONS_END_AT_THE_COMMAND = {"allow_interspersed_args": False}


def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    collections: CollectionsOption = None,
    form: FormatOption = Format.TEXT,
    encoding: EncodingOption = None,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Run a command, and show the known fix if it fails.

    Its input, output, signals and exit status pass through. The fix goes to stderr, and is never run.
    """
    from fixbase.api.wrapping import run_through

    run_through(
        command, lambda failed: show_fix(failed, Asked.of(context, server, kb_folder), collections, form, encoding)
    )


def show_fix(
    failed: "Failed", asked: Asked, collections: list[str] | None, form: Format, encoding: str | None = None
) -> None:
    """Raises nothing: whatever happens to the search, the exit status is the command's."""
    from fixbase.ingest.decoding import decode
    from fixbase.kb.filters import Filters

    try:
        output = "\n" + decode(failed.tail.content(), encoding)
        if failed.status < 0:  # a shell would have printed this
            output += f"\n{signal.strsignal(-failed.status)}"
        if not output.strip():
            return
        print(file=sys.stderr)
        typed = " ".join(shlex.join(failed.command).split())
        with asked.search(f"$ {typed}{output}", 5, Filters(collections=collections or None)) as reply:
            for error in reply.errors:  # as lines of the command's whole output
                error.line += failed.tail.dropped_lines - 1
            asked.print(reply, form, sys.stderr, sure_only=True)
    except Exception as error:
        say(f"fixbase: Could not look for a fix. {explain(error)}")
