"""Lines two messages up, so that what wraps the shared part does not count against it."""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fixbase.kb.index.messages import Message
from fixbase.kb.search.templates import commonness, segment_keys
from fixbase.kb.search.weights import TermWeights, share_of

NAME_WEIGHT = 0.3  # beside wording
_LONGEST_REPLACEMENT = 4


class Span(NamedTuple):
    """A run of whole segments, counted in terms."""

    start: int
    end: int
    line_end: int


class ParsedMessage:
    def __init__(self, message: Message, weights: TermWeights) -> None:
        self.message, self._mass = message, weights.mass
        self.sequence = message.terms.split()
        self.terms = set(self.sequence)
        self.names = set(message.names.split())
        self.wording = self.terms - self.names
        self.wording_mass = weights.mass(self.wording)
        self.terms_mass = self.wording_mass + weights.mass(self.terms & self.names)

    @cached_property
    def segments(self) -> list[tuple[int, int, set[str], float]]:
        """Each one's start, end, wording and the weight of that."""
        bounds = pairwise([0, *self.message.segment_ends])
        wordings = [(start, end, set(self.sequence[start:end]) - self.names) for start, end in bounds]
        return [(start, end, wording, self._mass(wording)) for start, end, wording in wordings]

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self.sequence))

    @cached_property
    def segment_commonness(self) -> dict[int, tuple[float, float]]:
        """By each segment's start: how many public threads share its template, and its very words."""
        keys = {start: segment_keys(self.sequence[start:end], self.names) for start, end, _, _ in self.segments}
        return {start: (commonness(template), commonness(exact)) for start, (template, exact) in keys.items()}

    def wording_found(self, found: set[str]) -> float:
        """How much of the weight of its wording is in `found`."""
        return share_of(self._mass(self.wording & found), self.wording_mass)

    def terms_found(self, found: set[str]) -> float:
        return share_of(self._mass(self.terms & found), self.terms_mass)

    def span_shared_with(self, other: set[str]) -> Span:
        """The run of segments in which shared wording outweighs the rest by most.

        Against `no such host`, the span of `sync failed: dial tcp: no such host` is its last segment.
        """
        best, best_gain, start, gain = (0, len(self.sequence)), -math.inf, 0, 0.0
        for first, end, wording, mass in self.segments if len(self.message.segment_ends) > 1 else ():
            found = self._mass(wording & other)
            if gain <= 0:
                start, gain = first, 0.0
            gain += found - (mass - found) / 2
            if found and gain > best_gain:
                best, best_gain = (start, end), gain
        return Span(*best, next((end for end in self.message.line_ends if end >= best[1]), best[1]))

    def between(self, start: int, end: int | None = None) -> set[str]:
        """Do not change the set: it may be shared."""
        return self.terms if not start and end == len(self.sequence) else set(self.sequence[start:end])

    def headline(self) -> set[str]:
        """The first line's terms, if more lines follow."""
        return self.between(0, self.message.line_ends[0]) if len(self.message.line_ends) > 1 else set()

    def gaps(self, span: Span, other: set[str]) -> dict[str, set[str]]:
        """Short runs of wording that `other` lacks, by their neighbours.

        In `by merge now`, against `by checkout now`, {merge} stands under `after by` and `before now`.
        """
        gaps: dict[str, set[str]] = {}
        before, run = "", set[str]()
        for term in [*self.sequence[span.start : span.end], ""]:
            if term and term not in other:
                if term not in self.names:
                    run.add(term)
                continue
            if run:
                if len(run) <= _LONGEST_REPLACEMENT:
                    gaps[f"after {before}"] = gaps[f"before {term}"] = run
                run = set()
            before = term
        return gaps


class Alignment:
    """`asked` is the pasted message and `known` the record's. Each side's `terms` are those within its span."""

    def __init__(self, asked: ParsedMessage, known: ParsedMessage, weights: TermWeights) -> None:
        self.asked, self.known = asked, known
        self.asked_span, self.known_span = asked.span_shared_with(known.terms), known.span_shared_with(asked.terms)
        self.asked_terms = asked.between(*self.asked_span[:2])
        self.known_terms = known.between(*self.known_span[:2])
        names = asked.names | known.names

        def mass(terms: set[str]) -> float:
            return weights.mass(terms - names) + NAME_WEIGHT * weights.mass(terms & names)

        def likeness(ours: set[str], theirs: set[str]) -> tuple[float, float]:
            shared = mass(ours & theirs)
            return shared, shared / math.sqrt((mass(ours) + 0.1) * (mass(theirs) + 0.1))

        self.shared_mass, self.closeness = likeness(self.asked_terms, self.known_terms)
        is_whole = len(self.asked_terms) == len(asked.terms) and len(self.known_terms) == len(known.terms)
        self.overlap = self.closeness if is_whole else likeness(asked.terms, known.terms)[1]

    @property
    def is_translated(self) -> bool:
        return self.asked.message.translated or self.known.message.translated

    @property
    def strength(self) -> float:
        """By this the closest of a record's errors is chosen. A shared `Error:` alone is close, but weak."""
        return self.closeness * min(self.shared_mass, 2.0) / 2 + self.overlap
