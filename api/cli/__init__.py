"""The command line. Commands import what they need when they run, so that --help and `run` start at once."""

import typer

from fixbase.api.cli import (
    add,
    doctor,
    evaluate,
    ingest,
    keys,
    maintenance,
    mcp,
    packs,
    records,
    run,
    search,
    serve,
    sources,
)
from fixbase.api.cli.asking import Commands
from fixbase.api.client.printing import as_a_command

app = typer.Typer(
    cls=Commands,
    help="Paste an error, or a whole failed log, and get the fix that worked.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    search.search,
    search.extract,
    add.add,
    ingest.ingest,
    ingest.parse,
    serve.serve,
    mcp.mcp,
    records.show,
    records.remove,
    records.history,
    records.undo,
    records.redo,
    records.export,
    records.stats,
    sources.sync,
    maintenance.check,
    doctor.doctor,
    maintenance.reindex,
    maintenance.backup,
    maintenance.restore,
):
    app.command()(command)
app.command(context_settings=run.OPTIONS_END_AT_THE_COMMAND)(run.run)
app.command("eval")(evaluate.evaluate)
app.add_typer(keys.key_app, name="key")
app.add_typer(sources.source_app, name="source")
app.add_typer(packs.pack_app, name="pack")
app.add_typer(maintenance.model_app, name="model")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fixbase {version('fixbase')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", is_eager=True, callback=_print_version, help="Print the version."),
) -> None:
    pass


def main() -> None:
    with as_a_command():
        app(prog_name="fixbase")
