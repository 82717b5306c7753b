"""A folder of notes, or of any files that `ingest` reads."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fixbase.ingest import folders
from fixbase.ingest.connectors.contract import Event, Removed, Run, Target
from fixbase.ingest.inputs import InputFile, printable
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.reading import read_file
from fixbase.ingest.threads import Exported, Skipped, Thread
from fixbase.kb.exceptions import InputError, SyncError

OPTIONS = ()
FILES_A_CHECKPOINT = 200


def check(target: str, options: dict[str, Any]) -> Target:
    path = os.path.realpath(os.path.expanduser(target)) if target and "\0" not in target else ""
    if not os.path.isdir(path):
        raise InputError(f"There is no folder at {printable(target)}. Check the path; single files go to `ingest`.")
    return Target(path, re.sub(r"[^\w.-]+", "-", os.path.basename(path)).strip(".-")[:100] or "notes")


def changes(run: Run) -> Iterator[Event]:
    root = Path(run.source.target)
    # For each file: the ids of its threads, and the state of every file that they were read from.
    before: dict[str, Any] = run.source.cursor.get("files", {})
    now: dict[str, Any] = {}
    changed = 0
    for name, file in _files(folders.on_disk(root)):
        entry = before.get(name, {"ids": [], "states": {}})
        if entry["states"] and all(_state(root / path) == state for path, state in entry["states"].items()):
            now[name] = entry
            continue
        now[name] = {"ids": [], "states": {name: _state(root / name)}}
        yield from _read(
            replace(file, id_prefix=f"{run.source.name}:{name.removesuffix('.md')}"), name, root, now[name]
        )
        if not now[name]["states"]:  # what a broken file once gave stays until it is mended
            now[name]["ids"] = sorted({*entry["ids"], *now[name]["ids"]})
        changed += 1
        if changed % FILES_A_CHECKPOINT == 0:
            yield Checkpoint({"files": before | now})
    yield Removed(sorted(run.stored_ids.difference(*(entry["ids"] for entry in now.values()))))
    yield Checkpoint({"files": now})


def _files(top: folders.Folder) -> Iterator[tuple[str, InputFile]]:
    pending = [("", top)]
    while pending:
        path, folder = pending.pop()
        try:
            listing = folder.list()
        except OSError as error:
            cause = error.strerror or error
            raise SyncError(f"{folder.place} cannot be read ({cause}), so no record was removed. Check it.") from error
        yield from ((path + name, file) for name, file in listing.files.items())
        pending += [(f"{path}{name}/", inner) for name, inner in reversed(listing.folders.items())]


def _read(file: InputFile, name: str, root: Path, entry: dict[str, Any]) -> Iterator[Event]:
    """Fills in the file's entry. It is left without states if the file should be tried again."""

    def sibling(other: str) -> InputFile | None:
        path = os.path.join(os.path.dirname(name), other)
        entry["states"][path] = _state(root / path)
        return file.sibling(other)

    failed = False
    for item in read_file(replace(file, sibling=sibling)):
        failed = failed or (isinstance(item, Skipped) and item.failed)
        if isinstance(item, Thread | Exported):
            # An export names collections and edits of its own, which are not a source's to set.
            threads = [item] if isinstance(item, Thread) else item.threads
            entry["ids"] += [thread.id for thread in threads]
            yield from threads
        else:
            yield item
    if failed:
        entry["states"] = {}


def _state(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
