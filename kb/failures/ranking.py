"""Scores messages by rule. That is the whole ranking for a short paste or a post, and one feature for a long log."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.messages import Message
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.vagueness import Says

Scored = tuple[float, Message]

_PRIORS = {
    Kind.ECHO: 0.1,
    Kind.WARNING: 0.15,
    Kind.HINT: 0.2,
    Kind.LOCATED: 0.4,
    Kind.TEST: 0.6,
    Kind.PHRASE: 0.75,
    Kind.LABELLED: 0.9,
    Kind.EXCEPTION: 0.92,
}
_SHARES = {Says.THAT: 0.3, Says.WHAT: 0.6, Says.WHY: 1.0}
_SIDE_SHARE = 0.2  # of the best score, the most that an outer exception, an echo or a survived error keeps
_CLOSING_ODDS = {Says.THAT: 100, Says.WHAT: 10}  # how much less likely the cause above may have seemed
_SPARE = 5
_DOUBTFUL_SHARE = 0.3  # of the best score, the least at which a line with only a telling word is listed
_BURST = 40  # lines
_BURST_ODDS = 5
_TELLING = 60  # a headline this long names its failure without the lines below it
_REPEAT_ODDS = 5  # a later report of a failure is named only if it is this much likelier than the first
_DIGITS = str.maketrans("", "", "0123456789")
# What differs between two reports of one failure. Codes such as E0308 and ORA-00942 stay.
_PLACE = re.compile(r"(?<![A-Za-z\d])(?:^[^\s:]++:\d[\d:, ]*|(?<!\S)[^\s/]*+/\S*|(?<![A-Z]-)(?:[0-9a-f]{7,}\b|\d+))")


def prior(message: Message) -> float:
    """How likely a message is to be a cause, judged by itself."""
    score = _PRIORS.get(message.kind, 0.05)
    if message.wrapper:
        score *= 0.55
    if message.survived:
        score *= 0.3
    if len(message.lines) == 1 and " " not in message.lines[0]:
        score *= 0.75
    return score * (1 if message.kind == Kind.ECHO else _SHARES[message.says])


def shape(line: str) -> str:
    """What repeats of one line have in common."""
    return line[:READ].translate(_DIGITS)


def identity(message: Message) -> str:
    """What one failure's reports have in common, wherever each was raised."""
    lines = message.lines[: 1 if len(message.lines[0]) >= _TELLING and not message.lines[0].endswith(":") else 3]
    return " ".join(_PLACE.sub("", line[:READ]).strip() for line in lines)


def by_rule(weighted: Iterable[Scored]) -> list[Scored]:
    """Given in the paste's order, the first of equals wins: later errors tend to follow from it."""
    scored, earlier = [], 0
    for weight, message in weighted:
        scored.append((weight * max(0.96**earlier, 0.7), message))
        earlier += message.kind >= Kind.PHRASE and not message.wrapper and message.says == Says.WHY
    return scored


def settled(scored: list[Scored]) -> list[Scored]:
    """Corrects the scorer's best pick by what is known of all logs. The messages are in the log's order."""
    return earliest_first(_cause_before_closing(scored))


def _cause_before_closing(scored: list[Scored]) -> list[Scored]:
    """A message that does not say why changes places with the best one above it, or just below, that does."""
    best, top = max(scored, key=lambda pair: pair[0])
    if top.says == Says.WHY:
        return scored
    above = [(score, each) for score, each in scored if each.at <= top.end and each.is_real and not each.survived]
    likely = [pair for pair in above if _within(_CLOSING_ODDS[top.says], pair[0], best)]
    least, cause = max(
        (pair for pair in likely if pair[1].says == Says.WHY), key=lambda pair: pair[0], default=(0, None)
    )
    if cause is None:
        return scored
    capped = [(min(score, least) if score > least and each.says < Says.WHY else score, each) for score, each in scored]
    return [(best if each is cause else score, each) for score, each in capped]


def best_first(scored: list[Scored], limit: int) -> list[Scored]:
    return causes_first(list(islice(distinct(scored), limit + _SPARE)))


def earliest_first(scored: list[Scored]) -> list[Scored]:
    """Errors come in bursts, and the first explains the rest: it shares the best score if it comes close to it.

    The messages are in the log's order.
    """
    best, top = max(scored, key=lambda pair: pair[0])
    least = min(max(top.kind, Kind.PHRASE), Kind.LABELLED)
    for place, (score, message) in enumerate(scored):
        if (
            0 <= top.at - message.at <= _BURST
            and message.kind >= least
            and message.says >= top.says
            and _within(_BURST_ODDS, score, best)
        ):
            return [*scored[:place], (best, message), *scored[place + 1 :]]
    return scored


def _within(odds: float, score: float, best: float) -> bool:
    return odds * score * (1 - best) >= best * (1 - score)


def causes_first(ranked: list[Scored]) -> list[Scored]:
    """Put what only accompanies a failure well below the best one."""
    if not ranked or _accompanies(ranked[0][1]):
        return ranked
    most = ranked[0][0] * _SIDE_SHARE
    capped = [(min(score, most) if _accompanies(message) else score, message) for score, message in ranked]
    return sorted(capped, key=lambda pair: -pair[0])


def _accompanies(message: Message) -> bool:
    return message.wrapper or message.survived or message.kind == Kind.WARNING or message.says == Says.THAT


def distinct(scored: Iterable[Scored]) -> Iterator[Scored]:
    """Best first, each failure once. Beside a real error, what is none is left out."""
    ranked = sorted(scored, key=lambda pair: -pair[0])
    real = any(message.kind >= Kind.TEST and not message.survived for _, message in ranked[:5])
    explained = any(message.is_real and message.says == Says.WHY and not message.survived for _, message in ranked[:5])
    reports = defaultdict(list)
    for place, (score, message) in enumerate(ranked):
        weak = message.kind in (Kind.ECHO, Kind.WARNING) or message.survived
        unlikely = not message.is_real and score < ranked[0][0] * _DOUBTFUL_SHARE
        doubtful = explained and (unlikely or message.says == Says.THAT)
        if not place or not (
            (real and weak) or doubtful or (message.kind == Kind.ECHO and ranked[0][1].says == Says.WHY)
        ):
            reports[identity(message) if len(ranked) > 1 else ""].append((score, message))
    for repeats in reports.values():
        best = repeats[0][0]
        likely = [message for score, message in repeats if _within(_REPEAT_ODDS, score, best)]
        yield best, min(likely, key=lambda message: message.at)
