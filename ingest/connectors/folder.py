"""A folder of notes, or of any files that `ingest` reads."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fixbase.ingest.connectors.contract import Event, Options, Removed, Run, Target
from fixbase.ingest.files import folders
from fixbase.ingest.files.walk import files_to_read, read_file, read_folder
from fixbase.ingest.inputs import InputFile, printable
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.services.slack import export
from fixbase.ingest.threads import Exported, Skipped, Thread
from fixbase.kb.exceptions import InputError, SyncError

FILES_A_CHECKPOINT = 200


@dataclass(frozen=True)
class _Unit:
    """What is read in one go: a file, or all the days of a Slack channel, since a thread spans several."""

    name: str
    files: dict[str, InputFile]  # by their paths below the source's folder
    channel: folders.Folder | None = None


def check(target: str, options: Options) -> Target:
    path = os.path.realpath(os.path.expanduser(target)) if target and "\0" not in target else ""
    if not os.path.isdir(path):
        raise InputError(f"There is no folder at {printable(target)}. Check the path; single files go to `ingest`.")
    return Target(path, re.sub(r"[^\w.-]+", "-", os.path.basename(path)).strip(".-")[:100] or "notes")


def changes(run: Run) -> Iterator[Event]:
    root = Path(run.source.target)
    # For each unit: the ids of its threads, and the state of every file that they were read from.
    before: dict[str, Any] = run.source.cursor.get("files", {})
    now: dict[str, Any] = {}
    changed = 0
    for unit in _units(folders.on_disk(root)):
        name = unit.name
        entry = before.get(name, {"ids": [], "states": {}})
        states = entry["states"]
        if unit.files.keys() <= states.keys() and all(_state(root / path) == states[path] for path in states):
            now[name] = entry
            continue
        now[name] = {"ids": [], "states": {path: _state(root / path) for path in unit.files}}
        yield from _read(unit, run.source.name, root, now[name])
        if not now[name]["states"]:  # a file that cannot be read keeps its earlier records
            now[name]["ids"] = sorted({*entry["ids"], *now[name]["ids"]})
        changed += 1
        if changed % FILES_A_CHECKPOINT == 0:
            yield Checkpoint({"files": before | now})
    yield Removed(sorted(run.stored_ids.difference(*(entry["ids"] for entry in now.values()))))
    yield Checkpoint({"files": now})


def _units(top: folders.Folder) -> Iterator[_Unit]:
    pending = [("", top)]
    while pending:
        path, folder = pending.pop()
        try:
            listing = folder.list()
        except OSError as error:
            cause = error.strerror or error
            raise SyncError(f"{folder.place} cannot be read ({cause}), so no record was removed. Check it.") from error
        files = files_to_read(listing)
        if days := export.days_in(files):
            yield _Unit(path, {path + day.name: day for day in days}, folder)
            continue  # anything else here is an attachment, and as private as the channel
        yield from (_Unit(path + name, {path + name: file}) for name, file in files.items())
        pending += [(f"{path}{name}/", inner) for name, inner in reversed(listing.folders.items())]


def _read(unit: _Unit, source: str, root: Path, entry: dict[str, Any]) -> Iterator[Event]:
    """Fills in the unit's entry. It is left without states if the unit should be tried again."""
    first = next(iter(unit.files.values()))

    def sibling(other: str) -> InputFile | None:
        path = os.path.join(os.path.dirname(unit.name), other)
        entry["states"][path] = _state(root / path)
        return first.sibling(other)

    if unit.channel:
        days = folders.Listing({day.name: replace(day, sibling=sibling) for day in unit.files.values()})
        items = read_folder(replace(unit.channel, list=lambda: days))
    else:
        items = read_file(replace(first, sibling=sibling, id_prefix=f"{source}:{unit.name.removesuffix('.md')}"))
    failed = False
    for item in items:
        failed = failed or (isinstance(item, Skipped) and item.failed)
        if isinstance(item, Thread | Exported):
            # A source does not import the collections and edits of an export, only its threads.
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
