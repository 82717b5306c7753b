"""Runs a search: questions, candidates, comparisons, scores, reply."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from fixbase.kb.activity.feedback import Feedback
from fixbase.kb.embedding.texts import query_text
from fixbase.kb.failures import Baseline, fingerprint
from fixbase.kb.filters import Filters
from fixbase.kb.index.word_view import WordView
from fixbase.kb.index.words import WordIndex, tantivy_errors
from fixbase.kb.results import MATCH_CONFIDENCE, FoundError, Result, SearchReply, Verdict
from fixbase.kb.search.explanation import Explainer
from fixbase.kb.search.features import Comparer, Comparison
from fixbase.kb.search.query import Question, questions_in
from fixbase.kb.search.retrieval import Retriever, VectorSearch
from fixbase.kb.search.scoring import Evidence, Scored, is_decisive, learned_ranker, rank
from fixbase.kb.search.weights import TermWeights
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import Records

_SEARCHED_SHARE = 0.05  # a failure less likely than this, beside the likeliest, is reported but not searched
_COMPARED, _LATER_COMPARED = (5, 16), (2, 4)  # fewest and most, for the likeliest failure and for the others
_NEAREST_TO_ERROR, _NEAREST_TO_PROSE = 12, 32
_REWEIGH_AFTER_GROWTH = 0.05


class Request(NamedTuple):
    paste: str
    limit: int
    filters: Filters
    line: int | None = None
    baseline: Baseline | None = None


LazyVectors = Callable[[], VectorSearch | None]  # called only if the words leave doubt, as it may load the model


class QuerySearch:
    """The search for one question: by words at first, and by vector too if that is asked for."""

    def __init__(self, question: Question, retriever: Retriever, comparer: Comparer) -> None:
        self._question, self._retriever, self._comparer = question, retriever, comparer
        self._comparisons: list[Comparison] = []

    def evidence(self, vectors: VectorSearch | None = None) -> Evidence:
        question, cosines = self._question, None
        if vectors:
            query = vectors.embed(query_text(question.text))
            cosines = self._retriever.by_vector(
                vectors, query, _NEAREST_TO_ERROR if question.is_error else _NEAREST_TO_PROSE
            )
        new = list(self._retriever.candidates.values())[len(self._comparisons) :]
        self._comparisons = [*self._comparisons, *map(self._comparer.compare, new)]
        calibrated = vectors is not None and vectors.is_calibrated
        return Evidence(question.is_error, question.likelihood, self._comparisons, cosines or {}, calibrated)


class Engine:
    def __init__(self, database: Database) -> None:
        self._records, self._feedback = Records(database), Feedback(database)
        self._weights: TermWeights | None = None

    def search(self, request: Request, index: WordIndex, vectors: LazyVectors) -> SearchReply:
        questions = questions_in(request.paste, request.line)
        with tantivy_errors():
            words = index.view(request.filters)
            reply = self._answer(questions, request.limit, words, vectors)
        if not words.size:
            reply.notice = "This knowledge base is empty. Fill it with `fixbase ingest`, or check --kb."
        return reply

    def _answer(self, questions: Sequence[Question], limit: int, words: WordView, load: LazyVectors) -> SearchReply:
        searched = worth_searching(questions) if words.size else []
        support = self._feedback.support([question.text for question in searched])
        inquiries = self.inquire(searched, words, support, limit)
        found = [inquiry.evidence() for inquiry in inquiries]
        scored = rank(found, learned_ranker(), support) if found else []
        if found and not is_decisive(found, scored) and (vectors := load()):
            scored = rank([inquiries[0].evidence(vectors), *found[1:]], learned_ranker(), support)
        scored = _each_failure_answered(scored, limit)
        records = self._records.by_keys([row.comparison.candidate.key for row in scored])
        weights = self._weights_for(words)
        explainers = {number: Explainer(questions[number], weights) for number in {row.question for row in scored}}
        results = []
        for row in scored:
            # The store has the last word: the index may not have heard of a deletion yet.
            if record := records.get(row.comparison.candidate.key):
                question = questions[row.question]
                results.append(
                    Result.model_construct(
                        **vars(record),
                        confidence=round(row.confidence, 3),
                        verdict=row.verdict,
                        matched_error=question.text if question.is_error else None,
                        why=explainers[row.question].explain(record, row.comparison.error_position),
                    )
                )
        return SearchReply(verdict=_verdict(results), errors=_errors(questions, scored), results=results)

    def inquire(
        self,
        questions: Sequence[Question],
        words: WordView,
        voted_on: Collection[tuple[int, int]] = (),
        limit: int = 1,
    ) -> list[QuerySearch]:
        weights, inquiries = self._weights_for(words), []
        for number, question in enumerate(questions):
            retriever = Retriever(question, words, weights)
            fewest, most = _LATER_COMPARED if number else (max(count, limit) for count in _COMPARED)
            retriever.by_words(fewest, most, [key for asked, key in voted_on if asked == number])
            inquiries.append(QuerySearch(question, retriever, Comparer(question, weights)))
        return inquiries

    def _weights_for(self, words: WordView) -> TermWeights:
        weights, frequency = self._weights, partial(words.frequency, "body")
        if weights is None or abs(words.size - weights.records) > _REWEIGH_AFTER_GROWTH * weights.records:
            weights = self._weights = TermWeights(words.size, frequency)
        weights.frequency = frequency
        return weights


def worth_searching(questions: Sequence[Question]) -> list[Question]:
    return [each for each in questions if each.likelihood >= _SEARCHED_SHARE * questions[0].likelihood]


def _each_failure_answered(scored: list[Scored], limit: int) -> list[Scored]:
    """The best results, among which every failure with a known fix has its own."""
    firsts = {row.question: row for row in reversed(scored) if row.confidence >= MATCH_CONFIDENCE}
    kept = {id(row) for row in sorted(scored, key=lambda row: firsts.get(row.question) is not row)[:limit]}
    return [row for row in scored if id(row) in kept]


def _verdict(results: list[Result]) -> Verdict:
    if results and results[0].verdict == "match":
        return "match"
    return "related" if any(result.verdict != "none" for result in results) else "none"


def _errors(questions: Sequence[Question], scored: list[Scored]) -> list[FoundError]:
    """That the knowledge base knows a failure is evidence that it is the cause."""
    known = scored[0].question if scored and scored[0].confidence >= MATCH_CONFIDENCE else 0
    likeliest_first = sorted(enumerate(questions), key=lambda pair: pair[0] != known)
    return [
        FoundError(text=each.text, line=each.line, fingerprint=fingerprint(each.text))
        for _, each in likeliest_first
        if each.line is not None
    ]
