"""`search` and `extract`."""

import sys
from typing import Annotated

import typer

from fixbase.api.cli.common import JsonOption, KbOption, open_kb, print_json


def search(
    text: Annotated[str | None, typer.Argument()] = None, as_json: JsonOption = False, kb_folder: KbOption = None
) -> None:
    """Find the fix for an error or a failed log."""
    with open_kb(kb_folder) as kb:
        reply = kb.search(text or sys.stdin.read())
    print_json(reply.model_dump())
    raise typer.Exit(0 if reply.verdict == "match" else 1)


def extract(text: Annotated[str | None, typer.Argument()] = None) -> None:
    """Print only the errors in a log."""
    from fixbase.kb.failures import find_failures

    for failure in find_failures(text or sys.stdin.read()):
        print(failure.line, failure.text)
