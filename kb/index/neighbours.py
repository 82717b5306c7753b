"""Nearest vectors by record key. All that fixbase knows about FAISS is here."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.embedding.texts import MAX_TEXTS_PER_RECORD as _SLOTS

# Requests run side by side, so threads inside one search would only contend.
os.environ.setdefault("OMP_NUM_THREADS", "1")
import faiss

EXACT_UP_TO = 30_000
_TRAINING_ROWS_PER_LIST = 40


class Neighbours:
    """Exact while small; partitioned and quantised to a byte a dimension when large. Not safe across threads."""

    def __init__(self, index: Any, ids: NDArray[np.int64]) -> None:
        self._index = index
        self._is_exact = isinstance(index, faiss.IndexIDMap2)
        self._rows_by_key = np.bincount(ids // _SLOTS).astype(np.uint8)

    @classmethod
    def exact(cls, dimension: int) -> Self:
        return cls(faiss.IndexIDMap2(faiss.IndexFlatIP(dimension)), np.empty(0, np.int64))

    @classmethod
    def partitioned(cls, size: int, sample: NDArray[Any]) -> Self:
        # An IVF index keeps its own ids; wrapped in an id map, it returns wrong ones after a removal.
        index = faiss.index_factory(sample.shape[1], f"IVF{_lists_for(size)},SQ8", faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.min_points_per_centroid = 8, 1
        index.train(sample.astype(np.float32))
        index.set_direct_map_type(faiss.DirectMap.Hashtable)
        return cls(index, np.empty(0, np.int64))

    @staticmethod
    def sample_size(size: int) -> int:
        return _lists_for(size) * _TRAINING_ROWS_PER_LIST

    @classmethod
    def read(cls, path: Path) -> Self:
        index = faiss.read_index(str(path))
        lists = index.invlists
        ids = [faiss.rev_swig_ptr(lists.get_ids(i), n) for i in range(index.nlist) if (n := lists.list_size(i))]
        return cls(index, np.concatenate([np.empty(0, np.int64), *ids]))

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    @property
    def size(self) -> int:
        return int(self._index.ntotal)

    @property
    def is_exact(self) -> bool:
        return self._is_exact

    @property
    def is_outgrown(self) -> bool:
        return bool(self.size > EXACT_UP_TO if self._is_exact else _lists_for(self.size) > 2 * self._index.nlist)

    def keys(self) -> set[int]:
        return set(np.flatnonzero(self._rows_by_key).tolist())

    def replace(self, vectors_by_key: dict[int, NDArray[Any]]) -> None:
        """A key with no rows is removed."""
        if len(old := self._ids(list(vectors_by_key))):
            selector = faiss.IDSelectorBatch if self._is_exact else faiss.IDSelectorArray
            self._index.remove_ids(selector(old))
        keys = np.fromiter(vectors_by_key, np.int64)
        if keys.max() >= len(self._rows_by_key):
            self._rows_by_key = np.pad(self._rows_by_key, (0, 2 * keys.max() + 1 - len(self._rows_by_key)))
        self._rows_by_key[keys] = [len(rows) for rows in vectors_by_key.values()]
        self._index.add_with_ids(np.concatenate(list(vectors_by_key.values()), dtype=np.float32), self._ids(keys))

    def nearest(self, query: NDArray[np.float32], limit: int, among: Sequence[int] | None = None) -> list[int]:
        parameters = faiss.SearchParameters() if self._is_exact else faiss.SearchParametersIVF()
        if among is not None:
            parameters.sel = selector = faiss.IDSelectorBatch(self._ids(among))  # noqa: F841 (keeps it alive)
        if not self._is_exact:
            # A selector applies only within the probed lists, so a narrow one has to probe more of them.
            narrowing = 1 if among is None else self.size / max(len(among), 1)
            parameters.nprobe = min(self._index.nlist, math.ceil(_probes_for(self._index.nlist) * narrowing))
        ids = self._index.search(query[None], limit, params=parameters)[1][0]
        return list(dict.fromkeys((ids[ids >= 0] // _SLOTS).tolist()))

    def similarities(self, query: NDArray[np.float32], keys: Sequence[int]) -> dict[int, float]:
        """For each key that has vectors, its best cosine with the query."""
        ids = self._ids(keys)
        if not len(ids):
            return {}
        starts = np.flatnonzero(ids % _SLOTS == 0)
        best = np.maximum.reduceat(self._index.reconstruct_batch(ids) @ query, starts)
        return dict(zip((ids[starts] // _SLOTS).tolist(), best.tolist(), strict=True))

    def _ids(self, keys: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
        known = np.asarray(keys, np.int64)
        known = known[known < len(self._rows_by_key)]
        ids = known[:, None] * _SLOTS + np.arange(_SLOTS)
        return np.ascontiguousarray(ids[np.arange(_SLOTS) < self._rows_by_key[known][:, None]])


def _lists_for(size: int) -> int:
    return max(1, round(2 * math.sqrt(size)))


def _probes_for(lists: int) -> int:
    return round(8 * math.sqrt(lists))
