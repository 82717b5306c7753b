"""`search` and `extract`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from fixbase.api.cli.asking import Asked, Format, FormatOption, ServerOption
from fixbase.api.cli.common import EncodingOption, JsonOption, KbOption, print_json, say
from fixbase.api.cli.records import CollectionsOption
from fixbase.kb.exceptions import InputError

TextArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[TEXT]", help="An error, a log or a question. Default: stdin.")
]
FileOption = Annotated[
    Path | None, typer.Option("--file", "-f", metavar="PATH", help="Read a log: plain, gzip or zip.")
]
BaselineOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The log of a passing run of the same job. Its lines are no cause.")
]
LimitOption = Annotated[int, typer.Option(min=1, max=50, metavar="N", help="The most to list.")]


def search(
    context: typer.Context,
    words: TextArgument = None,
    file: FileOption = None,
    baseline: BaselineOption = None,
    encoding: EncodingOption = None,
    limit: LimitOption = 5,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="Only records with this tag. Repeatable.")] = None,
    source: Annotated[str | None, typer.Option(help="Only records from this site or file.")] = None,
    language: Annotated[str | None, typer.Option(help="Only records in this language, such as de.")] = None,
    solved: Annotated[bool, typer.Option("--solved", help="Only records that have a solution.")] = False,
    collections: CollectionsOption = None,
    form: FormatOption = Format.TEXT,
    as_json: JsonOption = False,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Find the fix for an error or a failed log.

    Exits with 0 on a match, 1 without one, and 2 on a failure.
    """
    from fixbase.kb.filters import Filters

    if as_json and form is not Format.TEXT:
        raise InputError("--json and --format each choose the output. Give one of them.")
    text, asked = _paste(words, file, encoding), Asked.of(context, server, kb_folder)
    filters = Filters(tags or (), source, language, solved, collections or None)
    with asked.search(text, limit, filters, _passing_log(baseline, encoding)) as reply:
        if not as_json:
            asked.print(reply, form, sys.stdout)
        else:
            print_json(reply.model_dump())
            if reply.notice:
                say(reply.notice)
    raise typer.Exit(0 if reply.verdict == "match" else 1)


def extract(
    words: TextArgument = None,
    file: FileOption = None,
    baseline: BaselineOption = None,
    encoding: EncodingOption = None,
    limit: LimitOption = 5,
    as_json: JsonOption = False,
    kb_folder: Annotated[Path | None, typer.Option("--kb", hidden=True)] = None,  # every command takes it
) -> None:
    """Print only the errors in a log, likeliest cause first.

    It needs no model and no knowledge base. Exits with 1 if there are none.
    """
    from fixbase.kb.failures import Baseline, find_failures

    paste, passing = _paste(words, file, encoding), _passing_log(baseline, encoding)
    failures = find_failures(paste, limit, Baseline.of(passing) if passing else None)
    if as_json:
        errors = [{"text": each.text, "line": each.line, "fingerprint": each.fingerprint} for each in failures]
        print_json({"errors": errors})
    else:
        from fixbase.api.reply.safety import inert, without_runner_commands

        for failure in failures:
            label = f"{failure.line}: "
            print(without_runner_commands(label + inert(failure.text).replace("\n", "\n" + " " * len(label))))
    if not failures:
        say("No error was found in it.")
        raise typer.Exit(1)


def _passing_log(file: Path | None, encoding: str | None) -> str | None:
    from fixbase.api.common.pastes import MAX_LOG_BYTES, log_text

    if file is None:
        return None
    with file.open("rb") as opened:
        try:
            return log_text(opened.read(MAX_LOG_BYTES + 1), encoding)
        except InputError as error:
            raise InputError(f"The baseline cannot be read. {error}") from error


def _paste(words: list[str] | None, file: Path | None, encoding: str | None) -> str:
    from fixbase.api.common.pastes import MAX_LOG_BYTES, read_log

    if words and file:
        raise InputError("Both TEXT and --file were given. Give one of them.")
    if words and len(words) == 1 and os.path.isfile(words[0]):
        say(f"Taking {words[0]} as the text itself. To read that file, put --file before it.")
    if words and words != ["-"]:
        log, encoding = os.fsencode(" ".join(words)), encoding or sys.getfilesystemencoding()
    elif file and str(file) != "-":
        with file.open("rb") as opened:
            log = opened.read(MAX_LOG_BYTES + 1)
    else:
        if sys.stdin and sys.stdin.isatty():
            say("Paste the error, then press Ctrl-D on a line of its own.")
        log = sys.stdin.buffer.read(MAX_LOG_BYTES + 1) if sys.stdin else b""
    text, notice = read_log(log, encoding)
    if notice:
        say(notice)
    if not text.strip():
        raise InputError(
            "The input is empty. Give an error as TEXT, with --file, or on stdin: COMMAND 2>&1 | fixbase search."
        )
    return text
