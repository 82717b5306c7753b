"""Gathers the records worth comparing with a question, from words and from vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.index.vectors import VectorIndex
from fixbase.kb.index.word_view import WeightedTerm, WordView
from fixbase.kb.search.profile import Profile
from fixbase.kb.search.questions import Question
from fixbase.kb.search.terms import PAIR_JOINER, pairs
from fixbase.kb.search.weights import TermWeights

_MESSAGE_TERMS = 24
_CONTEXT_TERMS = 16
_PAIRS = 20
_CONTEXT_WEIGHT = 0.5
_OVERFETCH = 10


@dataclass
class Candidate:
    key: int
    profile: Profile
    scores: dict[str, float] = field(default_factory=dict)  # by search, as a share of that search's best


class Gatherer:
    def __init__(self, question: Question, words: WordView, weights: TermWeights) -> None:
        self._words, self._weights = words, weights
        self._searches = self._word_searches(question)
        self._best: dict[str, float] = {}
        self.candidates: dict[int, Candidate] = {}

    def by_words(self, depth: int, more_keys: Sequence[int]) -> None:
        found = {name: self._words.best(terms, depth) for name, terms in self._searches.items()}
        self._best = {name: max(scores.values(), default=0.0) for name, scores in found.items()}
        keys = [key for scores in found.values() for key in scores]
        self._add([*keys, *(self._words.allowed(more_keys) if more_keys else [])], found)

    def by_vector(self, vectors: VectorIndex, query: NDArray[np.float32], depth: int) -> dict[int, float]:
        """Returns the cosine of each candidate that has a vector."""
        nearest = vectors.nearest(query, depth * (_OVERFETCH if self._words.is_filtered else 2))
        allowed = set(self._words.allowed(nearest))
        if self._words.is_filtered and len(allowed) < min(len(nearest), depth // 2):
            among = self._words.allowed()
            nearest, allowed = vectors.nearest(query, 2 * depth, among), set(among)
        self._add([key for key in nearest if key in allowed][:depth], {})
        return vectors.similarities(query, list(self.candidates))

    def _add(self, keys: list[int], scored: dict[str, dict[int, float]]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self.candidates]
        self.candidates.update((key, Candidate(key, self._words.profile(key))) for key in new)
        for name, terms in self._searches.items():
            scores = scored.get(name, {})
            if self._best[name] and (unscored := [key for key in new if key not in scores]):
                scores = scores | self._words.best(terms, len(unscored), among=unscored)
            for key, score in scores.items():
                self.candidates[key].scores[name] = score / self._best[name]

    def _word_searches(self, question: Question) -> dict[str, list[WeightedTerm]]:
        """Common terms cost the most and tell the least, so only the rarest are looked up."""
        weights = self._weights
        readings = [reading.terms.split() for reading in question.readings]
        message = self._rarest([term for words in readings for term in words], _MESSAGE_TERMS * len(readings))
        context = self._rarest(question.context_terms, _CONTEXT_TERMS)
        all_pairs = dict.fromkeys(pair for words in readings for pair in pairs(words))
        rare_pairs = sorted(all_pairs, key=lambda pair: -sum(map(weights.__getitem__, pair.rsplit(PAIR_JOINER, 1))))[
            :_PAIRS
        ]
        body: list[WeightedTerm] = [("body", term, 1) for term in message]
        return {
            "error": [("error", term, 1) for term in (*message, *rare_pairs)],
            "body": body + [("body", term, _CONTEXT_WEIGHT) for term in context],
        }

    def _rarest(self, terms: list[str], count: int) -> list[str]:
        known = [
            term for term in dict.fromkeys(terms) if self._weights[term] < 1 or self._words.frequency("body", term)
        ]
        return sorted(known, key=self._weights.__getitem__, reverse=True)[:count]
