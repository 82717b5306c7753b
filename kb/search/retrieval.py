"""Gathers the records worth comparing with a query, from words and from vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.index.word_view import WeightedTerm, WordView
from fixbase.kb.search.query import Query
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.text.phrases import parse_phrase
from fixbase.kb.text.terms import PAIR_JOINER, pairs, terms

_MESSAGE_TERMS = 24
_CONTEXT_TERMS = 16
_PAIRS = 20
_CONTEXT_WEIGHT = 0.5
_OVERFETCH = 10
_SCORED = 64  # records that each word search scores; the rest count as half of the last
_PROMISE = {"body": 0.6, "error": 0.4}
_PROMISING_WITHIN = 0.25
_PHRASES_CHECKED = 60
_MANY_REPLIES = 5
_LEADERS = 2  # of each search, compared whatever the other says


class VectorSearch(Protocol):
    is_calibrated: bool  # the confidence was fitted on this model's cosines

    def embed(self, text: str) -> NDArray[np.float32]: ...

    def nearest(self, vector: NDArray[np.float32], limit: int, among: Sequence[int] | None = None) -> list[int]: ...

    def similarities(self, vector: NDArray[np.float32], keys: Sequence[int]) -> dict[int, float]: ...


@dataclass
class Candidate:
    key: int
    record: IndexedRecord
    scores: dict[str, float]  # by search, as a share of that search's best


class _Shares(dict[int, float]):
    """One search's scores as shares of its best, best first."""

    def __init__(self, scores: dict[int, float]) -> None:
        best = max(scores.values())
        super().__init__({key: score / best for key, score in scores.items()})
        self._unscored = min(self.values()) / 2 if len(scores) == _SCORED else 0.0

    def __missing__(self, key: int) -> float:
        return self._unscored


class Retriever:
    def __init__(self, query: Query, words: WordView, weights: TermWeights) -> None:
        self._query, self._words, self._weights = query, words, weights
        found = {name: words.best(wanted, _SCORED) for name, wanted in self._word_searches(query).items()}
        self._searches = {name: _Shares(scores) for name, scores in found.items() if scores}
        self.candidates: dict[int, Candidate] = {}

    def by_words(self, fewest: int, most: int, more_keys: Sequence[int]) -> None:
        """Comparing is the costly step, so past the `fewest` it is spent only on close rivals of the best."""
        promise = dict.fromkeys((key for shares in self._searches.values() for key in islice(shares, most)), 0.0)
        for name, shares in self._searches.items():
            for key in promise:
                promise[key] += _PROMISE[name] * shares[key]
        ranked = sorted(promise, key=promise.__getitem__, reverse=True)
        rivals = [key for key in ranked[fewest:most] if promise[key] >= promise[ranked[0]] - _PROMISING_WITHIN]
        leaders = [key for shares in self._searches.values() for key in islice(shares, _LEADERS)]
        self._add([*ranked[:fewest], *rivals, *leaders, *self._words.allowed(more_keys)])

    def by_phrases(self) -> None:
        """Adds the records with a deciding phrase in or near the message, however little else they share with it."""
        query = self._query
        words = terms(query.flat_nearby)
        for key in self._words.with_phrase_keys({*words, *pairs(words)}, _PHRASES_CHECKED):
            if key not in self.candidates and any(
                parse_phrase(phrase).end_in(query.flat_nearby, query.flat_context)
                for phrase in self._words.record(key).phrases
            ):
                self._add([key])

    def by_vector(self, vectors: VectorSearch, vector: NDArray[np.float32], depth: int) -> dict[int, float]:
        """Returns the cosine of each candidate that has a vector."""
        nearest = vectors.nearest(
            vector, depth * (_OVERFETCH if self._words.is_filtered else 4 if self._query.is_common else 2)
        )
        allowed = set(self._words.allowed(nearest))
        if self._words.is_filtered and len(allowed) < min(len(nearest), depth // 2):
            among = self._words.allowed()
            nearest, allowed = vectors.nearest(vector, 2 * depth, among), set(among)
        nearest = [key for key in nearest if key in allowed]
        self._add(nearest[:depth])
        if self._query.is_common:  # its canonical thread often quotes no error, and is known by its many answers
            self._add([key for key in nearest[depth : 4 * depth] if self._words.record(key).replies >= _MANY_REPLIES])
        return vectors.similarities(vector, list(self.candidates))

    def _add(self, keys: list[int]) -> None:
        for key in keys:
            if key not in self.candidates:
                scores = {name: shares[key] for name, shares in self._searches.items()}
                self.candidates[key] = Candidate(key, self._words.record(key), scores)

    def _word_searches(self, query: Query) -> dict[str, list[WeightedTerm]]:
        """Common terms cost the most and tell the least, so only the rarest are looked up."""
        weights = self._weights
        readings = [reading.terms.split() for reading in query.readings]
        message = self._rarest([term for words in readings for term in words], _MESSAGE_TERMS * len(readings))
        context = self._rarest(query.context_terms, _CONTEXT_TERMS)
        all_pairs = dict.fromkeys(pair for words in readings for pair in pairs(words))
        rare_pairs = sorted(all_pairs, key=lambda pair: -sum(map(weights.__getitem__, pair.rsplit(PAIR_JOINER, 1))))[
            :_PAIRS
        ]
        body: list[WeightedTerm] = [("body", term, 1) for term in message]
        return {
            "error": [("error", term, 1) for term in (*message, *rare_pairs)],
            "body": body + [("body", term, _CONTEXT_WEIGHT) for term in context],
        }

    def _rarest(self, words: list[str], count: int) -> list[str]:
        known = [
            term for term in dict.fromkeys(words) if self._weights[term] < 1 or self._words.frequency("body", term)
        ]
        return sorted(known, key=self._weights.__getitem__, reverse=True)[:count]
