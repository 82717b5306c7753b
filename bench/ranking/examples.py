"""Runs labelled pastes against knowledge bases and keeps the evidence, for fitting and scoring."""

import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from unittest.mock import patch

from bench.ranking.labels import PACK_PREFIX, Labelled
from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.filters import Filters
from fixbase.kb.index.word_view import WordView
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.engine import worth_searching
from fixbase.kb.search.query import Query, queries_in
from fixbase.kb.search.scoring import Evidence

_TINY = 4
_RESULTS = 5
_LONGER_LIST = 28
_ORDERED_BUCKETS = ("tools/", "rust/", "stackoverflow/", "titanium/", "described")


@dataclass
class Example:
    paste: Labelled
    setting: str  # which knowledge base
    grades: dict[int, int]  # by record key
    queries: list[Query]
    words_only: list[Evidence]
    with_vectors: list[Evidence]
    longer_lists: Sequence[list[Evidence]] = ()  # the order also learns from what a search passes over

    def without_its_answer(self) -> "Example":
        """It then meets that record's siblings, which makes the hardest case."""

        def without(found: list[Evidence]) -> list[Evidence]:
            return [
                replace(each, comparisons=[c for c in each.comparisons if c.candidate.key not in self.grades])
                for each in found
            ]

        return Example(
            self.paste, f"{self.setting}-answer", {}, self.queries, without(self.words_only), without(self.with_vectors)
        )


def examples(kb: KnowledgeBase, pastes: Iterable[Labelled], setting: str) -> Iterator[Example]:
    vectors = kb._indexer.vectors_for_search(kb._indexer.words_for_search())
    words = kb._indexer.words.view(Filters())

    def evidence(queries: list[Query], limit: int, *, embed: bool) -> tuple[list[Evidence], list[Evidence]]:
        searches = kb._engine.start(queries, words, limit=limit)
        words_only = [search.evidence() for search in searches]
        with_vectors = [searches[0].evidence(vectors), *words_only[1:]] if embed else words_only
        for comparison in (each for found in [*words_only, with_vectors[0]] for each in found.comparisons):
            comparison.candidate.record = comparison.record._replace(problem="", fix="", messages=[], phrases=[])
        return words_only, with_vectors

    for paste in pastes:
        if not (queries := worth_searching(queries_in(paste.text))):
            continue
        grades = {key: grade for name, grade in paste.grades.items() for key in kb.records.keys_of([name])}
        is_ordered = grades and setting != "tiny" and paste.bucket.startswith(_ORDERED_BUCKETS)
        longer_lists = evidence(queries, _LONGER_LIST, embed=True) if is_ordered else ()
        embed = paste.bucket not in ("staged/terminal", "staged/wrapped")
        yield Example(paste, setting, grades, queries, *evidence(queries, _RESULTS, embed=embed), longer_lists)


def tiny_examples(kb: KnowledgeBase, pastes: list[Labelled]) -> Iterator[Example]:
    """On knowledge bases of four records, where no rival gives a clue."""
    wanted = {answer for paste in pastes for answer in paste.grades}
    threads = {line["id"]: line["threads"] for line in kb.records.export() if line["id"] in wanted}
    chance = random.Random(0)
    answers = chance.sample(sorted(threads), len(threads))
    with tempfile.TemporaryDirectory() as folder, KnowledgeBase.open(folder) as tiny:
        for start in range(0, len(answers), _TINY):
            chosen = answers[start : start + _TINY]
            ingest_threads(tiny, [Thread(**thread) for answer in chosen for thread in threads[answer]])
            tiny.embed()
            tiny._indexer.words.rebuild()  # removed records would still count in its statistics
            own = [paste for paste in pastes if not paste.grades.keys().isdisjoint(chosen)]
            others = [paste for paste in pastes if paste not in own]
            yield from examples(tiny, own + chance.sample(others, len(own)), "tiny")
            for answer in chosen:
                tiny.remove(answer)


@contextmanager
def as_plain_notes() -> Iterator[None]:
    """The pack's entries without their deciding phrases stand in for a team's notes, which seldom have any."""
    stored = WordView.record
    with patch.object(WordView, "record", lambda view, key: stored(view, key)._replace(phrases=[], general=False)):
        yield


def with_pack_grades(pastes: Iterable[Labelled]) -> list[Labelled]:
    return [paste for paste in pastes if any(name.startswith(PACK_PREFIX) for name in paste.grades)]
