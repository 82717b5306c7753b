"""Finds the comment that tells how a ticket was fixed."""

from fixbase.ingest.normalise.posts import ThreadReply
from fixbase.ingest.normalise.replies.model import Chances
from fixbase.ingest.normalise.sentences import Sentence

_LIKELY, _ONLY_TALK = 0.5, 0.75
_FEW_COMMENTS, _FEW_WORDS = 4, 40


def closing_fix(replies: list[ThreadReply], chances: dict[ThreadReply, Chances]) -> ThreadReply | None:
    """The last comment that is more than status, unless it is a question, a test report or one turn of a debate."""
    closing = next((reply for reply in reversed(replies) if _says_more_than_status(reply)), None)
    if closing is None:
        return None
    cues, chance = closing.cues, chances[closing]
    is_plain = not cues.asks and cues.cues.isdisjoint(("reproduction", "request", "planning", "fails", "me_too"))
    is_short = len(replies) <= _FEW_COMMENTS and cues.size <= _FEW_WORDS
    is_fix = chance.fix >= _LIKELY or (is_plain and (is_short or chance.talk <= _ONLY_TALK))
    return closing if is_fix and chance.pointer < _LIKELY else None


def _says_more_than_status(reply: ThreadReply) -> bool:
    """True for "Quota raised. Closing." False for "Closing as fixed" and for the reporter's "Works again, thanks"."""
    cues = reply.cues
    if cues.has_code or cues.has_link or "change" in cues.cues or any(map(_is_deed, cues.sentences)):
        return True
    if reply.by_asker and not cues.cues.isdisjoint(("thanks", "works")):
        return "solved" in cues.cues and cues.size >= 2
    told = [s for s in cues.sentences if s.cues.isdisjoint(("aside", "released"))]
    return sum(s.size for s in told if s.size > 4 or s.cues.isdisjoint(("thanks", "works"))) >= 2


def _is_deed(sentence: Sentence) -> bool:
    """True for "Rebooted the switch, all good now", and false for "Resolved in the last build"."""
    return sentence.words[0].endswith("ed") and sentence.size >= 2 and sentence.cues.isdisjoint(("released", "aside"))
