"""What is learned from threads without labels: how common each term is, and the mean of their vectors."""

import gzip
import html
import json
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from fixbase.kb.index.vectors import CENTRE_FILE
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.weights import BACKGROUND_FILE, term_hash
from fixbase.kb.store.vectors import StoredVectors
from fixbase.kb.text.terms import terms

_THREADS_PER_FILE = 4000  # so that no one community sets the tone
_MIN_THREADS = 5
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


def learn_centre(kb: KnowledgeBase) -> None:
    stored = StoredVectors(kb._database)
    model = stored.model(kb._database.position().model_key)
    assert model, "the knowledge base is embedded"
    rows = [change.rows(model.dimension) for change in stored.changes(model.key, 0, 100_000)]
    np.savez(CENTRE_FILE, centre=np.concatenate(rows).mean(axis=0, dtype=np.float32))
