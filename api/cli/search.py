"""`search` and `extract`."""

from pathlib import Path
from typing import Annotated

import typer

from fixbase.api.cli.asking import Format, FormatOption, ServerOption, answerer_for, chosen_url
from fixbase.api.cli.common import EncodingOption, JsonOption, KbOption, print_json, say
from fixbase.api.cli.records import CollectionsOption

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
    from fixbase.api.client import commands

    answerer = answerer_for(chosen_url(context, server), kb_folder)
    filters = {"tags": tags, "source": source, "language": language, "solved": solved, "collections": collections}
    raise typer.Exit(
        commands.search(answerer, words, file, baseline, encoding, {"limit": limit, **filters}, form, as_json)
    )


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
    from fixbase.api.client.reading import read_baseline, read_paste
    from fixbase.kb.failures import Baseline, find_failures

    paste, passing = read_paste(words, file, encoding), read_baseline(baseline, encoding)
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
