"""Makes a pack of a folder of notes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fixbase.ingest.files.walk import read_file
from fixbase.ingest.inputs import InputFile
from fixbase.ingest.normalise import normalise_all, redact_thread
from fixbase.ingest.packs.manifest import MANIFEST, Manifest, files_in, is_note, read_manifest
from fixbase.ingest.packs.pack_file import Pack
from fixbase.ingest.threads import Notice, ReadItem, Skipped, Thread, dump_thread
from fixbase.kb.exceptions import InputError


def build(folder: Path, *, name: str | None = None, with_records: bool = False) -> tuple[Pack, list[Skipped | Notice]]:
    """Also gives what was left out. A note that cannot be read stops it, as an update would withdraw its entry."""
    manifest = read_manifest(folder)
    manifest.name = name or manifest.name
    items = list(_read(folder, manifest))
    if failed := [item for item in items if isinstance(item, Skipped) and item.failed]:
        raise InputError(f"No pack was built. {failed[0].place} cannot be read: {failed[0].reason}.")
    threads = [redact_thread(_as_entry(item, manifest)) for item in items if isinstance(item, Thread)]
    if not threads:
        raise InputError(f"No pack was built, as {folder} holds no Markdown note with any text.")
    shared_id, uses = Counter(thread.id for thread in threads).most_common(1)[0]
    if uses > 1:
        raise InputError(f"No pack was built, as {uses} notes would have the id {shared_id}. Rename one.")
    records = [record.model_dump_json().encode() for record in normalise_all(threads)] if with_records else []
    pack = Pack.of(manifest, [dump_thread(thread).encode() for thread in threads], records)
    return pack, [item for item in items if isinstance(item, Skipped | Notice)]


def _read(folder: Path, manifest: Manifest) -> Iterator[ReadItem]:
    for path, _ in files_in(folder):
        if is_note(path):
            file = InputFile.from_path(folder / path, id_prefix=f"{manifest.name}:{path.rpartition('.')[0]}")
            file.path = path
            yield from read_file(file)
        elif path != MANIFEST:
            yield Skipped(path, "it is not a Markdown note, or is the pack's README")


def _as_entry(thread: Thread, manifest: Manifest) -> Thread:
    """An entry that quotes its error stands alone. Any other is still part of a page, with its path."""
    thread.pack = thread.site = manifest.name
    thread.licence = thread.licence or manifest.licence
    thread.stock_names = list(dict.fromkeys([*manifest.stock_names, *thread.stock_names]))
    if thread.errors:
        thread.team = thread.path = None
    return thread
