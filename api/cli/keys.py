"""`key create`, `key list` and `key revoke`."""

from enum import StrEnum
from typing import Annotated

import typer

from fixbase.api.cli.common import JsonOption, KbOption, open_kb, print_json, say

key_app = typer.Typer(help="Create, list and revoke the server's access keys.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is. The history shows this name.")]


class RoleChoice(StrEnum):
    reader = "reader"
    editor = "editor"
    admin = "admin"


@key_app.command()
def create(
    name: NameArgument,
    role: Annotated[
        RoleChoice, typer.Option(help="A reader searches and votes, an editor curates, an admin manages keys.")
    ] = RoleChoice.reader,
    collections: Annotated[
        list[str] | None, typer.Option("--collection", help="Limit the key to this collection. Repeatable.")
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Such as 90d, 12h or 2031-01-31 (UTC). Default: never.")
    ] = None,
    kb_folder: KbOption = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from fixbase.kb.admin.keys import as_utc, parse_expiry

    end = None if expires is None else parse_expiry(expires)
    with open_kb(kb_folder, starter=False) as kb:
        is_first = not kb.keys.exist()
        print(kb.keys.create(name, role.value, collections or None, end))
    say(f"Keep this {role.value} key: it cannot be shown again." + (f" It expires on {as_utc(end)}." if end else ""))
    if is_first:
        say("From now on the server asks everyone for a key. Adding a fix takes one with --role editor or admin.")


@key_app.command("list")
def list_keys(as_json: JsonOption = False, kb_folder: KbOption = None) -> None:
    """List the keys, with their roles, collections and expiry."""
    from fixbase.kb.admin.keys import as_utc

    with open_kb(kb_folder, starter=False) as kb:
        keys = kb.keys.all()
    if as_json:
        print_json([key.model_dump(exclude={"digest"}) for key in keys])
        return
    if not keys:
        say("There are no keys. `fixbase key create NAME --role ROLE` makes one.")
    width = max((len(key.name) for key in keys), default=0)
    for key in keys:
        state = f"revoked {key.revoked:%Y-%m-%d}" if key.revoked else f"created {key.created:%Y-%m-%d}"
        collections = "all collections" if key.collections is None else ", ".join(key.collections)
        end = f"  {'expired' if key.has_expired else 'expires'} {as_utc(key.expires)}" if key.expires else ""
        print(f"{key.name:<{width}}  {key.role:<6}  {state}  {collections}{'' if key.revoked else end}")


@key_app.command()
def revoke(name: NameArgument, kb_folder: KbOption = None) -> None:
    """Revoke a key. It stops working at once, and so do the portal sessions opened with it."""
    with open_kb(kb_folder, starter=False) as kb:
        kb.keys.revoke(name)
    say(f"Revoked {name}.")
