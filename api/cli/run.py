"""`run`."""

from typing import Annotated

import typer

from fixbase.api.cli.asking import Format, FormatOption, ServerOption, answerer_for, chosen_url
from fixbase.api.cli.common import EncodingOption, KbOption
from fixbase.api.cli.records import CollectionsOption

OPTIONS_END_AT_THE_COMMAND = {"allow_interspersed_args": False}


def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    report: Annotated[bool, typer.Option("--report", help="Record the run, failed or passed, in the history.")] = False,
    collections: CollectionsOption = None,
    form: FormatOption = Format.TEXT,
    encoding: EncodingOption = None,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Run a command, and show the known fix if it fails.

    Its input, output, signals and exit status pass through. The fix goes to stderr, and is never run.
    """
    from fixbase.api.client.wrapping import Ended, run_through

    def afterwards(ended: Ended) -> None:
        from fixbase.api.client.after_run import AfterRun

        AfterRun(lambda: answerer_for(url, kb_folder), report, collections, form, encoding)(ended)

    url = chosen_url(context, server)
    run_through(command, afterwards, afterwards if report else None)
