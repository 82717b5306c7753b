"""The word index: tantivy, on disk, shared by the processes that use one knowledge base folder."""

import json
import os
import secrets
import shutil
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout
from tantivy import Index, Query

from fixbase.kb.exceptions import StoreError
from fixbase.kb.filters import Filters
from fixbase.kb.index.word_documents import SCHEMA, VERSION, document_of
from fixbase.kb.index.word_view import WordView
from fixbase.kb.progress import Progress
from fixbase.kb.store.database import Database, Position
from fixbase.kb.store.records import Records
from fixbase.kb.system.files import replacing

_RECORDS_PER_READ = 500
_WRITER_BYTES = 48_000_000
_TRUST_FILES_SECONDS = 0.05
_SEGMENT_PARTS = ("term", "idx", "pos", "store", "fast", "fieldnorm")
_FULL_DISK = ("No space", "quota exceeded", "File too large")


class IndexDamagedError(StoreError):
    pass


class IndexUnwritableError(StoreError):
    pass


_UNREADABLE = (OSError, ValueError, TypeError, KeyError, IndexDamagedError)


@dataclass(frozen=True)
class IndexCheckpoint:
    """Names the folder in use and how far it has come. It is written after the commit; replaying is harmless."""

    identity: str
    version: int
    folder: str
    position: int

    def fits(self, store: Position) -> bool:
        return (self.identity, self.version) == (store.identity, VERSION) and self.position <= store.records


@dataclass(frozen=True)
class _Opened:
    mark: IndexCheckpoint
    index: Index
    stamps: dict[str, tuple[int, int]]  # of the files that it reads

    def is_untouched(self) -> bool:
        try:
            return all(_stamp(path) == stamp for path, stamp in self.stamps.items())
        except OSError:
            return False


class WordIndex:
    def __init__(self, folder: Path, database: Database, progress: Progress) -> None:
        self._folder, self._database, self._progress = folder, database, progress
        self._mark_file = folder / "words.json"
        self._records = Records(database)
        self._opening = threading.Lock()
        self._open: _Opened | None = None
        self._trusted_until = 0.0

    def view(self, filters: Filters) -> WordView:
        assert self._open, "catch_up comes first"
        return WordView(self._open.index.searcher(), filters)

    def catch_up(self, store: Position, max_lag: int | None = None) -> None:
        """With `max_lag`, a usable index stays behind rather than wait or apply more changes than that."""
        if self._is_current(store):
            return
        mark = self._adopt()
        if mark and mark.position >= store.records:
            return
        hurried = mark is not None and max_lag is not None
        if mark and max_lag is not None and store.records - mark.position > max_lag:
            return
        with suppress(Timeout), self._lock(blocking=not hurried):
            self._apply_changes(self._adopt())

    def is_usable(self) -> bool:
        """Whether there is a sound index of this store, even one that is behind."""
        return self._adopt() is not None

    def rebuild(self) -> None:
        """The old index keeps serving until the new one is whole."""
        with self._lock():
            self._apply_changes(None)

    def repair(self) -> None:
        """Verifies every file, which also finds decay that left no trace in a file's times."""
        with self._lock():
            mark = self._adopt()
            try:
                is_sound = mark and all(map(_checksum_holds, _segment_files(self._folder / mark.folder)))
            except _UNREADABLE:
                is_sound = False
            self._apply_changes(mark if is_sound else None)

    def _lock(self, *, blocking: bool = True) -> FileLock:
        return FileLock(self._folder / "words.lock", blocking=blocking)

    def _is_current(self, store: Position) -> bool:
        opened = self._open
        if not (opened and opened.mark.fits(store) and opened.mark.position == store.records):
            return False
        # The files are mapped into memory, so reading one that was cut short would end the process.
        if time.monotonic() > self._trusted_until:
            if not opened.is_untouched():
                return False
            self._trusted_until = time.monotonic() + _TRUST_FILES_SECONDS
        return True

    def _adopt(self) -> IndexCheckpoint | None:
        """Opens what is on disk, if it is usable."""
        with self._opening:
            try:
                marked_at = self._mark_file.stat().st_mtime_ns
                mark = IndexCheckpoint(**json.loads(self._mark_file.read_bytes()))
                if not mark.fits(self._database.position()):
                    return None
                if not (self._open and self._open.mark == mark and self._open.is_untouched()):
                    self._open = self._opened(mark, marked_at)
            except _UNREADABLE:
                return None
            return mark

    def _opened(self, mark: IndexCheckpoint, marked_at: int) -> _Opened:
        """tantivy does not verify its checksums, so any file that was written after the mark is verified here."""
        folder = self._folder / mark.folder
        stamps = {path: _stamp(path) for path in _segment_files(folder)}
        if not all(_checksum_holds(path) for path, (_, written) in stamps.items() if written >= marked_at):
            raise IndexDamagedError("a checksum is wrong")
        stamps |= {str(path): _stamp(str(path)) for path in (self._mark_file, folder / "meta.json")}
        with tantivy_errors():
            return _Opened(mark, _open_index(folder), stamps)

    def _apply_changes(self, mark: IndexCheckpoint | None) -> None:
        store = self._database.position()
        if mark and mark.position >= store.records:
            return
        fresh = IndexCheckpoint(store.identity, VERSION, f"words-{secrets.token_hex(4)}", 0)
        try:
            self._write(mark or fresh, store, is_new=mark is None)
        except StoreError as error:
            shutil.rmtree(self._folder / fresh.folder, ignore_errors=True)
            if not isinstance(error, IndexDamagedError):
                raise
            if not mark or any(sign in str(error) for sign in _FULL_DISK):
                raise IndexUnwritableError(
                    f"The word index in {self._folder} cannot be written: {error}. "
                    "If the disk is full, free some space; the records are safe in the database."
                ) from error
            self._apply_changes(None)
            return
        if not self._adopt() and (mark or self._database.position().identity != store.identity):
            self._apply_changes(None)  # its files were removed, or a restore replaced the store, meanwhile
            return
        for other in self._folder.glob("words-*"):
            if other.name != (mark or fresh).folder:
                shutil.rmtree(other, ignore_errors=True)
        for draft in self._folder.glob("words.json.*.draft"):
            draft.unlink(missing_ok=True)

    def _write(self, mark: IndexCheckpoint, store: Position, *, is_new: bool) -> None:
        folder = self._folder / mark.folder
        with tantivy_errors():
            if is_new:
                folder.mkdir(parents=True)
                Index(SCHEMA, str(folder))
            writer = _open_index(folder).writer(_WRITER_BYTES, 1)
            try:
                position = mark.position
                while position < store.records and (changes := self._records.changes(position, _RECORDS_PER_READ)):
                    # Also in a new index: a record may change, and so come twice, while it is built.
                    # By query, since deleting by term takes the key for a signed number and matches nothing.
                    writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "key", [it.key for it in changes]))
                    for change in changes:
                        if document := document_of(change):
                            writer.add_document(document)
                    position = changes[-1].changed
                    if store.records - mark.position > 4 * _RECORDS_PER_READ:
                        self._progress.advance("Indexing words", min(position, store.records), store.records)
                writer.commit()
            finally:
                writer.wait_merging_threads()  # also releases tantivy's own lock
            with replacing(self._mark_file) as draft:
                draft.write_text(json.dumps(asdict(replace(mark, position=max(position, store.records)))))


@contextmanager
def tantivy_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if type(error) is ValueError or isinstance(error, OSError) or type(error).__name__ == "PanicException":
            raise IndexDamagedError(str(error)[:300]) from error
        raise


def _open_index(folder: Path) -> Index:
    index = Index.open(str(folder))
    index.config_reader("manual")
    return index


def _segment_files(folder: Path) -> list[str]:
    """Those of the last commit. A killed writer may have left others."""
    names = []
    for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
        deletions = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
        names += [f"{segment['segment_id'].replace('-', '')}.{kind}" for kind in (*_SEGMENT_PARTS, *deletions)]
    return [os.path.join(folder, name) for name in names]


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _checksum_holds(path: str) -> bool:
    content = memoryview(Path(path).read_bytes())
    footer = 8 + int.from_bytes(content[-8:-4], "little")
    return bool(json.loads(bytes(content[-footer:-8]))["crc"] == zlib.crc32(content[:-footer]))
