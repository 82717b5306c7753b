"""Finds which earlier reply a post thanks, confirms or refutes."""

from typing import NamedTuple

from fixbase.ingest.normalise.posts import ThreadReply

BRIEF = 10  # words that belong to no cue
OFFERING = frozenset({"solved", "advice", "workaround", "proposal", "order", "suggestion", "cause", "released"})
_LOOKED_BACK = 10


class Reactions(NamedTuple):
    """The later posts that speak of one reply."""

    worked: list[ThreadReply]
    failed: list[ThreadReply]
    thanked: list[ThreadReply]


NO_REACTIONS = Reactions([], [], [])


def reactions_to(replies: list[ThreadReply]) -> dict[ThreadReply, Reactions]:
    found: dict[ThreadReply, Reactions] = {}
    helpers: list[ThreadReply] = []
    for reply in replies:
        cues = reply.cues
        reacts = cues.ends_well or not cues.cues.isdisjoint(("thanks", "fails"))
        if reacts and helpers:
            meant = _addressee(reply, helpers[-_LOOKED_BACK:])
            reactions = found.setdefault(meant, Reactions([], [], []))
            if _confirms(reply, meant):
                reactions.worked.append(reply)
            elif "fails" in cues.cues and not cues.ends_well:
                reactions.failed.append(reply)
            if "thanks" in cues.cues:
                reactions.thanked.append(reply)
        only_talks = (reacts or "me_too" in cues.cues) and cues.plain_size() < 5 and not cues.has_code
        if not (reply.by_asker or only_talks):
            helpers.append(reply)
    return found


def echo(reply: ThreadReply, other: ThreadReply) -> int:
    return len(reply.long_words & other.long_words)


def _confirms(reply: ThreadReply, earlier: ThreadReply) -> bool:
    """After "Open the firewall", true for "Works now" and for "The firewall it was, thanks".

    False for "Thanks, I will try the firewall", and for "Turns out it was a typo", which is a fix of its own.
    """
    cues = reply.cues
    if cues.ends_well:
        return "solved" not in cues.cues or "thanks" in cues.cues or echo(reply, earlier) > 0
    is_open = cues.asks or not cues.cues.isdisjoint(("fails", "aside", "negation", "doubt", "me_too"))
    return "thanks" in cues.cues and cues.size < BRIEF and not is_open and echo(reply, earlier) > 0


def _addressee(reply: ThreadReply, helpers: list[ThreadReply]) -> ThreadReply:
    """The post that "it works" is about: the one replied to, quoted or named, else the one it echoes, else the last."""
    if len(helpers) == 1:
        return helpers[0]
    prose, target = reply.cues.prose.casefold(), reply.answer.reply_to
    pointed = [other for other in helpers if other is reply.quotes or (target and other.answer.id == target)]
    named = [other for other in helpers if len(name := other.answer.author or "") > 2 and name.casefold() in prose]
    offering = [other for other in helpers if not other.cues.cues.isdisjoint(OFFERING) or other.cues.plain_size()]
    may_echo = reply.cues.ends_well or reply.cues.size < BRIEF
    return max(
        reversed(pointed or named or offering or helpers),
        key=lambda other: (min(echo(reply, other), 3) if may_echo else 0, other.answer.score or 0),
    )
