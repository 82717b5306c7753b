"""Measures how a question and a candidate record agree. Only the `bm25` figures lean on the corpus's size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from fixbase.kb.failures.ranking import is_generic_trailer
from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.index.messages import Message
from fixbase.kb.search.query import Question
from fixbase.kb.search.retrieval import Candidate
from fixbase.kb.search.weights import TermWeights, background_share
from fixbase.kb.text.terms import terms

_NAME_WEIGHT = 0.3  # beside wording, when the closest error is chosen
_CONTEXT_TERMS = 30
_ALIGNED_FROM = 0.25
_FEW_REPLIES, _MOST_REPLIES = 3, 20
_LONGEST_REPLACEMENT = 4
_PHRASES = 30
_TELLING = 0.1
_PUBLIC_SHARE = 5e-4
# After these words a name is a package, so that another name is another problem.
_PACKAGE_CUES = ("modul name", "find modul", "find packag", "locat packag", "resolv modul", "found for", "call")
_METASYNTACTIC = set(terms("bar baz example foo"))

Features = dict[str, float]


@dataclass
class Comparison:
    candidate: Candidate
    features: Features
    error_position: int | None
    deciding_difference: bool


class ParsedMessage:
    """A message made ready for comparing."""

    def __init__(self, message: Message, weights: TermWeights) -> None:
        self.message = message
        self.sequence = message.terms.split()
        self.terms = set(self.sequence)
        self.names = set(message.names.split())
        self.wording = self.terms - self.names
        self.has_detail = message.headline < len(self.sequence)
        self.mass = _mass(self.wording, weights) + _NAME_WEIGHT * _mass(self.names, weights)

    def headline(self) -> set[str]:
        return set(self.sequence[: self.message.headline]) - self.names

    def gaps(self, other: set[str]) -> dict[str, set[str]]:
        """The wording that `other` lacks, by the shared term that follows or precedes it."""
        gaps: dict[str, set[str]] = {}
        before, run = "", set[str]()
        for term in [*self.sequence, ""]:
            if term and term not in other:
                run |= set() if term in self.names else {term}
                continue
            if 0 < len(run) <= _LONGEST_REPLACEMENT:
                gaps[f"after {before}"] = gaps[f"before {term}"] = run
            before, run = term, set()
        return gaps


class Comparer:
    def __init__(self, question: Question, weights: TermWeights) -> None:
        self._weights, self._is_error = weights, question.is_error
        self._is_generic_trailer = is_generic_trailer(question.text)
        self._readings = [ParsedMessage(reading, weights) for reading in question.readings]
        printed = self._readings[0]
        self._phrases = [pair for pair in dict.fromkeys(pairwise(printed.sequence)) if printed.names.isdisjoint(pair)]
        del self._phrases[_PHRASES:]
        self._context = set(sorted(question.context_terms, key=weights.__getitem__, reverse=True)[:_CONTEXT_TERMS])
        self._context_mass = _mass(self._context, weights)
        self._everything = {term for side in self._readings for term in side.terms} | set(question.context_terms)

    def compare(self, candidate: Candidate) -> Comparison:
        profile = candidate.profile
        closeness, position, asked, known = self._closest(profile)
        features = self._text_features(asked, profile) | _popularity(profile, self._is_error)
        features |= {f"bm25_{name}": score for name, score in candidate.scores.items()}
        deciding = False
        if known and position is not None:
            renamed = _renamed(asked, known, _any_names(profile)) if closeness >= _ALIGNED_FROM else set()
            features |= self._error_features(asked, known, renamed)
            if closeness >= _ALIGNED_FROM:
                lacks_cause = self._is_generic_trailer and profile.own_errors > 1
                deciding = lacks_cause or self._deciding_difference(asked, known, profile)
                features |= self._differences(asked, known, profile)
            features |= {
                "closeness": closeness,
                "main_error": closeness * (position == 0),
                "quoted_error": closeness * (position >= profile.own_errors),
                "deciding_difference": deciding,
            }
        return Comparison(candidate, features, position, deciding)

    def _closest(self, profile: IndexedRecord) -> tuple[float, int | None, ParsedMessage, ParsedMessage | None]:
        weights = self._weights
        best: tuple[float, int | None, ParsedMessage, ParsedMessage | None] = (0.0, None, self._readings[-1], None)
        # An English error is held against the record's English wording, where it has one.
        foreign = {position for position, message in profile.messages if message.translated}
        has_english = len(self._readings) == 1 and profile.own_errors > 0 and 0 not in foreign
        for position, message in profile.messages:
            if has_english and position in foreign and position < profile.own_errors:
                continue
            known = ParsedMessage(message, weights)
            for asked in self._readings:
                if asked.message.translated and message.translated:
                    continue  # the originals say it better, if they are in one language
                shared = asked.terms & known.terms
                names = shared & asked.names | shared & known.names
                mass = _mass(shared, weights) - (1 - _NAME_WEIGHT) * _mass(names, weights)
                closeness = mass / math.sqrt((asked.mass + 0.1) * (known.mass + 0.1))
                if closeness > best[0]:
                    best = (closeness, position, asked, known)
        return best

    def _error_features(self, asked: ParsedMessage, known: ParsedMessage, renamed: set[str]) -> Features:
        weights = self._weights
        asked_found, known_found = self._share(asked.wording, known.terms), self._share(known.wording, asked.terms)
        asked_codes, known_codes = set(asked.message.codes.split()), set(known.message.codes.split())
        exact = not (asked.message.translated or known.message.translated)
        one_holds_the_other = asked.wording <= known.terms or known.wording <= asked.terms
        asked_missing = _mass(asked.wording - known.terms - renamed, weights)
        known_missing = _mass(known.headline() - self._everything - renamed, weights)
        return {
            "asked_found": asked_found,
            "known_found": known_found,
            "both_found": asked_found * known_found,
            "known_in_paste": self._share(known.wording, self._everything),
            "shared_names": math.log1p(_mass((asked.names | known.names) & asked.terms & known.terms, weights)),
            "asked_missing": exact * math.log1p(asked_missing),
            "known_missing": exact * math.log1p(known_missing),
            "swapped": exact * min(asked_missing, known_missing, 1.0),
            "same_wording": exact * one_holds_the_other * min(asked_found, 0.5),
            "same_code": bool(asked_codes & known_codes),
            "translated_closeness": (not exact) * math.sqrt(asked_found * known_found),
        }

    def _differences(self, asked: ParsedMessage, known: ParsedMessage, profile: IndexedRecord) -> Features:
        """What parts siblings is often a common word: role or database, merge or checkout."""
        titled = [term for term in known.wording - asked.terms if f" {term} " in profile.title]
        features = {"title_word_missing": min(1.0, _mass(titled, self._weights))}
        if not (asked.message.translated or known.message.translated):
            ours, theirs = asked.gaps(known.terms), known.gaps(asked.terms)
            replaced = [theirs[place] for place in ours.keys() & theirs.keys()]
            if asked.has_detail and known.has_detail:
                features["other_headline"] = min(1.0, _mass(asked.headline() ^ known.headline(), self._weights))
            features["word_replaced"] = bool(replaced)
            features["title_word_replaced"] = any(not words.isdisjoint(titled) for words in replaced)
        return features

    def _text_features(self, asked: ParsedMessage, profile: IndexedRecord) -> Features:
        """These hold even where no error was recognised in the record."""
        weights, problem = self._weights, profile.problem
        found = self._everything.intersection(problem.split())
        in_problem, in_fix = asked.terms & found, asked.terms.intersection(profile.fix.split())
        in_context = _mass(self._context & found, weights)
        phrases = sum(a in found and b in found and f" {a} {b} " in problem for a, b in self._phrases)
        wording_in_problem = self._share(asked.wording, in_problem)
        title = set(profile.title.split())
        absent = asked.wording - in_problem - in_fix
        return {
            "in_problem": wording_in_problem,
            "problem_mass": math.log1p(_mass(in_problem | in_fix, weights)),
            "in_fix": self._share(asked.terms, in_fix),
            "in_title": self._share(asked.terms, title),
            "names_in_problem": self._share(asked.names, in_problem),
            "phrases_in_problem": (phrases + wording_in_problem / 2) / (len(self._phrases) + 0.5),
            "absent": math.log1p(_mass(absent, weights)) * (not asked.message.translated),
            "title_in_paste": self._share(title, self._everything),
            "context_share": in_context / (self._context_mass + 1),
            "context_mass": math.log1p(in_context),
            "length": math.log1p(len(problem) / 300),
            "translated": len(self._readings) > 1,
        }

    def _deciding_difference(self, asked: ParsedMessage, known: ParsedMessage, profile: IndexedRecord) -> bool:
        """The same template with another code, another package, or without the name that the record is about."""
        asked_codes, known_codes = set(asked.message.codes.split()), set(known.message.codes.split())
        if asked_codes - known_codes and known_codes - asked_codes:
            return True
        # A name elsewhere in the paste counts as present, unless the message has another in its very place.
        present = self._everything - _displaced(asked, known)
        theirs = {name for name in known.names - present - _any_names(profile) if not name.isdigit()}
        ours = {name for name in asked.names - known.terms if not name.isdigit()}
        if not theirs or not ours:
            return False
        if any(f" {name} " in profile.title and self._weights[name] > _TELLING for name in theirs):
            return True
        return any(
            background_share(name) > _PUBLIC_SHARE and f"{cue} {name}" in known.message.terms
            for name in theirs
            for cue in _PACKAGE_CUES
        )

    def _share(self, terms: set[str], found: set[str]) -> float:
        return _mass(terms & found, self._weights) / (_mass(terms, self._weights) + 0.05)


def _any_names(profile: IndexedRecord) -> set[str]:
    return _METASYNTACTIC.union(profile.stock_names.split())


def _renamed(asked: ParsedMessage, known: ParsedMessage, any_names: set[str]) -> set[str]:
    """Names without quotes: where one message has a name or a made-up word, the other has some other word."""
    ours, theirs = asked.gaps(known.terms), known.gaps(asked.terms)
    made_up = {place for place, words in theirs.items() if all(map(_is_made_up, words - any_names))}
    return {word for place in made_up & ours.keys() if len(ours[place]) <= 2 for word in ours[place] | theirs[place]}


def _displaced(asked: ParsedMessage, known: ParsedMessage) -> set[str]:
    """The record's names that follow wording after which the question has another name."""
    leads = {before for before, term in pairwise(asked.sequence) if term in asked.names and term not in known.terms}
    following = {term for before, term in pairwise(known.sequence) if before in leads and before in known.wording}
    return following & known.names - asked.terms


def _is_made_up(term: str) -> bool:
    is_word = term.isascii() and term.isalpha() and not term.endswith(("error", "except", "exception"))
    return is_word and not background_share(term)


def _popularity(profile: IndexedRecord, for_error: bool) -> Features:
    """For an error, a few more replies must not lift a sibling over the record with the very message."""
    replies = math.log1p(min(profile.replies, _MOST_REPLIES))
    attention = {"many_replies": max(0.0, replies - math.log1p(_FEW_REPLIES))} if for_error else {"replies": replies}
    return {"solved": profile.solved, "votes": math.log1p(profile.votes) / 5} | attention


def _mass(terms: Iterable[str], weights: TermWeights) -> float:
    return sum(map(weights.__getitem__, terms))
