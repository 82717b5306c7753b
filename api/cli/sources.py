"""`source add`, `source list`, `source remove` and `sync`."""

import re
from contextlib import suppress
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import typer
from typer.core import TyperCommand

from fixbase.api.cli.common import JsonOption, KbOption, open_kb, print_json, printable, say
from fixbase.api.cli.ingest import counts_line, report_skips
from fixbase.kb.exceptions import InputError, SyncError

if TYPE_CHECKING:
    from fixbase.kb.admin.sources import Source

source_app = typer.Typer(help="The services and folders to stay in sync with.", no_args_is_help=True)

_KIND_HELP = "git, confluence, jira, gitlab, github, slack, discourse, stackexchange, folder, pack, or a plugin's."
_TARGET_HELP = "A service's URL, a folder, a pack, a site such as stackoverflow, OWNER/REPO, or Slack channels."


class _WithConnectorFlags(TyperCommand):
    """Adds a flag for each option of each connector. They are imported only when this command runs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from fixbase.ingest.connectors.registry import connector_for, kinds

        known, taken = kinds(), {each.name for each in self.params}
        chosen = next((word for word in args if word in known), None)
        flags: dict[str, Any] = {}
        for kind in sorted(known, key=lambda kind: kind != chosen):
            with suppress(InputError, AttributeError):  # a broken plugin, or one with untyped OPTIONS
                for name, field in connector_for(kind).Options.model_fields.items():
                    if name not in taken:
                        flags.setdefault(name, _flag(name, field, hidden=chosen not in (None, kind)))
        self.params = [*self.params, *_options_from(list(flags.values()))]
        rest = super().parse_args(ctx, args)
        ctx.obj = {name: value for name in flags if (value := ctx.params.pop(name))}
        return rest


def _flag(name: str, field: Any, hidden: bool) -> Parameter:
    repeats = get_origin(field.annotation) is list
    kind = list[str] if repeats else bool if field.annotation is bool else str  # pydantic parses the rest
    text = (field.description or "") + " Repeat for any of several." * repeats
    option = typer.Option(
        None, f"--{name.replace('_', '-')}", help=text, hidden=hidden, metavar=None if kind is bool else "<str>"
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)


def _options_from(parameters: list[Parameter]) -> list[Any]:
    """Typer makes options only from a function's signature."""
    app, function = typer.Typer(add_completion=False), lambda: None
    function.__dict__["__signature__"] = Signature(parameters)
    app.command()(function)
    return typer.main.get_command(app).params


@source_app.command(cls=_WithConnectorFlags)
def add(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(help=_KIND_HELP)],
    target: Annotated[str, typer.Argument(help=_TARGET_HELP)],
    name: Annotated[str | None, typer.Option(help="What to call it. Default: taken from the target.")] = None,
    collection: Annotated[str, typer.Option(help="The collection that its records go to.")] = "default",
    every: Annotated[str | None, typer.Option(help="Have `serve` sync it this often: 30m, 6h, 1d.")] = None,
    option: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Any option, by name.")] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="Add it without trying the connection.")] = False,
    kb_folder: KbOption = None,
) -> None:
    """Add a source. `fixbase sync` then fetches it. `source add KIND --help` shows the options of one kind."""
    from fixbase.ingest.sync import add_source

    options = {name: list(value) if isinstance(value, tuple) else value for name, value in context.obj.items()}
    for pair in option or []:
        key, equals, value = pair.partition("=")
        if not equals or key in context.obj:
            raise InputError("--option takes NAME=VALUE, for an option that is not also given by its flag.")
        earlier = options.get(key, [])
        options[key] = [*([earlier] if isinstance(earlier, str) else earlier), value] if earlier else value
    interval = None if every is None else _seconds(every)
    with open_kb(kb_folder) as kb:
        source = add_source(
            kb,
            kind,
            target,
            name=name,
            collection=collection,
            options=options,
            every_seconds=interval,
            on_found=None if no_check else lambda found: print(printable(f"Found {found}.")),
        )
    print(f"Added {source.name}. Run `fixbase sync` to fetch it.")


@source_app.command("list")
def list_sources(as_json: JsonOption = False, kb_folder: KbOption = None) -> None:
    """Show each source with its last success, counts and last error."""
    with open_kb(kb_folder) as kb:
        sources = [(source, len(kb.threads.ids_from(source.name))) for source in kb.sources.all()]
    if as_json:
        print_json([it.model_dump(mode="json", exclude={"cursor"}) | {"threads": threads} for it, threads in sources])
    elif sources:
        print(printable("\n\n".join(_describe(source, threads) for source, threads in sources)))
    else:
        say("There are no sources. Add one with `fixbase source add KIND TARGET`.")


@source_app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `source list` shows it.")],
    records: Annotated[bool, typer.Option("--records", help="Remove its records too, but for edited ones.")] = False,
    kb_folder: KbOption = None,
) -> None:
    """Stop syncing a source."""
    from fixbase.ingest.sync import remove_source

    with open_kb(kb_folder) as kb:
        removed = remove_source(kb, name, with_records=records)
    print(f"Removed {name} and {removed:,} threads." if records else f"Removed {name}. Its records stay.")


def sync(
    name: Annotated[str | None, typer.Argument(help="One source. Default: all.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Read everything again, not only what changed.")] = False,
    allow_removals: Annotated[bool, typer.Option("--allow-removals", help="Even if most of a source is gone.")] = False,
    no_embed: Annotated[bool, typer.Option("--no-embed", help="Return once it is searchable by words.")] = False,
    as_json: JsonOption = False,
    kb_folder: KbOption = None,
) -> None:
    """Fetch what changed in the sources."""
    from fixbase.ingest.sync import sync_source

    results = []
    with open_kb(kb_folder) as kb:
        names = [name] if name else [source.name for source in kb.sources.all()]
        if not names:
            raise InputError("There are no sources to sync. Add one with `fixbase source add KIND TARGET`.")
        for each in names:
            results.append(result := sync_source(kb, each, full=full, allow_removals=allow_removals))
            report_skips(result.report)
            if not as_json and result.outcome != "busy":
                print(f"{each}: {counts_line(result.report)}, {result.removed:,} removed.", flush=True)
            if result.message:
                say(f"{each}: {result.message}")
        if not no_embed:
            kb.embed()
    if as_json:
        print_json([{"name": it.name, "outcome": it.outcome, "message": it.message, **it.counts} for it in results])
    if failed := [result.name for result in results if result.outcome == "failed"]:
        raise SyncError(f"{', '.join(failed)} could not be synced, for the reason above. What was fetched is kept.")


def _seconds(interval: str) -> int:
    from fixbase.kb.admin.sources import UNITS

    found = re.fullmatch("([0-9]{1,4}) ?([dhms])", interval.strip().lower())
    if not found:
        raise InputError("--every takes a number with m, h or d, such as 30m, 6h or 1d.")
    return int(found[1]) * UNITS[found[2]]


def _describe(source: "Source", threads: int) -> str:
    from fixbase.kb.admin.sources import as_flags, as_interval

    facts = {
        "reads": f"{source.kind} {source.target} {as_flags(source.options)}".strip(),
        "collection": source.collection,
        "schedule": f"every {as_interval(source.every_seconds)}" if source.every_seconds else "none",
        "threads": f"{threads:,}",
        "last success": f"{source.last_success:%Y-%m-%d %H:%M} UTC" if source.last_success else "never",
        "last sync": ", ".join(f"{count:,} {what}" for what, count in source.counts.items()),
        "last error": source.last_error,
    }
    return "\n".join([source.name, *(f"  {label:<14}{value}" for label, value in facts.items() if value)])
