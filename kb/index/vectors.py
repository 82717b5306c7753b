"""The vector index: in each process's memory, filled from the stored vectors. A large one keeps a snapshot."""

import json
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from fixbase.kb.embedding.embedder import Model
from fixbase.kb.index.neighbours import EXACT_UP_TO, Neighbours
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL
from fixbase.kb.store.database import Database
from fixbase.kb.store.vectors import StoredVectors, VectorChange
from fixbase.kb.system.files import replacing

CENTRE_FILE = Path(__file__).with_name("learned") / "centre.npz"

_VECTORS_PER_READ = 4096
_CHANGED_SHARE_BEFORE_SNAPSHOT = 0.1


class VectorIndex:
    """Holds the vectors of one model."""

    def __init__(self, folder: Path, database: Database, model: Model, progress: Progress) -> None:
        self.model, self.is_calibrated = model, model.export.name == DEFAULT_MODEL
        self._stored, self._progress = StoredVectors(database), progress
        self._snapshot, self._mark = folder / "vectors.faiss", folder / "vectors.json"
        self._file_lock = FileLock(folder / "vectors.lock")
        self._using = threading.Lock()  # FAISS allows no search during a change
        self._updating = threading.Lock()
        self._neighbours = Neighbours.exact(model.export.dimension)
        self._position = self._saved_position = 0

    def load(self, position: int) -> None:
        if not self._read_snapshot(position):
            self.rebuild()

    def catch_up(self, position: int, max_lag: int | None = None) -> None:
        """With `max_lag`, it stays behind rather than wait or apply more changes than that."""
        if position <= self._position or (max_lag is not None and position - self._position > max_lag):
            return
        if not self._updating.acquire(blocking=max_lag is None):
            return
        try:
            for changes in self._changes(self._position):
                with self._using:
                    self._neighbours.replace(self._by_key(changes))
                self._position = changes[-1].changed
            self._position = max(self._position, position)
        finally:
            self._updating.release()

    def tidy(self) -> None:
        """The slow chores, kept off the path of searches and writes."""
        if self._neighbours.is_outgrown:
            self.rebuild()
        elif self._position - self._saved_position > _CHANGED_SHARE_BEFORE_SNAPSHOT * self._neighbours.size:
            with self._updating:
                self._write_snapshot()

    def rebuild(self) -> None:
        with self._updating:
            size = self._stored.count(self.model.key)
            if size > EXACT_UP_TO or (self._neighbours.is_outgrown and size):
                self._progress.say(f"Building the vector index for {size:,} records.")
                neighbours = Neighbours.partitioned(size, self._sample(size))
            else:
                neighbours = Neighbours.exact(self.model.export.dimension)
            position = 0
            for changes in self._changes(0):
                neighbours.replace(self._by_key(changes))
                position = changes[-1].changed
            self._neighbours, self._position = neighbours, position
            self._write_snapshot()

    def embed(self, text: str) -> NDArray[np.float32]:
        return centred(self.model.embed_query(text), self.model)

    def nearest(self, query: NDArray[np.float32], limit: int, among: Sequence[int] | None = None) -> list[int]:
        with self._using:
            return self._neighbours.nearest(query, limit, among)

    def similarities(self, query: NDArray[np.float32], keys: Sequence[int]) -> dict[int, float]:
        with self._using:
            return self._neighbours.similarities(query, keys)

    def agrees_with_store(self) -> bool:
        with self._updating:
            indexed = self._neighbours.keys()
            later: set[int] = set()
            stored: set[int] = set()
            for changes in self._changes(0):
                later.update(change.record_key for change in changes if change.changed > self._position)
                stored.update(change.record_key for change in changes if change.vectors)
            return indexed - later == stored - later

    def _changes(self, after: int) -> Iterator[list[VectorChange]]:
        while changes := self._stored.changes(self.model.key, after, _VECTORS_PER_READ):
            after = changes[-1].changed
            yield changes

    def _by_key(self, changes: list[VectorChange]) -> dict[int, NDArray[np.float32]]:
        dimension = self.model.export.dimension
        joined = VectorChange(0, 0, b"".join(change.vectors for change in changes))
        moved = centred(joined.rows(dimension), self.model)
        bounds = pairwise(accumulate((change.count_rows(dimension) for change in changes), initial=0))
        return {change.record_key: moved[start:end] for change, (start, end) in zip(changes, bounds, strict=True)}

    def _sample(self, size: int) -> NDArray[np.float32]:
        stride = max(1, size // Neighbours.sample_size(size))
        return np.concatenate([rows for page in self._changes(0) for rows in self._by_key(page[::stride]).values()])

    def _read_snapshot(self, store_position: int) -> bool:
        try:
            with self._file_lock:
                mark = json.loads(self._mark.read_bytes())
                if mark != self._mark_at(min(mark["position"], store_position)):
                    return False
                self._neighbours = Neighbours.read(self._snapshot)
        except (OSError, ValueError, KeyError, TypeError, RuntimeError):
            return False
        self._position = self._saved_position = mark["position"]
        return True

    def _write_snapshot(self) -> None:
        """An exact index fills from the store in a moment, so it needs none."""
        self._saved_position = self._position
        if self._neighbours.is_exact:
            return
        with self._file_lock, suppress(OSError, RuntimeError):  # on a full disk the next start is only slower
            for stale in self._snapshot.parent.glob("vectors.*.draft"):
                stale.unlink()
            with replacing(self._snapshot) as draft:
                self._neighbours.write(draft)
            with replacing(self._mark) as draft:
                draft.write_text(json.dumps(self._mark_at(self._position)))

    def _mark_at(self, position: int) -> dict[str, object]:
        checksum = zlib.crc32(_centre().tobytes())
        with self._snapshot.open("rb") as file:
            while block := file.read(1 << 22):
                checksum = zlib.crc32(block, checksum)
        return {"identity": self.model.identity, "model": self.model.key, "position": position, "crc32": checksum}


def centred(vectors: NDArray[Any], model: Model) -> NDArray[np.float32]:
    """All of the default model's vectors lean one way. Taking that out spreads them and ranks better."""
    moved = vectors.astype(np.float32) - (_centre() if model.export.name == DEFAULT_MODEL else 0)
    return np.asarray(moved / np.linalg.norm(moved, axis=-1, keepdims=True))


@cache
def _centre() -> NDArray[np.float32]:
    with np.load(CENTRE_FILE) as arrays:
        return np.asarray(arrays["centre"], np.float32)
