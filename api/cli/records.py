"""`show`, `remove`, `history`, `undo`, `redo`, `export` and `stats`."""

from typing import Annotated

import typer

from fixbase.api.cli.asking import ServerOption, answerer_for, chosen_server, chosen_url, say_not_using_server
from fixbase.api.cli.common import JsonOption, KbOption, open_kb, print_json, printable

CollectionsOption = Annotated[list[str] | None, typer.Option("--collection", help="Only this collection. Repeatable.")]
ChangeArgument = Annotated[int, typer.Argument(metavar="NUMBER", help="As `history` shows it.")]


def show(
    context: typer.Context,
    record_id: Annotated[str, typer.Argument(metavar="ID", help="A record's id or alias.")],
    collections: CollectionsOption = None,
    as_json: JsonOption = False,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Show one record with all its solutions."""
    from fixbase.api.client import commands

    commands.show(answerer_for(chosen_url(context, server), kb_folder), record_id, collections or [], as_json)


def remove(
    context: typer.Context,
    record_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Records' ids or aliases.")],
    collections: CollectionsOption = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Remove them from this server. FIXBASE_SERVER is not enough.")
    ] = None,
    kb_folder: KbOption = None,
) -> None:
    """Remove records for good, with their threads, edits and feedback."""
    # Either way all are looked up first, so that a typing error removes nothing.
    if server and (team := chosen_server(context, server)):
        for removed in team.remove(record_ids, collections or []):
            print(printable(f"Removed {removed}"))
        return
    say_not_using_server("`remove` cannot be undone, so it uses a server only with --server")
    with open_kb(kb_folder) as kb:
        found = dict(kb.records.find(record_id, collections or None, hidden=True) for record_id in record_ids)
        for record in found.values():
            kb.remove(record.id, [record.collection])
            print(printable(f"Removed {record.id}"))


def history(
    context: typer.Context,
    record_id: Annotated[str | None, typer.Argument(metavar="ID", help="Only this record's.")] = None,
    collections: CollectionsOption = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many to show.")] = 30,
    as_json: JsonOption = False,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Show edits, merges and replaced fixes, newest first."""
    if team := chosen_server(context, server):
        changes = team.history(record_id, collections or [], limit)
    else:
        with open_kb(kb_folder) as kb:
            changes = kb.curation.history(record_id, collections=collections or None, limit=limit)
    if as_json:
        print_json([change.model_dump(mode="json") for change in changes])
        return
    for change in changes:
        what = f"{change.action} (undone)" if change.undone else change.action
        print(printable(f"{change.id:>6}  {change.at:%Y-%m-%d %H:%M}  {change.record_id}: {what}, by {change.actor}"))


def undo(
    context: typer.Context, change_id: ChangeArgument, server: ServerOption = None, kb_folder: KbOption = None
) -> None:
    """Take back an edit, a merge or the replacement of a fix."""
    if team := chosen_server(context, server):
        record_id = team.revisit(change_id, "undo")
    else:
        with open_kb(kb_folder) as kb:
            record_id = kb.curation.undo(change_id, actor="local").id
    print(printable(f"Undone in {record_id}"))


def redo(
    context: typer.Context, change_id: ChangeArgument, server: ServerOption = None, kb_folder: KbOption = None
) -> None:
    """Make an undone change again."""
    if team := chosen_server(context, server):
        record_id = team.revisit(change_id, "redo")
    else:
        with open_kb(kb_folder) as kb:
            record_id = kb.curation.redo(change_id, actor="local").id
    print(printable(f"Redone in {record_id}"))


def export(collections: CollectionsOption = None, kb_folder: KbOption = None) -> None:
    """Print every record, with its source threads, as JSON Lines that ingest reads back.

    Feedback, history, sources and keys are left out. `fixbase backup` keeps everything.
    """
    with open_kb(kb_folder) as kb:
        for line in kb.records.export(collections or None):
            print_json(line, indent=False)


def stats(
    context: typer.Context, as_json: JsonOption = False, server: ServerOption = None, kb_folder: KbOption = None
) -> None:
    """Count what the knowledge base holds."""
    if team := chosen_server(context, server):
        figures, place = team.stats(), {"Server": team.url}
    else:
        with open_kb(kb_folder) as kb:
            figures, place = kb.stats(), {"Database": kb.status().place}
    if as_json:
        print_json(figures.model_dump())
        return
    rows = {
        "Records": f"{figures.records:,} ({figures.solved:,} with a fix, {figures.embedded:,} embedded)",
        "Model": figures.model or "none yet",
        "Collections": _listed(figures.collections),
        "Sources": _listed(figures.sources),
        "Languages": _listed(figures.languages),
        **place,
    }
    for name, value in rows.items():
        print(printable(f"{name:<13}{value}"))


def _listed(counts: dict[str, int], most: int = 8) -> str:
    shown = [f"{name} ({count:,})" for name, count in list(counts.items())[:most]]
    return ", ".join(shown + ["..."] * (len(counts) > most)) or "none"
