"""`ingest` and `parse`."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fixbase.api.cli.asking import ServerOption, chosen_server, say_not_using_server, was_typed
from fixbase.api.cli.common import EncodingOption, JsonOption, KbOption, open_kb, print_json, say
from fixbase.kb.exceptions import InputError

if TYPE_CHECKING:
    from fixbase.ingest.inputs import ReadOptions
    from fixbase.ingest.pipeline import IngestReport

_PATHS_HELP = "Files, folders, archives or http(s) URLs; - is stdin. The format is detected."
_MAX_SKIPS_SHOWN = 20
_LARGE_BYTES = 2_000_000  # worth starting the workers for while the libraries load

BaseUrlOption = Annotated[
    str | None, typer.Option("--base-url", help="The web address of the folder, so that records link to their pages.")
]
TagsOption = Annotated[
    list[str] | None, typer.Option("--tag", help="Only threads with this tag. Repeat for any of several.")
]
MinScoreOption = Annotated[int | None, typer.Option(help="Only threads with at least this score.")]
PrivateOption = Annotated[bool, typer.Option("--private-channels", help="Read a Slack export's private channels too.")]
InternalOption = Annotated[bool, typer.Option("--internal-notes", help="Read tickets' internal notes too.")]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="The column or JSON path that holds the title, problem, error, cause, fix, comment, resolution, id, url, "
        "tags, author or created. Repeatable.",
    ),
]


def ingest(
    context: typer.Context,
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH...", help=_PATHS_HELP)] = None,
    starter: Annotated[bool, typer.Option("--starter", help="Add the starter pack.")] = False,
    collection: Annotated[str | None, typer.Option(help="The collection to add to. Default: default.")] = None,
    tags: TagsOption = None,
    min_score: MinScoreOption = None,
    private_channels: PrivateOption = False,
    internal_notes: InternalOption = False,
    field_map: MapOption = None,
    encoding: EncodingOption = None,
    base_url: BaseUrlOption = None,
    no_embed: Annotated[bool, typer.Option("--no-embed", help="Return once it is searchable by words.")] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Normalise and embed on this Ray cluster: HOST:PORT or auto.")
    ] = None,
    as_json: JsonOption = False,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Add Q&A from files, folders, archives or URLs."""

    def read_options() -> "ReadOptions":
        from fixbase.ingest.inputs import ReadOptions, parse_map

        columns = parse_map(field_map or ())
        return ReadOptions(tuple(tags or ()), min_score, private_channels, encoding, columns, internal_notes, base_url)

    if not paths and not starter:
        raise InputError("Name a file, folder or URL to ingest, or pass --starter.")
    if server and (starter or ray is not None):
        if was_typed(context, "server"):
            raise InputError(
                "--starter and --ray work only on this machine. Leave out --server, or run it on the server."
            )
        say_not_using_server("--starter and --ray work only on this machine")
    elif team := chosen_server(context, server):
        from fixbase.api.cli.uploading import upload_paths

        report = upload_paths(team, paths or [], read_options(), field_map or [], collection)
        _print_report(report, 0, f"sent to {team.url}", as_json)
        return
    from fixbase.ingest.workers.processes import Workers

    is_large = any(os.path.isfile(path) and os.path.getsize(path) > _LARGE_BYTES for path in paths or [])
    workers = context.with_resource(closing(Workers(start_now=is_large and ray is None)))
    context.with_resource(_resumable())

    from fixbase.ingest.files.walk import read_paths
    from fixbase.ingest.pipeline import IngestReport, ingest_threads
    from fixbase.ingest.starter import load_starter
    from fixbase.ingest.workers.ray_cluster import connected

    items = read_paths(paths or [], read_options())
    with nullcontext() if ray is None else connected(ray) as cluster, open_kb(kb_folder, starter=not starter) as kb:
        report = load_starter(kb, collection=collection) if starter else IngestReport()
        ingest_threads(kb, items, collection=collection, report=report, preparer=(cluster or workers).prepare)
        workers.close()
        embedded = 0 if no_embed else kb.embed(cluster.remote_embedder if cluster else None)
        # A server or another ingest may have made the vectors first, and an update may need no new one.
        is_complete = not (no_embed or kb.status().model_problem)
        how_many = "all" if is_complete and embedded < report.added + report.updated else f"{embedded:,}"
    _print_report(report, embedded, f"{how_many} embedded", as_json)


def _print_report(report: "IngestReport", embedded: int, outcome: str, as_json: bool) -> None:
    report_skips(report)
    if as_json:
        print_json(report.model_dump() | {"embedded": embedded})
    else:
        print(f"{counts_line(report)}; {outcome}.")
    if report.skipped and not report.read:
        raise InputError("Nothing could be read, for the reasons above. Check the files' format.")


def parse(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help=_PATHS_HELP)],
    tags: TagsOption = None,
    min_score: MinScoreOption = None,
    private_channels: PrivateOption = False,
    internal_notes: InternalOption = False,
    field_map: MapOption = None,
    encoding: EncodingOption = None,
    base_url: BaseUrlOption = None,
    as_json: JsonOption = False,
    kb_folder: Annotated[Path | None, typer.Option("--kb", hidden=True)] = None,
) -> None:
    """Show the records that ingest would store, and store nothing."""
    from fixbase.ingest.files.walk import ReadOptions, read_paths
    from fixbase.ingest.inputs import parse_map
    from fixbase.ingest.preview import preview

    options = ReadOptions(
        tuple(tags or ()), min_score, private_channels, encoding, parse_map(field_map or ()), internal_notes, base_url
    )
    records, remarks = preview(read_paths(paths, options))
    for remark in remarks:
        say(remark)
    if as_json:
        print_json([record.model_dump() for record in records])
    else:
        from fixbase.api.client.printing import layout_for, write
        from fixbase.api.reply.printed import printed_record

        for record in records:
            write(printed_record(record, layout_for(sys.stdout)), sys.stdout)
    if not records:
        raise InputError("No record could be made, for the reasons above. Check the files' format.")


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. What was stored is safe, and the same command carries on from there.")
        raise


def counts_line(report: "IngestReport") -> str:
    merged = f"{report.merged:,} merged as copies, " if report.merged else ""
    return (
        f"{report.added:,} added, {report.updated:,} updated, {merged}"
        f"{report.unchanged:,} unchanged, {report.skipped:,} skipped"
    )


def report_skips(report: "IngestReport") -> None:
    for notice in report.notices[:_MAX_SKIPS_SHOWN]:
        say(f"{notice.place}: {notice.message}")
    for skipped in sorted(report.skips, key=lambda skipped: not skipped.failed)[:_MAX_SKIPS_SHOWN]:
        say(f"Skipped {skipped.place}: {skipped.reason}")
    if report.skipped > _MAX_SKIPS_SHOWN:
        say("All that was skipped, by reason:")
        for reason, count in sorted(report.reasons.items(), key=lambda pair: -pair[1]):
            say(f"{count:>8,}  {reason}")
