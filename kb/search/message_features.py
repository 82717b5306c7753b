"""Measures how the pasted message and a record's closest one agree, once they are lined up."""

import math
from functools import lru_cache
from itertools import pairwise

from fixbase.kb.index.indexed_record import IndexedRecord
from fixbase.kb.search.alignment import Alignment
from fixbase.kb.search.weights import TermWeights, background_share
from fixbase.kb.text.terms import terms

Features = dict[str, float]

_ALIGNED_FROM = 0.25
_TELLING_WEIGHT = 0.1
_PUBLIC_SHARE = 5e-4  # a name in this share of public threads is a library's or a language's, not one person's
# After these words a name is a package, so that another name is another problem.
_PACKAGE_CUES = [
    " ".join(terms(words))
    for words in (
        "module named",
        "find module",
        "find package",
        "locate package",
        "resolve module",
        "found for",
        "call",
    )
]
_METASYNTACTIC = frozenset(terms("bar baz example foo"))


def message_features(aligned: Alignment, record: IndexedRecord, paste: set[str], weights: TermWeights) -> Features:
    """`paste` holds every term of the paste. Only the overall figures are given for messages that are far apart."""
    asked, known = aligned.asked, aligned.known
    asked_found, known_found = asked.wording_found(known.terms), known.wording_found(asked.terms)
    features = {
        "closeness": aligned.closeness,
        "overlap": aligned.overlap,
        "shared_mass": math.log1p(aligned.shared_mass),
        "asked_found": asked_found,
        "known_found": known_found,
        "known_in_paste": known.wording_found(paste),
        "translated_closeness": aligned.is_translated * math.sqrt(asked_found * known_found),
        "same_code": not set(asked.message.codes.split()).isdisjoint(known.message.codes.split()),
    }
    if aligned.closeness >= _ALIGNED_FROM:
        features |= _wording(aligned, record, paste, weights) | _slots(aligned, record, paste, weights)
        features |= _subject(aligned, record, weights)
    return features


def _wording(aligned: Alignment, record: IndexedRecord, paste: set[str], weights: TermWeights) -> Features:
    """What each side says that the other does not: within the span, before it (a wrapper) and after it (a cause)."""
    asked, known, mass = aligned.asked, aligned.known, weights.mass
    ours, theirs = aligned.asked_span, aligned.known_span
    if aligned.is_translated:
        return {"span_pairs": aligned.closeness}
    asked_gaps, known_gaps = asked.gaps(ours, known.terms), known.gaps(theirs, asked.terms)
    replaced = [(asked_gaps[place], known_gaps[place]) for place in asked_gaps.keys() & known_gaps.keys()]
    # Names without quotes: `user alice is locked`, against `user marco is locked`.
    is_name = [len(new) <= 2 and all(map(_is_made_up, old - _any_names(record))) for new, old in replaced]
    renamed = {word for (new, old), named in zip(replaced, is_name, strict=True) if named for word in new | old}
    rewordings = [old for (_, old), named in zip(replaced, is_name, strict=True) if not named]
    unknown = {term for term in asked.wording - known.terms - renamed if not _is_made_up(term)}
    unasked = known.wording - paste - renamed - _any_names(record)
    titled = {term for term in known.wording - asked.terms - renamed if f" {term} " in record.title}
    pairs = [pair for pair in pairwise(known.sequence[theirs.start : theirs.end]) if known.names.isdisjoint(pair)]
    asked_missing, known_missing = mass(unknown & aligned.asked_terms), mass(unasked & aligned.known_terms)
    return {
        "span_pairs": (sum(pair in asked.pairs for pair in pairs) + 0.25) / (len(pairs) + 0.5),
        "asked_missing": math.log1p(asked_missing),
        "known_missing": math.log1p(known_missing),
        "swapped": min(asked_missing, known_missing, 1.0),
        "asked_before": math.log1p(mass(unknown & asked.between(0, ours.start))),
        "asked_after": math.log1p(mass(unknown & asked.between(ours.end, ours.line_end))),
        "asked_below": math.log1p(mass(unknown & asked.between(ours.line_end))),
        "known_before": math.log1p(mass(unasked & known.between(0, theirs.start))),
        "known_after": math.log1p(mass(unasked & known.between(theirs.end, theirs.line_end))),
        "known_below": math.log1p(mass(unasked & known.between(theirs.line_end))),
        "other_headline": min(mass(unknown & asked.headline()), mass(unasked & known.headline()), 1.0),
        "title_word_missing": min(1.0, mass(titled)),
        "word_replaced": bool(rewordings),
        "title_word_replaced": any(not words.isdisjoint(titled) for words in rewordings),
    }


def _slots(aligned: Alignment, record: IndexedRecord, paste: set[str], weights: TermWeights) -> Features:
    """In `'list' object has no attribute 'rfind'`, the slots hold `list` and `rfind`."""
    asked, known, mass = aligned.asked, aligned.known, weights.mass
    ours = {name for name in asked.names & aligned.asked_terms if not name.isdigit()}
    theirs = {name for name in known.names & aligned.known_terms if not name.isdigit()} - _any_names(record)
    shared = (ours & known.terms) | (theirs & asked.terms)
    other = theirs - paste
    return {
        "shared_names": math.log1p(mass((asked.names | known.names) & asked.terms & known.terms)),
        "slots_agree": (len(shared) + 0.5) / (len(ours | theirs) + 0.5),
        "slots_shared": mass(shared),
        "their_slots_absent": mass(other),
        "their_public_slots_absent": sum(background_share(name) > _PUBLIC_SHARE for name in other),
        "our_public_slots_absent": sum(background_share(name) > _PUBLIC_SHARE for name in ours - known.terms),
        "shared_slots_in_fix": mass(name for name in shared if f" {name} " in record.fix),
        "absent_slots_in_fix": mass(name for name in other if f" {name} " in record.fix),
    }


def _subject(aligned: Alignment, record: IndexedRecord, weights: TermWeights) -> Features:
    """Whether the record is about this message or shows it in passing, and how many other threads share it."""
    asked, span = aligned.asked, aligned.asked_span
    shared = aligned.asked_terms & aligned.known_terms
    title = set(record.title.split())
    inside = [segment for segment in asked.segments if span.start <= segment[0] < span.end]
    counts = [asked.segment_commonness[segment[0]] for segment in inside]
    longest = max(range(len(inside)), key=lambda at: len(inside[at][2]))
    return {
        "message_in_title": weights.share(shared, title),
        "title_is_message": weights.share(title, aligned.known.terms),
        "message_in_fix": weights.share(shared, {term for term in shared if f" {term} " in record.fix}),
        "message_share": len(aligned.known.message.terms) / len(record.problem),
        "shared_words": len(shared),
        "template_threads": counts[longest][0],
        "message_threads": counts[longest][1],
        "rarest_segment_threads": min(exact for _, exact in counts),
    }


def has_deciding_difference(aligned: Alignment, record: IndexedRecord, paste: set[str], weights: TermWeights) -> bool:
    """The same template with another code, another package, or without the name that the record's title is about.

    `No module named 'yaml'` differs so from `No module named 'cv2'`, and `exit code 139` from `exit code 137`.
    """
    asked, known = aligned.asked, aligned.known
    if aligned.closeness < _ALIGNED_FROM:
        return False
    asked_codes, known_codes = set(asked.message.codes.split()), set(known.message.codes.split())
    if asked_codes - known_codes and known_codes - asked_codes:
        return True
    present = paste - _displaced(aligned)
    theirs = {name for name in known.names - present - _any_names(record) if not name.isdigit()}
    ours = {name for name in asked.names - known.terms if not name.isdigit()}
    if not theirs or not ours:
        return False
    if any(f" {name} " in record.title and weights[name] > _TELLING_WEIGHT for name in theirs):
        return True
    return any(
        background_share(name) > _PUBLIC_SHARE and f"{cue} {name}" in known.message.terms
        for name in theirs
        for cue in _PACKAGE_CUES
    )


def _displaced(aligned: Alignment) -> set[str]:
    """The record's names in whose very place the paste has another. It does not help that they occur elsewhere in it.

    "in function `main': undefined reference to `crc32'" displaces `main` in "undefined reference to `main'".
    """
    asked, known = aligned.asked, aligned.known
    leads = {before for before, term in pairwise(asked.sequence) if term in asked.names and term not in known.terms}
    following = {term for before, term in pairwise(known.sequence) if before in leads and before in known.wording}
    return following & known.names - asked.terms


def _any_names(record: IndexedRecord) -> frozenset[str]:
    names = record.stock_names.split()
    return _METASYNTACTIC.union(names) if names else _METASYNTACTIC


@lru_cache(10_000)
def _is_made_up(term: str) -> bool:
    """A plain word that public threads do not use, such as `tessera`, is taken for somebody's name."""
    is_word = term.isascii() and term.isalpha() and not term.endswith(("error", "except", "exception"))
    return is_word and not background_share(term)
