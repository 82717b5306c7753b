"""Runs a search: queries, candidates, comparisons, scores, verdicts, reply."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from fixbase.kb.activity.feedback import Feedback
from fixbase.kb.embedding.texts import query_text
from fixbase.kb.failures import Baseline, fingerprint
from fixbase.kb.filters import Filters
from fixbase.kb.index.word_view import WordView
from fixbase.kb.index.words import WordIndex, tantivy_errors
from fixbase.kb.results import FoundError, Result, SearchReply
from fixbase.kb.search.causes import distinct_causes
from fixbase.kb.search.explanation import Explainer
from fixbase.kb.search.features import Comparer, Comparison
from fixbase.kb.search.query import Query, as_prose, queries_in
from fixbase.kb.search.retrieval import Retriever, VectorSearch
from fixbase.kb.search.scoring import Evidence, learned_ranker, score
from fixbase.kb.search.verdict import Ruling, decide, needs_vectors, overall, shortlist
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import Records

_SEARCHED_SHARE = 0.05  # a failure less likely than this, beside the likeliest, is reported but not searched
_COMPARED, _LATER_COMPARED = (5, 16), (2, 4)  # fewest and most, for the likeliest failure and for the others
_NEAREST_TO_ERROR, _NEAREST_TO_PROSE = 12, 16
_REWEIGH_AFTER_GROWTH = 0.05


class Request(NamedTuple):
    paste: str
    limit: int
    filters: Filters
    line: int | None = None
    baseline: Baseline | None = None
    is_prose: bool = False  # a description, even where it reads like an error


LazyVectors = Callable[[], VectorSearch | None]  # called only if the words leave doubt, as it may load the model


class QuerySearch:
    """The search for one query: by words at first, and by vector too if that is asked for."""

    def __init__(self, query: Query, retriever: Retriever, comparer: Comparer) -> None:
        self._query, self._retriever, self._comparer = query, retriever, comparer
        self._comparisons: list[Comparison] = []

    def evidence(self, vectors: VectorSearch | None = None, limit: int = 1) -> Evidence:
        query, cosines = self._query, {}
        if vectors:
            depth = max(limit, _NEAREST_TO_ERROR if query.is_error else _NEAREST_TO_PROSE)
            cosines = self._retriever.by_vector(vectors, vectors.embed(query_text(query.text)), depth)
        new = list(self._retriever.candidates.values())[len(self._comparisons) :]
        self._comparisons = [*self._comparisons, *map(self._comparer.compare, new)]
        calibrated = vectors is not None and vectors.is_calibrated
        return Evidence(query.is_error, query.likelihood, self._comparisons, cosines, calibrated)


class Engine:
    def __init__(self, database: Database) -> None:
        self._records, self._feedback = Records(database), Feedback(database)
        self._weights: TermWeights | None = None

    def search(self, request: Request, index: WordIndex, vectors: LazyVectors) -> SearchReply:
        queries = (
            as_prose(request.paste) if request.is_prose else queries_in(request.paste, request.line, request.baseline)
        )
        with tantivy_errors():
            words = index.view(request.filters)
            rulings = self._rulings(worth_searching(queries), request.limit, words, vectors) if words.size else []
            reply = self._reply(queries, shortlist(rulings, request.limit), self._weights_for(words))
        reply.nothing_failed = not queries and bool(request.paste.strip())
        if not words.size:
            reply.notice = "This knowledge base is empty. Fill it with `fixbase ingest`, or check --kb."
        return reply

    def start(
        self, queries: Sequence[Query], words: WordView, voted_on: Collection[tuple[int, int]] = (), limit: int = 1
    ) -> list[QuerySearch]:
        """Gathers each query's candidates by words."""
        weights, searches = self._weights_for(words), []
        for number, query in enumerate(queries):
            retriever = Retriever(query, words, weights)
            fewest, most = _LATER_COMPARED if number else (max(count, limit) for count in _COMPARED)
            retriever.by_words(fewest, most, [key for asked, key in voted_on if asked == number])
            retriever.by_phrases()
            searches.append(QuerySearch(query, retriever, Comparer(query, weights)))
        return searches

    def _rulings(self, queries: Sequence[Query], limit: int, words: WordView, load: LazyVectors) -> list[Ruling]:
        if not queries:
            return []
        support = self._feedback.support([query.text for query in queries], [query.printed for query in queries])
        searches = self.start(queries, words, support, limit)
        found = [search.evidence() for search in searches]

        def ruled(first: Evidence) -> list[Ruling]:
            return decide(score([first, *found[1:]], learned_ranker()), queries, support)

        by_words = ruled(found[0]) if queries[0].is_error else []  # prose needs vectors whatever the words find
        if needs_vectors(by_words, queries[0]) and (vectors := load()):
            return ruled(searches[0].evidence(vectors, limit))
        return by_words or ruled(found[0])

    def _reply(self, queries: Sequence[Query], rulings: Sequence[Ruling], weights: TermWeights) -> SearchReply:
        records = self._records.by_keys([ruling.key for ruling in rulings])
        # The store has the last word: the index may not have heard of a deletion yet.
        rulings = [ruling for ruling in rulings if ruling.key in records]
        explainers = {number: Explainer(queries[number], weights) for number in {each.row.query for each in rulings}}
        results = []
        for ruling in rulings:
            record, query = records[ruling.key], queries[ruling.row.query]
            fields: dict[str, Any] = vars(record) | {"general": ruling.general}
            results.append(
                Result.model_construct(
                    **fields,
                    confidence=round(ruling.confidence, 3),
                    verdict=ruling.verdict,
                    matched_error=query.text if query.is_error else None,
                    why=explainers[ruling.row.query].explain(record, ruling.row.comparison.error_position),
                )
            )
        errors = [
            FoundError(text=query.text, line=query.line, fingerprint=fingerprint(query.text))
            for query in queries
            if query.line is not None
        ]
        reply = SearchReply(verdict=overall(rulings), errors=errors, results=results)
        if reply.verdict == "related" or (reply.verdict == "match" and results[0].general):
            shown_apart = int(reply.verdict == "match")
            pairs = zip(results[shown_apart:], rulings[shown_apart:], strict=True)
            others = [result for result, ruling in pairs if ruling.same_message and ruling.row.query == 0]
            reply.causes = distinct_causes(others, weights)
        return reply

    def _weights_for(self, words: WordView) -> TermWeights:
        weights, frequency = self._weights, partial(words.frequency, "body")
        if weights is None or abs(words.size - weights.records) > _REWEIGH_AFTER_GROWTH * weights.records:
            weights = self._weights = TermWeights(words.size, frequency)
        weights.frequency = frequency
        return weights


def worth_searching(queries: Sequence[Query]) -> list[Query]:
    return [each for each in queries if each.likelihood >= _SEARCHED_SHARE * queries[0].likelihood]
