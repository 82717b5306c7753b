"""Measures the indexes alone: on a knowledge base's real vectors, or at any size on generated records and vectors."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tantivy import Index

from bench.ranking import labels
from bench.running import megabytes
from fixbase.kb.embedding.texts import query_text
from fixbase.kb.filters import Filters
from fixbase.kb.index.neighbours import Neighbours
from fixbase.kb.index.vectors import centred
from fixbase.kb.index.word_documents import SCHEMA, document_for
from fixbase.kb.index.word_view import WordView
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record
from fixbase.kb.search.engine import Engine
from fixbase.kb.search.query import Query, queries_in
from fixbase.kb.store.vectors import StoredVectors

Vectors = NDArray[np.float32]

_BLOCK = 20_000
_VOCABULARY = 200_000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.indexes", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="an embedded knowledge base")
    parser.add_argument("--queries", type=Path, required=True)
    parser.add_argument("--generate", type=int, metavar="N", help="use N generated records and vectors")
    arguments = parser.parse_args()
    with KnowledgeBase.open(arguments.kb) as kb:
        model = kb._indexer.embedder.model()
        assert model, "the model loads"
        stored = StoredVectors(kb._database).changes(model.key, 0, 10**9)
        real = centred(np.concatenate([change.rows(model.export.dimension)[:1] for change in stored]), model)
        pastes = [query.text for query in labels.queries(arguments.queries)[::2]]
        texts = [query_text(query.text) for paste in pastes for query in queries_in(paste)[:1]]
        queries = centred(np.stack([model.embed_query(text) for text in texts]), model)
        if arguments.generate:
            measure_vectors(_generated_vectors(real, arguments.generate), arguments.generate, queries)
            measure_words(kb._engine, arguments.generate)
        else:
            shuffled = np.random.default_rng(0).permutation(real)
            measure_vectors(iter([shuffled]), len(real), queries)


def measure_vectors(blocks: Iterator[Vectors], size: int, queries: Vectors) -> None:
    vectors = np.concatenate([block.astype(np.float16) for block in blocks])
    before, start = megabytes(os.getpid()), time.perf_counter()
    index = Neighbours.partitioned(size, vectors[: Neighbours.sample_size(size)])
    for first in range(0, size, _BLOCK):
        index.replace(dict(enumerate(vectors[first : first + _BLOCK, None], first)))
    print(f"vectors: {size:,} built in {time.perf_counter() - start:.0f} s, {megabytes(os.getpid()) - before:.0f} MB")
    cosines = np.hstack(
        [queries @ vectors[first : first + _BLOCK].astype(np.float32).T for first in range(0, size, _BLOCK)]
    )
    for name, stride in (("all", 1), ("one in 10", 10), ("one in 1,000", 1000)):
        among = None if stride == 1 else np.arange(0, size, stride).tolist()
        exact = [set(np.argpartition(-row[::stride], 10)[:10] * stride) for row in cosines]
        found, timing = _timings(lambda query, among=among: index.nearest(query, 10, among), queries)  # type: ignore[misc]
        recall = np.mean([len(wanted.intersection(keys)) / 10 for wanted, keys in zip(exact, found, strict=True)])
        print(f"vectors, filter passes {name}: recall@10 {recall:.3f}, {timing}", flush=True)
    _, timing = _timings(lambda key: index.replace({key: vectors[:0]}), range(100))
    assert not any(key in index.nearest(vectors[key].astype(np.float32), 10) for key in range(100))
    print(f"vectors, one removal: {timing}", flush=True)


def measure_words(engine: Engine, size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        index, start = Index(SCHEMA, folder), time.perf_counter()
        writer, asked = index.writer(128_000_000, 1), []
        for key, record in enumerate(_generated_records(size)):
            writer.add_document(document_for(key, key, record))
            if key % (size // 200) == 0:
                asked.append(Query(record.errors[0], "", 1, 1.0))
        writer.commit()
        writer.wait_merging_threads()
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6
        print(f"words: {size:,} built in {time.perf_counter() - start:.0f} s, {on_disk:.0f} MB on disk")
        index.reload()
        _, timing = _timings(
            lambda each: engine.start([each], WordView(index.searcher(), Filters()))[0].evidence(), asked
        )
        print(f"words, gathering and comparing candidates: {timing}")


def _generated_vectors(real: Vectors, size: int) -> Iterator[Vectors]:
    """Each is a real vector, half of another and some noise, so that they cluster somewhat as real ones do."""
    chance = np.random.default_rng(0)
    for first in range(0, size, _BLOCK):
        one, other = real[chance.integers(len(real), size=(2, min(_BLOCK, size - first)))]
        mixed = one + other / 2 + chance.standard_normal(one.shape, np.float32) * 0.02
        yield mixed / np.linalg.norm(mixed, axis=1, keepdims=True)


def _generated_records(size: int) -> Iterator[Record]:
    """Short records of made-up words whose frequencies fall off as those of real words do."""
    chance = np.random.default_rng(0)
    vocabulary = np.array(["w" + "".join(chr(97 + int(digit)) for digit in str(rank)) for rank in range(_VOCABULARY)])
    for first in range(0, size, _BLOCK):
        ranks = (_VOCABULARY ** chance.random((min(_BLOCK, size - first), 60))).astype(int) - 1
        for number, words in enumerate(vocabulary[ranks].tolist(), first):
            title, error = " ".join(words[:8]), "error: " + " ".join(words[8:20])
            yield Record(id=f"generated:{number}", title=title, problem=" ".join(words[8:]), errors=[error])


def _timings(work: Callable[[Any], Any], inputs: Any) -> tuple[list[Any], str]:
    results, milliseconds = [], []
    for each in inputs:
        start = time.perf_counter()
        results.append(work(each))
        milliseconds.append(1e3 * (time.perf_counter() - start))
    return results, f"p50 {np.median(milliseconds):.1f} ms, p95 {np.percentile(milliseconds, 95):.1f} ms"


if __name__ == "__main__":
    main()
