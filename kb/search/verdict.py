"""The whole policy: what may be claimed of each record, which comes first, and what the reply as a whole says."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fixbase.kb.results import MATCH_CONFIDENCE, Verdict
from fixbase.kb.search import pages
from fixbase.kb.search.query import Query
from fixbase.kb.search.scoring import SAME_MESSAGE, Scored, has_phrase, sigmoid

Support = Mapping[tuple[int, int], int]
"""By (query number, record key): the people whom the record helped with that error, less those whom it did not."""

_AT_MOST_RELATED = 0.8 * MATCH_CONFIDENCE
_RELATED_CONFIDENCE = 0.15
_SIBLING_CLOSENESS = 0.5
_FOUND_BY_WORDS = 0.3  # overlap
_VERY_PROBLEM = 0.55  # a match that is less likely than this to be the very problem is general advice
_PINNED, _OUTDATED = 1.0, -1.5  # added to the order's score
_LOG_ODDS_PER_VOTE = 1.5
_LEAST_CHANCE = 0.02  # from here, it takes three people to make a match of a record that shares nothing with the error
_BY_CHANCE = 0.5  # how much the log-odds of helping add to the order's score
_OTHER_HEADLINE = 0.3  # the weight of the words that each first line has, and the other message lacks
_CLOSEST, _BUSY = 3, 4  # results, and replies
_STRONG_EVIDENCE = 0.8


@dataclass
class Ruling:
    row: Scored
    confidence: float
    verdict: Verdict
    general: bool
    same_message: bool  # the record holds this message, whether or not for the same reason
    votes: int

    @property
    def key(self) -> int:
        return self.row.comparison.candidate.key


def decide(rows: Sequence[Scored], queries: Sequence[Query], support: Support) -> list[Ruling]:
    """Each record once, in the order of the results."""
    rulings = [
        _ruling(row, queries[row.query], support.get((row.query, row.comparison.candidate.key), 0), rows)
        for row in rows
    ]
    best: dict[int, Ruling] = {}
    for ruling in sorted(rulings, key=_precedence):
        best.setdefault(ruling.key, ruling)
    rulings = _with_pages_in_order(_with_expired_doubted(list(best.values())))
    return _with_busy_threads_shown(rulings) if queries[0].is_error else rulings


def overall(rulings: Sequence[Ruling]) -> Verdict:
    """The reply speaks of the likeliest failure alone. A fix for another error of the paste does not answer it."""
    verdicts = {ruling.verdict for ruling in rulings if ruling.row.query == 0}
    return "match" if "match" in verdicts else "related" if "related" in verdicts else "none"


def shortlist(rulings: Sequence[Ruling], limit: int) -> list[Ruling]:
    """The best `limit`, among which every failure with a known fix has its own."""
    firsts = {ruling.row.query: ruling for ruling in reversed(rulings) if ruling.verdict == "match"}
    kept = {ruling.key for ruling in sorted(rulings, key=lambda each: firsts.get(each.row.query) is not each)[:limit]}
    return [ruling for ruling in rulings if ruling.key in kept]


def needs_vectors(rulings: Sequence[Ruling], query: Query) -> bool:
    """The embedding model is slow, so an English error skips it once words have found the message.

    Vectors cannot tell `No module named 'a'` from `No module named 'b'` anyway.
    """
    own = [ruling for ruling in rulings if ruling.row.query == 0]
    if not query.is_error or not own:
        return True
    if own[0].verdict == "match" and (own[0].row.comparison.record.kind != "case" or not own[0].general):
        return False
    return query.is_common or len(query.readings) > 1 or own[0].row.features.get("overlap", 0.0) < _FOUND_BY_WORDS


def _ruling(row: Scored, query: Query, votes: int, rivals: Sequence[Scored]) -> Ruling:
    record, closeness = row.comparison.record, row.features.get("closeness", 0.0)
    confidence = row.helps
    if confidence > _AT_MOST_RELATED and _is_doubtful(row, query, rivals):
        confidence = _AT_MOST_RELATED
    if votes:
        confidence = sigmoid(_log_odds(confidence) + _LOG_ODDS_PER_VOTE * votes)
    general = record.general or (
        record.kind == "case" and query.is_error and row.is_same < _VERY_PROBLEM and votes <= 0
    )
    # No number of votes overrules these.
    if record.outdated or (general and not record.solved) or (query.is_catch_all and not row.features.get("phrase")):
        confidence = min(confidence, _AT_MOST_RELATED)
    has_message = closeness >= SAME_MESSAGE and not row.features.get("known_after") and query.is_error
    same_message = bool(row.features.get("phrase")) or (has_message and not row.comparison.deciding_difference)
    is_sibling = row.features.get("overlap", 0.0) >= _SIBLING_CLOSENESS
    verdict: Verdict = "none"
    if confidence >= MATCH_CONFIDENCE:
        verdict = "match"
    elif confidence >= _RELATED_CONFIDENCE or same_message or is_sibling or votes > 0:
        verdict = "related"
    return Ruling(row, confidence, verdict, general and verdict == "match", same_message, votes)


def _is_doubtful(row: Scored, query: Query, rivals: Sequence[Scored]) -> bool:
    """Reasons against a match that the models have too few examples to learn."""
    comparison = row.comparison
    if comparison.deciding_difference or row.features.get("stock_error_elsewhere"):
        return True
    # `Error: Unsupported block type` is not `Error: Unsupported argument`, however alike the lines below are.
    if row.features.get("other_headline", 0.0) > _OTHER_HEADLINE and not has_phrase(row.features):
        return True
    # Meaning alone is too loose a guide to a program's words.
    if query.is_unread_output and row.features.get("closeness", 0.0) < SAME_MESSAGE and not pages.is_page(row):
        return not has_phrase(row.features)
    if comparison.record.kind == "how-to" and row.helps < _STRONG_EVIDENCE:
        return True
    if not query.is_error and pages.is_page(row):
        # Runbooks are worded alike, so the subject decides: "kafka is down" is not answered by "Redis is down".
        subject = query.readings[0].terms.split()[:1]
        if not comparison.lacks.isdisjoint(subject) or _has_better_page(row, rivals):
            return True
    # "postgres ran out of disk" is not answered by a page that never says postgres, if another's title does.
    return not query.is_error and any(
        f" {word} " in rival.comparison.record.title for word in comparison.lacks for rival in rivals
    )


def _has_better_page(row: Scored, rivals: Sequence[Scored]) -> bool:
    current = (rival for rival in rivals if pages.is_page(rival) and not rival.comparison.record.outdated)
    return any(pages.merit(rival) > pages.merit(row) for rival in current)


def _with_expired_doubted(rulings: list[Ruling]) -> list[Ruling]:
    """An expired note is no known fix. Nor is the general advice behind it, which it may well warn against."""
    overruled = set()
    for ruling in rulings:
        if ruling.verdict == "match":
            is_expired = ruling.row.comparison.record.is_expired
            overruled |= {ruling.row.query} if is_expired and pages.is_page(ruling.row) else set()
            if is_expired or ruling.row.query in overruled:
                ruling.verdict, ruling.general, ruling.confidence = "related", False, _AT_MOST_RELATED
    return sorted(rulings, key=lambda ruling: ruling.verdict != "match") if overruled else rulings


def _with_pages_in_order(rulings: list[Ruling]) -> list[Ruling]:
    """The team's pages that only share words with the paste keep their places, and fill them by their own merit."""
    places = [at for at, ruling in enumerate(rulings) if ruling.verdict != "match" and _only_shares_words(ruling)]
    best_first = sorted((rulings[at] for at in places), key=lambda ruling: -pages.merit(ruling.row))
    if any(ruling.verdict == "related" for ruling in best_first):
        best_first[0].verdict = "related"
    for at, ruling in zip(places, best_first, strict=True):
        rulings[at] = ruling
    return rulings


def _with_busy_threads_shown(rulings: list[Ruling]) -> list[Ruling]:
    """After the three closest threads come the much-answered ones. A site's canonical answer often quotes no error."""
    places = [at for at, ruling in enumerate(rulings) if ruling.verdict != "match" and _is_unvoted_case(ruling)]
    places = [at for at in places if at >= _CLOSEST]
    busy_first = sorted((rulings[at] for at in places), key=lambda each: each.row.comparison.record.replies < _BUSY)
    for at, ruling in zip(places, busy_first, strict=True):
        rulings[at] = ruling
    return rulings


def _is_unvoted_case(ruling: Ruling) -> bool:
    record = ruling.row.comparison.record
    return record.kind == "case" and not (ruling.votes or record.pinned or record.outdated)


def _only_shares_words(ruling: Ruling) -> bool:
    record = ruling.row.comparison.record
    is_placed = ruling.same_message or ruling.votes or record.pinned or record.outdated or record.is_expired
    return pages.is_page(ruling.row) and ruling.row.query == 0 and not is_placed


def _precedence(ruling: Ruling) -> tuple[float, ...]:
    """Matches come first: what people confirmed, then the team's own, the very problem, and general advice."""
    row, record = ruling.row, ruling.row.comparison.record
    score = row.score + _PINNED * record.pinned + _OUTDATED * record.outdated + _LOG_ODDS_PER_VOTE * ruling.votes
    if ruling.verdict != "match":
        return (1, ruling.votes <= 0, -score - _BY_CHANCE * _log_odds(row.helps))
    is_ours = record.kind in ("team", "how-to") or record.pinned
    is_others_advice = record.kind == "case" and ruling.general
    score += _BY_CHANCE * _log_odds(row.is_same if record.kind == "case" else row.helps)
    return (0, row.query, -ruling.votes, not is_ours, record.is_expired, not record.has_fix, is_others_advice, -score)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
    return math.log(chance / (1 - chance))
