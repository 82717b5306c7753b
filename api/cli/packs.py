"""`pack build` and `pack verify`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fixbase.api.cli.common import printable, say

pack_app = typer.Typer(help="Make a pack of fixes for other knowledge bases to install.", no_args_is_help=True)

FolderArgument = Annotated[Path, typer.Argument(help="A folder of Markdown notes, with a pack.toml.")]


@pack_app.command()
def build(
    folder: FolderArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the pack.")],
) -> None:
    """Build a pack. `fixbase source add pack FILE_OR_URL`, then `fixbase sync`, installs it."""
    from fixbase.ingest.packs import building
    from fixbase.ingest.packs.manifest import MANIFEST
    from fixbase.ingest.threads import Notice

    pack, remarks = building.build(folder)
    for each in remarks:
        say(f"{each.place}: {each.message}" if isinstance(each, Notice) else f"Skipped {each.place}: {each.reason}")
    if not (folder / MANIFEST).exists():
        say(f"There is no {MANIFEST}, so the pack is named after its folder and has no licence.")
    pack.write(output)
    header = pack.header
    entries = f"{header.entries:,} {'entry' if header.entries == 1 else 'entries'}"
    print(printable(f"Built {header.name} {header.version}, with {entries}: {output}"))


@pack_app.command()
def verify(
    folder: FolderArgument,
    write: Annotated[bool, typer.Option("--write", help="Write each output and tool version into its note.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="How many notes to run at once.")] = 2,
) -> None:
    """Check that each note's error appears, and that its fix cures it. This runs the shell code in the notes."""
    from fixbase.ingest.packs.manifest import files_in, is_note, read_manifest
    from fixbase.ingest.packs.verifier.running import run_entries
    from fixbase.ingest.packs.verifier.verify import verify as verify_entry

    read_manifest(folder)
    notes = [folder / path for path, _ in files_in(folder) if is_note(path)]
    action = partial(verify_entry, write=write)
    if not run_entries(folder, notes, action, jobs=jobs, say=lambda line: print(printable(line), flush=True)):
        raise typer.Exit(1)
