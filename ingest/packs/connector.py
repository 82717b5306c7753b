"""A built pack as a source: a file, a URL, or `starter` for the pack that comes with fixbase."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import Event, Removed, Run, Target, source_name
from fixbase.ingest.files.fetching import fetched, is_url, public_url
from fixbase.ingest.inputs import printable
from fixbase.ingest.packs.bundled import STARTER, stamp, starter_pack
from fixbase.ingest.packs.pack_file import Pack, header_of
from fixbase.ingest.pipeline import Checkpoint
from fixbase.kb.exceptions import InputError, LimitError, SyncError
from fixbase.kb.settings import Settings


class Options(connectors.Options):
    pass


def check(target: str, options: Options) -> Target:
    if target == STARTER:
        return Target(STARTER, STARTER)
    if is_url(target):
        if public_url(target) != target:
            raise InputError("The address holds a password, which would be stored. Download the pack, and name it.")
        return Target(target, source_name(PurePosixPath(urlsplit(target).path).name.partition(".")[0] or "pack"))
    path = os.path.abspath(os.path.expanduser(target))  # a link stays a link, so that it can move to a new version
    if not os.path.isfile(path):
        raise InputError(f"There is no file at {printable(target)}. `fixbase pack build FOLDER -o FILE` makes a pack.")
    return Target(path, header_of(Path(path)).name)


def probe(run: Run) -> str:
    header = _fetch(run.source.target).header
    licence = f"under {header.licence}" if header.licence else "with no licence"
    return f"the pack {header.name} {header.version}, {licence}; entries: {header.entries:,}"


def changes(run: Run) -> Iterator[Event]:
    target, before = run.source.target, run.source.cursor
    cursor = {"stamp": stamp()} if target == STARTER else {}
    pack = _fetch(target)
    if before.get("name", pack.header.name) != pack.header.name:
        raise SyncError(f"{target} held the pack {before['name']}, but holds {pack.header.name}. Add that as a source.")
    threads = pack.threads()
    yield from threads
    yield Removed(sorted(run.stored_ids.difference(thread.id for thread in threads)))
    yield Checkpoint(cursor | {"name": pack.header.name, "version": pack.header.version})


def _fetch(target: str) -> Pack:
    if target == STARTER:
        return starter_pack(Settings.load().cache)
    try:
        if not is_url(target):
            return Pack.at(Path(target))
        with fetched(target) as file:
            return Pack.read(target, file.open)
    except OSError as error:
        raise SyncError(f"{target} cannot be read ({error.strerror}), so no record was changed.") from error
    except (InputError, LimitError) as error:
        raise SyncError(str(error) if target in str(error) else f"{target} gave no pack: {error}.") from error
