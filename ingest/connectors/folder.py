"""A folder of notes, or of any files that `ingest` reads."""

import os
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import Field

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import BaseUrl, Event, Removed, Run, Target, source_name
from fixbase.ingest.files import folders
from fixbase.ingest.files.walk import files_to_read, read_file, read_folder
from fixbase.ingest.inputs import InputFile, ReadOptions, printable
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers import notes
from fixbase.ingest.services.slack import export
from fixbase.ingest.threads import Exported, Skipped, Thread
from fixbase.kb.exceptions import InputError, SyncError

FILES_A_CHECKPOINT = 200


class Options(connectors.Options):
    base_url: BaseUrl = Field("", description="The web address under which the files are shown, for links.")
    encoding: str = Field("", description="The files' encoding, such as cp1252. Default: detected.")


@dataclass(frozen=True)
class _Unit:
    """What is read in one go: a file, or all the days of a Slack channel, since a thread spans several."""

    name: str
    files: dict[str, InputFile]  # by their paths below the source's folder
    channel: folders.Folder | None = None


def check(target: str, options: Options) -> Target:
    ReadOptions(encoding=options.encoding)  # refuses one that does not exist
    path = os.path.realpath(os.path.expanduser(target)) if target and "\0" not in target else ""
    if not os.path.isdir(path):
        raise InputError(f"There is no folder at {printable(target)}. Check the path; single files go to `ingest`.")
    return Target(path, source_name(os.path.basename(path)))


def changes(run: Run) -> Iterator[Event]:
    root, options = Path(run.source.target), Options.of(run)
    yield Checkpoint((yield from Tree(root, partial(_state, root), options.base_url, options.encoding).changes(run)))


@dataclass(frozen=True)
class Tree:
    """Files on disk. `state` gives, for a path below `root`, a value that changes when the file does."""

    root: Path
    state: Callable[[str], Any]
    base_url: str
    encoding: str
    is_temporary: bool = False

    def changes(self, run: Run) -> Generator[Event, None, dict[str, Any]]:
        """Returns the last cursor, for the caller to save."""
        # For each unit: the ids of its threads, and the state of every file that they were read from.
        before: dict[str, Any] = run.source.cursor.get("files", {})
        if run.source.cursor.get("reader", 1) != notes.VERSION:
            before = {name: entry | {"states": {}} for name, entry in before.items()}
        now: dict[str, Any] = {}
        changed = 0
        for unit in _units(folders.on_disk(self.root)):
            name = unit.name
            entry = before.get(name, {"ids": [], "states": {}})
            states = entry["states"]
            if unit.files.keys() <= states.keys() and all(self.state(path) == states[path] for path in states):
                now[name] = entry
                continue
            now[name] = {"ids": [], "states": {path: self.state(path) for path in unit.files}}
            yield from self._read(unit, run.source.name, now[name])
            if not now[name]["states"]:  # a file that cannot be read keeps its earlier records
                now[name]["ids"] = sorted({*entry["ids"], *now[name]["ids"]})
            changed += 1
            if changed % FILES_A_CHECKPOINT == 0:
                yield Checkpoint({"files": before | now, "reader": notes.VERSION})
        yield Removed(sorted(run.stored_ids.difference(*(entry["ids"] for entry in now.values()))))
        return {"files": now, "reader": notes.VERSION}

    def _read(self, unit: _Unit, source: str, entry: dict[str, Any]) -> Iterator[Event]:
        """Fills in the unit's entry. It is left without states if the unit should be tried again."""
        first = next(iter(unit.files.values()))

        def sibling(other: str) -> InputFile | None:
            path = os.path.join(os.path.dirname(unit.name), other)
            entry["states"][path] = self.state(path)
            return first.sibling(other)

        if unit.channel:
            days = folders.Listing({day.name: replace(day, sibling=sibling) for day in unit.files.values()})
            items = read_folder(replace(unit.channel, list=lambda: days))
        else:
            file = replace(
                first, sibling=sibling, path=printable(unit.name), id_prefix=f"{source}:{unit.name.removesuffix('.md')}"
            )
            file.url, file.place = self._url(unit.name), printable(unit.name) if self.is_temporary else file.place
            items = read_file(file, ReadOptions(encoding=self.encoding or None))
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

    def _url(self, path: str) -> str | None:
        base, mark, query = self.base_url.partition("?")
        return f"{base}/{quote(os.fsencode(path))}{mark}{query}" if base else None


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


def _state(root: Path, path: str) -> list[int] | None:
    try:
        status = (root / path).stat()
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
