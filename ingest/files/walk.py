"""From anything that a user names to threads with their final ids."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from fixbase.ingest import decoding, readers
from fixbase.ingest.files import archives, fetching, folders, web_archive
from fixbase.ingest.files.folders import Folder, Listing
from fixbase.ingest.ids import FileIds, with_final_id
from fixbase.ingest.inputs import InputFile, ReadOptions, printable
from fixbase.ingest.limits import MAX_FAILURES_IN_A_ROW, MAX_FOLDER_DEPTH, MAX_NESTING, Allowance
from fixbase.ingest.services.slack import export
from fixbase.ingest.services.slack.export import Workspace
from fixbase.ingest.services.stackexchange import dump
from fixbase.ingest.threads import Exported, Notice, ReadItem, Skipped, Thread, explain
from fixbase.kb.exceptions import FixbaseError, InputError, LimitError

__all__ = [
    "InputFile",
    "ReadItem",
    "ReadOptions",
    "files_to_read",
    "read_file",
    "read_folder",
    "read_paths",
    "with_final_id",
]

_EVERYTHING = ReadOptions()
_log = logging.getLogger(__name__)


def read_paths(paths: Sequence[str], options: ReadOptions = _EVERYTHING) -> Iterator[ReadItem]:
    """Files, folders, archives, http(s) URLs and `-` for stdin. A missing path raises InputError at the call."""
    names = [os.fspath(path) for path in paths]
    for name in names:
        if name != "-" and not fetching.is_url(name) and not os.path.exists(name):
            raise InputError(f"There is no file or folder at {printable(name)}. Check the path.")
    walk = _Walk(options)
    return (item for name in names for item in _guarded(_place(name), walk.path(name)))


def read_file(file: InputFile, options: ReadOptions = _EVERYTHING) -> Iterator[ReadItem]:
    """One file, which may be compressed or an archive. What cannot be read is reported, never raised."""
    return _guarded(file.place, _Walk(options).file(file))


def read_folder(folder: Folder) -> Iterator[ReadItem]:
    return _guarded(folder.place, _Walk(_EVERYTHING).folder(folder))


@dataclass(frozen=True)
class _Walk:
    options: ReadOptions
    allowance: Allowance | None = None  # of the outermost archive
    nesting: int = 0

    def path(self, name: str) -> Iterator[ReadItem]:
        if name != "-" and os.path.isfile(name):
            yield from self.file(InputFile.from_path(name))
        elif name != "-" and os.path.isdir(name):
            yield from _or_else(
                self.folder(folders.on_disk(Path(name))), Skipped(name, "the folder has no files to read")
            )
        else:
            with fetching.fetched(name) as file:
                yield from self.file(file)

    def folder(self, folder: Folder, path: str = "", workspace: Workspace | None = None) -> Iterator[ReadItem]:
        """`path` leads to it from the folder or archive that was given, and ends in a slash."""
        if path.count("/") > MAX_FOLDER_DEPTH:
            raise LimitError(f"it lies more than {MAX_FOLDER_DEPTH} folders deep; name it to have it read")
        listing = folder.list()
        yield from listing.left_out
        files = files_to_read(listing)
        if days := export.days_in(files):
            workspace = workspace or Workspace(lambda name: days[0].sibling(f"../{name}"))
            channel = export.read_channel(folder.name, folder.place, days, workspace, self.options)
            yield from self._finished(replace(days[0], place=folder.place), channel)
            if others := len(files) - len(days) + len(listing.folders):  # they are as private as the channel
                reason = f"{others:,} files or folders beside a Slack channel's days were taken for its attachments"
                yield Skipped(folder.place, f"{reason}; name them to have them read")
            return
        for file in files.values():
            yield from _guarded(file.place, self.file(replace(file, path=path + file.name)))
            if self.allowance and self.allowance.exhausted:
                return
        workspace = Workspace(listing.files.get)
        for inner in listing.folders.values():
            yield from _guarded(inner.place, self.folder(inner, f"{path}{inner.name}/", workspace))

    def file(self, file: InputFile) -> Iterator[ReadItem]:
        # What a reader caches on this copy is freed with it.
        file = replace(file, encoding=file.encoding or self.options.encoding)
        if archives.is_compressed(file) or archives.is_archive(file):
            yield from self._packed(file)
            return
        if web_archive.is_web_archive(file):
            file = web_archive.page_in(file)
        if len(file.start) < 4096 and not file.head.strip():
            yield Skipped(file.place, "it is empty")
        elif _is_binary(file) and not (archives.is_office_document(file) or file.start.startswith(b"%PDF-")):
            yield Skipped(file.place, _why_not_text(file))
        elif reader := readers.reader_for(file, mapped=bool(self.options.field_map)):
            yield from self._finished(file, reader.read(file, self.options))
        else:
            yield Skipped(file.place, "its format is not one that fixbase reads")

    def _packed(self, file: InputFile) -> Iterator[ReadItem]:
        if self.nesting >= MAX_NESTING:
            raise LimitError(f"it is packed more than {MAX_NESTING} layers deep; unpack it first")
        allowance = self.allowance or archives.allowance_for(file)
        inner = _Walk(self.options, allowance, self.nesting + 1)
        if archives.is_compressed(file):
            yield from inner.file(archives.decompressed(file, allowance))
        else:
            with archives.opened(file, allowance) as folder:
                yield from _or_else(inner.folder(folder), Skipped(file.place, "the archive has no files to read"))

    def _finished(self, file: InputFile, items: Iterator[ReadItem]) -> Iterator[ReadItem]:
        ids = FileIds(file)
        unwanted = failures = 0
        for item in _or_else(items, Skipped(file.place, "no question or problem was found in it")):
            if isinstance(item, Thread | Exported):
                if not any(map(self._wanted, [item] if isinstance(item, Thread) else item.threads)):
                    unwanted, failures = unwanted + 1, 0
                    continue
                item = _with_ids(item, ids, file.place)
            yield item
            failures = failures + 1 if isinstance(item, Skipped) and item.failed else 0
            if failures >= MAX_FAILURES_IN_A_ROW:
                raise LimitError(f"{failures:,} entries in a row were bad, so the rest was not read; check its format")
        yield from (Notice(file.place, doubt) for doubt in sorted(file.doubts))
        if unwanted:
            yield self.options.left_out(file.place, unwanted)

    def _wanted(self, thread: Thread) -> bool:
        return self.options.wants(thread.tags, thread.score)


def files_to_read(listing: Listing) -> dict[str, InputFile]:
    companions = _companions(listing)
    return {name: file for name, file in listing.files.items() if name not in companions}


def _companions(listing: Listing) -> set[str]:
    """The parts of an export that are read with its posts, or not at all."""
    if "Posts.xml" in listing.files:
        return {name for name in listing.files if name.removesuffix(".xml").lower() in dump.SIDE_TABLES}
    return set(export.LISTS) if "channels.json" in listing.files and listing.folders else set()


def _with_ids(item: Thread | Exported, ids: FileIds, place: str) -> ReadItem:
    try:
        if isinstance(item, Exported):
            return replace(item, threads=[ids.finish(thread) for thread in item.threads])
        return ids.finish(item)
    except InputError as error:
        return Skipped(place, str(error), failed=True)


def _guarded(place: str, items: Iterator[ReadItem]) -> Iterator[ReadItem]:
    try:
        yield from items
    except Exception as error:  # whatever a reader trips on, the other files still go in
        _log.debug("Could not read %s", place, exc_info=True)
        yield Skipped(place, _reason(error), failed=True)


def _reason(error: Exception) -> str:
    if isinstance(error, FixbaseError):
        return str(error)
    if isinstance(error, ValidationError):
        return explain(error)
    if isinstance(error, OSError):
        return f"it could not be read: {error.strerror or error}"
    if isinstance(error, RecursionError):
        return "its content is nested too deeply"
    return f"it is not laid out as its format should be ({type(error).__name__}: {str(error)[:120]})"


def _or_else(items: Iterator[ReadItem], fallback: Skipped) -> Iterator[ReadItem]:
    yield next(items, fallback)
    yield from items


def _place(name: str) -> str:
    return "stdin" if name == "-" else fetching.public_url(name) if fetching.is_url(name) else printable(name)


def _is_binary(file: InputFile) -> bool:
    return decoding.is_binary(file.head.encode() if file.codec.startswith(("utf-16", "utf-32")) else file.start)


def _why_not_text(file: InputFile) -> str:
    if file.suffix in (".xls", ".xlsx"):
        return "an old or password-protected Excel file; save it as plain .xlsx or CSV"
    if file.suffix in (".doc", ".docx"):
        return "an old or password-protected Word file; save it as plain .docx"
    return "a binary file"
