"""Runs labelled queries against knowledge bases of several sizes and keeps the evidence, for fitting and scoring."""

import gzip
import json
import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.starter import load_starter
from fixbase.ingest.threads import Thread
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.engine import worth_searching
from fixbase.kb.search.query import Question, questions_in
from fixbase.kb.search.scoring import Evidence

_DESCRIBED = Path(__file__).with_name("described.tsv")
_TINY = 4
_LONGER_LIST = 28


@dataclass(frozen=True)
class Query:
    id: str
    bucket: str
    group: str  # queries of one group stay in one fold
    text: str
    relevant: frozenset[str]


@dataclass
class Example:
    query: Query
    setting: str  # which knowledge base
    right_keys: set[int]  # empty if it holds no answer
    with_vectors: list[Evidence]
    words_only: list[Evidence]
    longer_lists: Sequence[
        list[Evidence]
    ] = ()  # for fitting the order, which also learns from what a search passes over

    def without_its_answer(self) -> "Example":
        def without(found: list[Evidence]) -> list[Evidence]:
            return [
                replace(each, comparisons=[c for c in each.comparisons if c.candidate.key not in self.right_keys])
                for each in found
            ]

        return Example(
            self.query, f"{self.setting}-answer", set(), without(self.with_vectors), without(self.words_only)
        )


def read_queries(path: Path) -> list[Query]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [
        Query(
            row["id"],
            row.get("bucket") or f"starter/{'terminal' if row.get('lang', 'en') == 'en' else 'localized'}",
            row.get("group") or row["relevant"][0],
            row["text"],
            frozenset(row["relevant"]),
        )
        for row in rows
    ]


def described_queries() -> list[Query]:
    """Symptoms in a person's words, model-written and model-labelled with the starter entries that answer them."""
    described = []
    for line in _DESCRIBED.read_text(encoding="utf-8").splitlines():
        entries, text = line.split("\t")
        relevant = frozenset(f"starter:{entry}" for entry in entries.split() if entry != "-")
        described.append(Query(text, "starter/described", min(relevant, default=text), text, relevant))
    return described


def bench_examples(kb: KnowledgeBase, queries: list[Query]) -> Iterator[Example]:
    """On the whole corpus, and on knowledge bases of four of its threads."""
    yield from _examples(kb, queries, "bench")
    yield from _tiny_examples(kb, [query for query in queries if query.bucket.startswith("tools/")])


def starter_examples(kb: KnowledgeBase, second_runs: list[Query]) -> Iterator[Example]:
    load_starter(kb)
    kb.embed()
    described = described_queries()
    yield from _examples(kb, [*second_runs, *_longest_lines(second_runs), *described], "starter")
    yield from _tiny_examples(kb, described)


def _longest_lines(queries: list[Query]) -> Iterator[Query]:
    """People often paste one line of a longer message."""
    for query in queries:
        questions = questions_in(query.text)
        if query.bucket == "starter/terminal" and questions and questions[0].is_error:
            line = max(questions[0].text.split("\n")[:2], key=len)
            yield replace(query, bucket="starter/line", text=line)


def _tiny_examples(kb: KnowledgeBase, queries: list[Query]) -> Iterator[Example]:
    answers = sorted({answer for query in queries for answer in query.relevant})
    threads = {line["id"]: line["threads"] for line in kb.records.export() if line["id"] in answers}
    chance = random.Random(0)
    answers = chance.sample(sorted(threads), len(threads))
    with tempfile.TemporaryDirectory() as folder, KnowledgeBase.open(folder) as tiny:
        for start in range(0, len(answers), _TINY):
            chosen = answers[start : start + _TINY]
            ingest_threads(tiny, [Thread(**thread) for answer in chosen for thread in threads[answer]])
            tiny.embed()
            tiny._indexer.words.rebuild()  # removed records would still count in its statistics
            own = [query for query in queries if query.relevant & set(chosen)]
            others = [query for query in queries if query not in own]
            yield from _examples(tiny, own + chance.sample(others, len(own)), "tiny")
            for answer in chosen:
                tiny.remove(answer)


def _examples(kb: KnowledgeBase, queries: Iterable[Query], setting: str) -> Iterator[Example]:
    vectors = kb._indexer.vectors_for_search(kb._indexer.words_for_search())
    words = kb._indexer.words.view(Filters())

    def evidence(questions: list[Question], limit: int) -> tuple[list[Evidence], list[Evidence]]:
        inquiries = kb._engine.inquire(questions, words, limit=limit)
        words_only = [inquiry.evidence() for inquiry in inquiries]
        with_vectors = [inquiries[0].evidence(vectors), *words_only[1:]]
        for comparison in (each for found in [*words_only, with_vectors[0]] for each in found.comparisons):
            comparison.candidate.profile = comparison.candidate.profile._replace(problem="", fix="", messages=[])
        return with_vectors, words_only

    for query in queries:
        questions = worth_searching(questions_in(query.text))
        right_keys = set(kb.records.keys_of(sorted(query.relevant)))
        longer_lists = evidence(questions, _LONGER_LIST) if right_keys and setting != "tiny" else ()
        yield Example(query, setting, right_keys, *evidence(questions, 1), longer_lists)
