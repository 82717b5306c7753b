"""`add`, and the last failure that `run` saw, which is what it writes the fix for."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from fixbase.api.cli.asking import Asked, ServerOption
from fixbase.api.cli.common import KbOption, open_kb, printable, say
from fixbase.kb.exceptions import InputError

_SHOWN_LINES = 4


def add(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[FIX]", help="In Markdown. Default: stdin.")] = None,
    title: Annotated[str, typer.Option(help="Of the record. Default: the error's first line.")] = "",
    collection: Annotated[str | None, typer.Option(help="Where it goes. Default: `default`.")] = None,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Write the fix for the last failure that `run` saw."""
    from fixbase.ingest.decoding import decode

    command, error = _last_failure()
    shown = "\n".join(f"    {line}" for line in error.split("\n")[:_SHOWN_LINES])
    say(f"`{command}` failed with:\n{shown}")
    if not words and sys.stdin and sys.stdin.isatty():
        say("Say what fixed it, then press Ctrl-D on a line of its own.")
    text = " ".join(words) if words and words != ["-"] else decode(sys.stdin.buffer.read() if sys.stdin else b"")
    if not text.strip():
        raise InputError('The fix is empty, so nothing was added. Give it as in: fixbase add "Run `make clean`."')
    asked = Asked.of(context, server, kb_folder)
    if asked.server:
        from fixbase.api.cli.client import Client

        record = Client(asked.server, os.environ.get("FIXBASE_KEY")).add_fix(error, text, title, collection)
    else:
        from fixbase.api.common.fixes import write_fix
        from fixbase.kb.records import DEFAULT_COLLECTION

        with open_kb(asked.folder) as kb:
            record = write_fix(kb, error, text, collection=collection or DEFAULT_COLLECTION, actor="local", title=title)
    print(printable(f"Added {record.id}"))


def remember_failure(command: str, error: str | None) -> None:
    """With no error it forgets the one before, so that a fix is never filed under an older failure."""
    from fixbase.kb.text.redaction import redact

    path = _place()
    path.unlink(missing_ok=True)
    if error:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(json.dumps([redact(command)[:200], redact(error)]))


def _last_failure() -> tuple[str, str]:
    try:
        command, error = json.loads(_place().read_text())
    except (FileNotFoundError, ValueError):
        raise InputError(
            "No failure with an error has been seen. Run the command as: fixbase run -- COMMAND."
        ) from None
    return command, error


def _place() -> Path:
    from fixbase.kb.settings import Settings

    return Settings.load().home.expanduser() / "last-failure.json"
