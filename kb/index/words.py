"""The word index: tantivy, on disk, shared by the processes that use one knowledge base folder."""

import json
import secrets
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout
from tantivy import Index

from fixbase.kb.exceptions import StoreError
from fixbase.kb.files import replacing
from fixbase.kb.filters import Filters
from fixbase.kb.index.word_documents import SCHEMA, VERSION, document_of
from fixbase.kb.index.word_view import WordView
from fixbase.kb.progress import Progress
from fixbase.kb.store.database import Database, Position
from fixbase.kb.store.reading import Records

_RECORDS_PER_READ = 500
_WRITER_BYTES = 48_000_000


class IndexDamagedError(StoreError):
    pass


@dataclass(frozen=True)
class _Mark:
    """Names the folder in use and how far it has come. It is written after the commit; replaying is harmless."""

    identity: str
    version: int
    folder: str
    position: int

    def fits(self, store: Position) -> bool:
        return (self.identity, self.version) == (store.identity, VERSION) and self.position <= store.records


class WordIndex:
    def __init__(self, folder: Path, database: Database, progress: Progress) -> None:
        self._folder, self._database, self._progress = folder, database, progress
        self._records = Records(database)
        self._opening = threading.Lock()
        self._open: tuple[_Mark, Index] | None = None

    def view(self, filters: Filters) -> WordView:
        assert self._open, "catch_up comes first"
        return WordView(self._open[1].searcher(), filters)

    def catch_up(self, store: Position, patience: int | None = None) -> None:
        """With `patience`, a usable index stays behind rather than wait for a writer or apply more changes than that."""
        if self._open and self._open[0].fits(store) and self._open[0].position == store.records:
            return
        mark = self._adopt()
        if mark and mark.position >= store.records:
            return
        hurried = mark is not None and patience is not None
        if mark and patience is not None and store.records - mark.position > patience:
            return
        try:
            with FileLock(self._folder / "words.lock", blocking=not hurried):
                self._apply_changes(self._adopt())
        except Timeout:
            pass

    def rebuild(self) -> None:
        """The old index keeps serving until the new one is whole."""
        with FileLock(self._folder / "words.lock"):
            self._apply_changes(None)

    def has_damaged_files(self) -> bool:
        """tantivy ends each file with a checksum, which it does not verify when it opens one."""
        assert self._open, "catch_up comes first"
        folder = self._folder / self._open[0].folder
        with FileLock(self._folder / "words.lock"):
            try:
                segments = json.loads((folder / "meta.json").read_bytes())["segments"]
                names = [segment["segment_id"].replace("-", "") for segment in segments]
                return not all(_checksum_holds(path) for name in names for path in folder.glob(f"{name}.*"))
            except (OSError, ValueError, KeyError):
                return True

    def _adopt(self) -> _Mark | None:
        """Opens what is on disk, if it is usable."""
        with self._opening:
            try:
                mark = _Mark(**json.loads((self._folder / "words.json").read_bytes()))
                if not mark.fits(self._database.position()):
                    return None
                with tantivy_errors():
                    if not self._open or self._open[0].folder != mark.folder:
                        self._open = mark, _reloaded_by_hand(Index.open(str(self._folder / mark.folder)))
                    elif self._open[0] != mark:
                        self._open[1].reload()
                        self._open = mark, self._open[1]
            except (OSError, ValueError, TypeError, IndexDamagedError):
                return None
            return mark

    def _apply_changes(self, mark: _Mark | None) -> None:
        store = self._database.position()
        if mark and mark.position >= store.records:
            return
        fresh = _Mark(store.identity, VERSION, f"words-{secrets.token_hex(4)}", 0)
        try:
            self._write(mark or fresh, store)
        except IndexDamagedError as error:
            if not mark or "No space" in str(error):
                shutil.rmtree(self._folder / fresh.folder, ignore_errors=True)
                raise StoreError(
                    f"The word index in {self._folder} cannot be written: {error}. "
                    "If the disk is full, free some space; the records are safe in the database."
                ) from error
            self._apply_changes(None)

    def _write(self, mark: _Mark, store: Position) -> None:
        folder = self._folder / mark.folder
        with tantivy_errors():
            folder.mkdir(exist_ok=True)
            writer = _reloaded_by_hand(Index(SCHEMA, str(folder))).writer(_WRITER_BYTES, 1)
            try:
                position = mark.position
                while position < store.records and (changes := self._records.changes(position, _RECORDS_PER_READ)):
                    for change in changes:
                        # Also in a new index: a record may change, and so come twice, while it is built.
                        writer.delete_documents_by_term("key", change.key)
                        if document := document_of(change):
                            writer.add_document(document)
                    position = changes[-1].changed
                    if store.records - mark.position > 4 * _RECORDS_PER_READ:
                        self._progress.advance("Indexing words", min(position, store.records), store.records)
                writer.commit()
            finally:
                writer.wait_merging_threads()  # also releases tantivy's own lock
            with replacing(self._folder / "words.json") as draft:
                draft.write_text(json.dumps(asdict(replace(mark, position=max(position, store.records)))))
        self._adopt()
        for other in self._folder.glob("words-*"):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)


@contextmanager
def tantivy_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if type(error) is ValueError or isinstance(error, OSError) or type(error).__name__ == "PanicException":
            raise IndexDamagedError(str(error)[:300]) from error
        raise


def _reloaded_by_hand(index: Index) -> Index:
    index.config_reader("manual")
    return index


def _checksum_holds(path: Path) -> bool:
    content = memoryview(path.read_bytes())
    footer = 8 + int.from_bytes(content[-8:-4], "little")
    return bool(json.loads(bytes(content[-footer:-8]))["crc"] == zlib.crc32(content[:-footer]))
