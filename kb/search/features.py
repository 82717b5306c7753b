"""Measures how a query and a candidate record agree. The fitted models turn these numbers into an order and a verdict.

A `mass` is the summed weight of some terms, where a rare term weighs 1 and `the` almost nothing.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.index.libraries import libraries_in
from fixbase.kb.search.alignment import Alignment, ParsedMessage
from fixbase.kb.search.message_features import Features, has_deciding_difference, message_features
from fixbase.kb.search.query import Query
from fixbase.kb.search.retrieval import Candidate
from fixbase.kb.search.weights import TermWeights, background_share
from fixbase.kb.text.phrases import parse_phrase
from fixbase.kb.text.terms import terms

_CONTEXT_TERMS = 30
_PAIRS = 30
_ALIGNED = 2  # of a record's messages, those that share most with the query
_FEW_REPLIES, _MOST_REPLIES = 3, 20
_RARE = 0.5
_STOCK_ERROR_TERMS = 3
_OPENING = 250  # characters of a fix, in which a general answer names the message


@dataclass
class Comparison:
    candidate: Candidate
    features: Features
    error_position: int | None  # of the record's closest error
    deciding_difference: bool
    lacks: frozenset[str]  # the query's rare words that are nowhere in the record

    @property
    def record(self) -> IndexedRecord:
        return self.candidate.record


class Comparer:
    def __init__(self, query: Query, weights: TermWeights) -> None:
        self._query, self._weights = query, weights
        self._readings = [ParsedMessage(reading, weights) for reading in query.readings]
        printed = self._readings[0]
        self._pairs = [pair for pair in dict.fromkeys(pairwise(printed.sequence)) if printed.names.isdisjoint(pair)]
        del self._pairs[_PAIRS:]
        self._context = set(sorted(query.context_terms, key=weights.__getitem__, reverse=True)[:_CONTEXT_TERMS])
        self._context_mass = weights.mass(self._context)
        self._libraries = set(libraries_in(query.context))
        self._paste = {term for side in self._readings for term in side.terms} | set(query.context_terms)
        self._paste.update(terms(" ".join(self._libraries)))
        self._rare = {term for term in self._paste if weights[term] > _RARE and not term.isdigit()}

    def compare(self, candidate: Candidate) -> Comparison:
        record = candidate.record
        position, aligned = self._closest(record)
        asked = aligned.asked if aligned else self._readings[-1]
        problem, fix = self._paste.intersection(record.problem.split()), self._paste.intersection(record.fix.split())
        features = self._text_features(asked, record, problem, fix) | self._phrase_features(record, problem | fix)
        features |= _record_features(record, self._query.is_error)
        features |= {f"bm25_{name}": score for name, score in candidate.scores.items()}
        if record.kind in ("team", "how-to"):
            features |= self._page_features(asked, record, problem | fix)
        if self._query.is_common:
            features["common_replies"] = features["many_replies"]
        deciding = False
        if aligned and position is not None:
            deciding = not features.get("phrase") and has_deciding_difference(
                aligned, record, self._paste, self._weights
            )
            features |= message_features(aligned, record, self._paste, self._weights)
            if record.kind in ("team", "how-to"):
                features["stock_error_elsewhere"] = self._is_stock_error_elsewhere(aligned.known, record)
            features |= {
                "main_error": aligned.closeness * (position == 0 or position in record.main_errors),
                "curated_error": position in record.main_errors,
                "quoted_error": aligned.closeness * (position >= record.own_errors),
                "deciding_difference": deciding,
            }
        return Comparison(candidate, features, position, deciding, frozenset(self._rare - problem - fix))

    def _closest(self, record: IndexedRecord) -> tuple[int | None, Alignment | None]:
        weights, rivals = self._weights, []
        # An English error is held against the record's English wording, where it has one.
        foreign = {position for position, message in record.messages if message.translated}
        has_english = len(self._readings) == 1 and record.own_errors > 0 and 0 not in foreign
        for position, message in record.messages:
            if has_english and position in foreign and position < record.own_errors:
                continue
            known = message.terms.split()
            for asked in self._readings:
                if asked.message.translated and message.translated:
                    continue  # the originals say it better, if they are in one language
                if shared := asked.terms.intersection(known):
                    rivals.append((weights.mass(shared) / (len(known) + 5) ** 0.3, position, asked, message))
        rivals.sort(key=lambda rival: -rival[0])
        aligned = [
            (position, Alignment(asked, ParsedMessage(message, weights), weights))
            for _, position, asked, message in rivals[:_ALIGNED]
        ]
        return max(aligned, key=lambda pair: pair[1].strength) if aligned else (None, None)

    def _text_features(self, asked: ParsedMessage, record: IndexedRecord, problem: set[str], fix: set[str]) -> Features:
        """These need no error in the record. `problem` and `fix` are the paste's terms that are found there."""
        mass, share = self._weights.mass, self._weights.share
        pairs = sum(a in problem and b in problem and f" {a} {b} " in record.problem for a, b in self._pairs)
        in_problem, in_context = asked.wording_found(problem), mass(self._context & problem)
        title, tags = set(record.title.split()), set(record.tags.split())
        libraries = set(record.libraries)
        return {
            "in_problem": in_problem,
            "problem_mass": math.log1p(mass(asked.terms & (problem | fix))),
            "in_fix": asked.terms_found(fix),
            "fix_in_paste": mass(fix) / (1 + len(record.fix) / 40),
            "in_fix_opening": asked.wording_found(fix.intersection(record.fix[:_OPENING].split())),
            "in_title": asked.terms_found(title),
            "names_in_problem": share(asked.names, problem),
            "pairs_in_problem": (pairs + in_problem / 2) / (len(self._pairs) + 0.5),
            "absent": math.log1p(mass(asked.wording - problem - fix)) * (not asked.message.translated),
            "title_in_paste": share(title, self._paste),
            "title_absent": mass(title - self._paste),
            "tags_in_paste": len(tags & self._paste),
            "context_share": in_context / (self._context_mass + 1),
            "context_mass": math.log1p(in_context),
            "context_in_title": mass(self._context & title),
            "context_in_fix": mass(self._context & fix),
            "context_size": self._context_mass,
            "libraries_shared": len(self._libraries & libraries) / (len(self._libraries | libraries) + 0.5),
            "their_libraries_absent": sum(name not in self._query.flat_context for name in libraries),
            "our_libraries_absent": len(self._libraries - libraries),
            "translated": len(self._readings) > 1,
        }

    def _page_features(self, asked: ParsedMessage, record: IndexedRecord, found: set[str]) -> Features:
        text = record.problem + record.fix
        pairs = sum(a in found and b in found and f" {a} {b} " in text for a, b in self._pairs)
        return {
            "page_name_in_paste": self._weights.share(set(record.page_name.split()), self._paste),
            "in_page": asked.wording_found(found),
            "pairs_in_page": pairs / (len(self._pairs) + 1),
        }

    def _is_stock_error_elsewhere(self, error: ParsedMessage, record: IndexedRecord) -> bool:
        """Whether a page's error is one that any program prints, such as `i/o timeout`, and the paste is another's."""
        is_stock = len(error.sequence) <= _STOCK_ERROR_TERMS and all(map(background_share, error.wording))
        subject = self._rare.intersection(record.title.split()) - error.terms
        return is_stock and not subject and bool(self._rare - error.terms)

    def _phrase_features(self, record: IndexedRecord, in_record: set[str]) -> Features:
        """Of the heaviest deciding phrase in the message, and of the heaviest that stands only near it."""
        if not record.phrases:
            return {"phrase_absent": False}
        text, context = self._query.flat_text, self._query.flat_context
        inside, nearby = [], [0.0]
        for written in record.phrases:
            phrase = parse_phrase(written)
            if end := phrase.end_in(text, context):
                inside.append((self._weights.mass(set(terms(written))), end))
            elif phrase.end_in(self._query.flat_nearby, context):
                nearby.append(self._weights.mass(set(terms(written))))
        if not inside and len(nearby) > 1:
            unexplained = self._weights.mass(self._readings[0].wording - in_record)
            return {"phrase_nearby": max(nearby), "unexplained": math.log1p(unexplained)}
        if not inside:
            # Phrases are English, so a translated message is not expected to hold one.
            return {"phrase_absent": len(self._readings) == 1}
        last_end = max(end for _, end in inside)
        after = self._readings[0].wording.intersection(terms(text[last_end:])) - in_record
        return {"phrase": max(inside)[0], "phrase_end": last_end, "after_phrase": math.log1p(self._weights.mass(after))}


def _record_features(record: IndexedRecord, for_error: bool) -> Features:
    """For an error, only many replies count: a few more must not lift a sibling over the very message."""
    replies = math.log1p(min(record.replies, _MOST_REPLIES))
    attention = {"many_replies": max(0.0, replies - math.log1p(_FEW_REPLIES))} if for_error else {"replies": replies}
    return attention | {
        "solved": record.solved,
        "has_fix": record.has_fix,
        "fix_echo": record.fix_echo,
        "fix_code": record.fix_code,
        "fix_length": math.log1p(len(record.fix) / 100),
        "votes": math.log1p(record.votes) / 5,
        "length": math.log1p(len(record.problem) / 300),
        "errors": record.own_errors,
        "general": record.general,
    }
