"""What is learned from threads without labels: how common terms and messages are, and the mean vector."""

import gzip
import html
import json
import re
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from bench.ranking.labels import read_lines
from bench.ranking.pastes import blocks_of
from fixbase.kb.index.messages import Message
from fixbase.kb.index.vectors import CENTRE_FILE
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.templates import TEMPLATES_FILE, segment_keys
from fixbase.kb.search.weights import BACKGROUND_FILE, term_hash
from fixbase.kb.store.vectors import StoredVectors
from fixbase.kb.text.terms import terms

_THREADS_PER_FILE = 4000  # so that no one community sets the tone
_MIN_THREADS = 5
_MIN_THREADS_OF_A_MESSAGE = 3
_LINES_PER_THREAD = 8
_FAILING = re.compile(
    r"^(?!\s*(?:at |except|raise|catch|throw|File ))(?=.*(?:[Ee]rror|ERROR|Exception|[Ff]atal|[Ff]ailed))", re.M
)
_TAG = re.compile(r"<[^<>]{1,500}>")


def learn_background(corpus_files: list[Path]) -> None:
    """Only hashes of the terms are kept."""
    counts: Counter[str] = Counter()
    threads = 0
    for path in corpus_files:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for thread in map(json.loads, islice(lines, _THREADS_PER_FILE)):
                body = thread["body"] or ""
                text = html.unescape(_TAG.sub(" ", body)) if thread["format"] == "html" else body
                counts.update(set(terms(f"{thread['title']}\n{text[:6000]}")))
                threads += 1
    kept = sorted((term_hash(term), count) for term, count in counts.items() if count >= _MIN_THREADS)
    hashes, numbers = np.array(kept, dtype=np.uint32).T
    np.savez_compressed(BACKGROUND_FILE, hashes=hashes, counts=numbers, threads=threads)
    print(f"{len(kept):,} terms of {threads:,} threads in {BACKGROUND_FILE.name}")


def learn_templates(corpus_files: list[Path]) -> None:
    """Counts the threads that hold each segment of an error line. Only hashes are kept."""
    counts: Counter[int] = Counter()
    for thread in (thread for path in corpus_files for thread in read_lines(path)):
        lines = [line for block in blocks_of(thread) for line in block.split("\n") if len(line) < 400 and ": " in line]
        keys: set[int] = set()
        for line in islice(filter(_FAILING.match, dict.fromkeys(lines)), _LINES_PER_THREAD):
            message = Message.readings(line)[0]
            words, names = message.terms.split(), set(message.names.split())
            for start, end in pairwise([0, *message.segment_ends]):
                keys.update(segment_keys(words[start:end], names))
        counts.update(keys)
    kept = sorted(pair for pair in counts.items() if pair[1] >= _MIN_THREADS_OF_A_MESSAGE)
    hashes, numbers = np.array(kept, dtype=np.uint32).T
    np.savez_compressed(TEMPLATES_FILE, hashes=hashes, counts=numbers)
    print(f"{len(kept):,} segments in {TEMPLATES_FILE.name}")


def learn_centre(kb: KnowledgeBase) -> None:
    stored = StoredVectors(kb._database)
    model = stored.model(kb._database.position().model_key)
    assert model, "the knowledge base is embedded"
    rows = [change.rows(model.dimension) for change in stored.changes(model.key, 0, 100_000)]
    np.savez(CENTRE_FILE, centre=np.concatenate(rows).mean(axis=0, dtype=np.float32))
