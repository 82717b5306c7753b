"""Tells fixes from the other replies, and finds the fix that the asker confirmed."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fixbase.ingest.normalise import tidy
from fixbase.ingest.normalise.blocks import Block, join_blocks
from fixbase.ingest.normalise.cues import tokens
from fixbase.ingest.normalise.edits import split_off_fix
from fixbase.ingest.normalise.posts import ThreadPosts, ThreadReply
from fixbase.ingest.normalise.sentences import PostCues
from fixbase.ingest.normalise.sites import Venue, venue_of
from fixbase.ingest.threads import Answer
from fixbase.kb.records import Standing

_BOT_NAME = re.compile(r"(?i)\[bot\]$|[-_ ](?:ro)?bot$|^(?:automoderator|system|discobot|rustbot|bors|dependabot)$")
_PATCH_LINK = re.compile(r"/(?:pull|commit|merge_requests)/[0-9a-f]")
_TECHNICAL = re.compile(r"`[^`\n]{1,100}`|(?<!\S)(?:--?[a-z][\w-]+|[~.]?/[\w./-]*\w|[A-Za-z]{2,30}[_=]\w+)")
_DIGIT = re.compile(r"\d")
_SHORT_POST = 400
_BRIEF = 30
_CANDIDATES = 10
_OPENING_REPLIES = 3
_TELLING = ("solved", "workaround", "cause", "culprit", "change", "released")
_SPOILS_ADVICE = ("request", "aside", "me_too", "reproduction", "follow_up")


class ReplyRole(Enum):
    FIX = auto()
    HINT = auto()
    """Worth offering, after the fixes: an explanation, a suggestion put as a question, the release that has the fix."""
    PATCH = auto()
    """A bare link to a change. Offered only when there is nothing else."""
    FOLLOW_UP = auto()
    CONFIRMATION = auto()
    CHATTER = auto()
    NOISE = auto()


_OFFERS = (ReplyRole.FIX, ReplyRole.HINT)


class Offer(NamedTuple):
    reply: ThreadReply
    standing: Standing
    confirmed: bool


class SortedThread(NamedTuple):
    posts: ThreadPosts
    question: list[Block]
    follow_ups: list[list[Block]]
    offers: list[Offer]


def sort_replies(threads: list[ThreadPosts]) -> list[SortedThread]:
    return list(map(_sorted, threads))


def _sorted(posts: ThreadPosts) -> SortedThread:
    thread, venue = posts.thread, venue_of(posts.thread)
    judged = {reply: _Judged(**vars(reply)) for reply in posts.replies}
    replies = list(judged.values())
    for reply in replies:
        reply.quotes = reply.quotes and judged[reply.quotes]
    assign_roles(replies, venue)
    question, own_fix, solved = split_off_fix(posts.question, posts.lexicon, on_tracker=venue is Venue.TRACKER)
    if own_fix:
        answer = Answer(id="question", author=thread.author, author_url=thread.author_url, created=thread.created)
        edit = _Judged(answer, own_fix, posts.lexicon, by_asker=True, role=ReplyRole.FIX, confirmed=solved)
        replies.insert(0 if solved else len(replies), edit)
        question = tidy.without_courtesies(question, posts.lexicon)
    fixes = [reply for reply in replies if reply.role in _OFFERS]
    fixes = fixes or [reply for reply in replies if reply.role is ReplyRole.PATCH][:1]
    fixes.sort(key=lambda r: (not r.answer.accepted, not r.confirmed, -(r.answer.score or 0), r.role.value))
    follow_ups = [reply.blocks for reply in replies if reply.role is ReplyRole.FOLLOW_UP]
    return SortedThread(posts, question, follow_ups, [Offer(fix, "fix", fix.confirmed) for fix in fixes])


@dataclass(eq=False)
class _Judged(ThreadReply):
    role: ReplyRole = ReplyRole.NOISE
    confirmed: bool = False

    @cached_property
    def words(self) -> set[str]:
        words = tokens(join_blocks(self.blocks)[:3000])
        pairs = {first + second for first, second in pairwise(words) if len(first + second) == 2}
        return {word for word in words if len(word) > 4} | pairs


def assign_roles(replies: list[_Judged], venue: Venue) -> None:
    """Sets `role` and `confirmed` on each reply."""
    if venue is Venue.UNKNOWN:
        talk = any(_is_no_answer(reply) for reply in replies if not _is_noise(reply))
        venue = Venue.FORUM if talk and len(replies) > 1 else Venue.QA
    helpers: list[_Judged] = []
    for reply in replies:
        if _is_noise(reply):
            continue
        if reply.answer.accepted or (venue is Venue.QA and not _is_no_answer(reply) and not _is_remark(reply)):
            reply.role = ReplyRole.FIX
            reply.confirmed = reply.by_asker and reply.cues.ends_well()
        elif reply.by_asker or _adds_to_question(reply):
            reply.role = _role_of_askers(reply, helpers[-_CANDIDATES:], venue)
        elif venue is Venue.QA:
            reply.role = ReplyRole.CHATTER
        else:
            reply.role = (
                _role_on_tracker(reply) if venue is Venue.TRACKER else _role_on_forum(reply, helpers[-_CANDIDATES:])
            )
        if not reply.by_asker and reply.role is not ReplyRole.FOLLOW_UP:
            helpers.append(reply)


def _is_short(reply: _Judged) -> bool:
    return len(reply.blocks) <= 6 and sum(len(b.text) for b in reply.blocks if b.kind == "prose") <= _SHORT_POST


def _is_noise(reply: _Judged) -> bool:
    answer = reply.answer
    if not reply.blocks:
        return True
    if answer.is_bot or (answer.is_bot is None and answer.author and _BOT_NAME.search(answer.author[-40:])):
        return not answer.accepted
    if any(block.kind == "code" for block in reply.blocks) or not _is_short(reply):
        return False
    reading = reply.cues
    if "placeholder" in reading.cues and reading.size <= 5:
        return True
    return not answer.accepted and not reading.cues.isdisjoint(("bot", "advert")) and (answer.score or 0) <= 0


def _is_no_answer(reply: _Judged) -> bool:
    """Where every post is meant as an answer, only short and plain talk is not one."""
    if reply.answer.accepted or (reply.answer.score or 0) > 1 or not _is_short(reply) or reply.blocks[0].kind == "code":
        return False
    if any(block.kind == "code" for block in reply.blocks) and len(reply.blocks) > 3:
        return False
    reading = reply.cues
    if not reading.cues.isdisjoint(("cause", "suggestion", "released")) or reading.states("solved", "workaround"):
        return False
    if reading.reports_change() and "thanks" not in reading.cues:
        return False
    if _advises(reading) or ("advice" in reading.cues and reading.cues.isdisjoint(("me_too", "aside"))):
        return False
    if not reading.sentences:
        return len(reply.blocks) == 1 and reading.prose.startswith(("@", "/"))
    if "follow_up" in reading.sentences[0].cues:
        return True
    if reading.ends_well():
        seconds = reply.by_asker or not reading.cues.isdisjoint(("thanks", "praise", "me_too"))
        return reading.size < (12 if seconds else 3) and not _TECHNICAL.search(reading.prose) and not reading.has_block
    complains = not reading.cues.isdisjoint(("me_too", "request")) or (reply.by_asker and "fails" in reading.cues)
    if reading.has_code or reading.has_link:
        return complains and (reading.asks or reading.size < 4)
    if complains:
        return reading.asks or (reading.plain_size() < 8 and reading.size < 18)
    stated = sum(sentence.size for sentence in reading.sentences if not sentence.asks)
    if reading.asks:
        return stated < 8 and reading.chatter_size() > stated
    return stated < 10 if "thanks" in reading.cues else stated < 8 and reading.chatter_size() > reading.plain_size()


def _is_remark(reply: _Judged) -> bool:
    """The asker's few words among the answers are an answer only if they tell what was done."""
    if not reply.by_asker or not _is_short(reply):
        return False
    reading = reply.cues
    if reply.answer.reply_to:
        return True
    if "thanks" in reading.cues and reading.size < 4 and not (reading.has_code or reading.has_link):
        return True
    told = reading.has_code or reading.has_link or _advises(reading) or not reading.cues.isdisjoint(_TELLING)
    return reading.size < (20 if "thanks" in reading.cues else 10) and not told and (reply.answer.score or 0) <= 2


def _tells_new_change(reply: _Judged, earlier: list[_Judged]) -> bool:
    """A short "I reinstalled the driver" is a fix, unless it only repeats what someone advised."""
    reading = reply.cues
    if reading.size > _BRIEF or not reading.reports_change() or not reading.cues.isdisjoint(("thanks", "praise")):
        return False
    stems = {word[:5] for word in reply.words}
    return all(len(stems & {word[:5] for word in other.words}) < 2 for other in earlier if other.role in _OFFERS)


def _adds_to_question(reply: _Judged) -> bool:
    """Where a page shows no authors, the asker is known by how the post begins."""
    unknown = reply.answer.by_asker is None and not reply.answer.author
    return unknown and any("follow_up" in sentence.cues for sentence in reply.cues.sentences[:1])


def _advises(reading: PostCues) -> int:
    return reading.states("advice", "proposal", "order", "workaround", unless=_SPOILS_ADVICE)


def _tells_own_fix(reading: PostCues) -> bool:
    """Says how it was solved, not only that it was."""
    if not (reading.states("solved", "workaround") and reading.ends_well()):
        return False
    least = 4 if "thanks" in reading.cues or reading.states("works") else 2
    return reading.has_code or reading.has_link or _size_without_thanks(reading) >= least


def _size_without_thanks(reading: PostCues) -> int:
    return sum(
        sentence.size
        for sentence in reading.sentences
        if not sentence.asks and (sentence.cues.isdisjoint(("thanks", "aside")) or sentence.cues & {"solved", "works"})
    )


def _role_on_forum(reply: _Judged, earlier: list[_Judged]) -> ReplyRole:
    reading = reply.cues
    if "bot" in reading.cues:
        return ReplyRole.NOISE
    if _tells_own_fix(reading) or (len(earlier) < _CANDIDATES and _tells_new_change(reply, earlier)):
        return ReplyRole.FIX
    advice = _advises(reading)
    if _is_troubled(reading):
        if _shows_what_worked(reply, earlier):
            return ReplyRole.FIX
        if reading.asks or not advice:
            explains = reading.states("cause") or (reading.plain_size() >= 30 and "fails" not in reading.cues)
            return ReplyRole.HINT if advice > 1 or (explains and not reading.asks) else ReplyRole.CHATTER
    if advice or reading.states("released", "intended", unless=("aside",)):
        mostly_asks = reading.states("request") + sum(s.asks for s in reading.sentences) > max(1, advice)
        return ReplyRole.HINT if mostly_asks else ReplyRole.FIX
    if reading.states("cause", unless=("request",)):
        return ReplyRole.FIX
    if any("suggestion" in s.cues and "request" not in s.cues and s.size >= 2 for s in reading.sentences):
        return ReplyRole.HINT
    if reading.ends_well():
        return ReplyRole.FIX if _shows_what_worked(reply, earlier) else ReplyRole.CHATTER
    return _role_without_cues(reply, _position(earlier))


def _position(earlier: list[_Judged]) -> int:
    """How far the thread has run. In a short one, questions and me-toos do not count."""
    return len(earlier) if len(earlier) > 2 * _OPENING_REPLIES else sum(other.role in _OFFERS for other in earlier)


def _is_troubled(reading: PostCues) -> bool:
    """Whether the writer has the problem too. A long answer may use the same words in passing."""
    cues = reading.cues if reading.size < 50 else {cue for sentence in reading.sentences[:3] for cue in sentence.cues}
    return "me_too" in cues or ("fails" in cues and "personal" in cues)


def _shows_what_worked(reply: _Judged, earlier: list[_Judged]) -> bool:
    """Tells "clearing /var/cache fixed it" from "this fixed it", which only seconds an earlier post."""
    reading = reply.cues
    if not reading.ends_well() or not reading.cues.isdisjoint(("thanks", "praise")):
        return False
    if "fails" in reading.cues and "me_too" in reading.cues:
        return False
    if reading.has_block or _size_without_thanks(reading) >= 16:
        return True
    said = "\n".join(join_blocks(other.blocks)[:3000] for other in earlier)
    if any(name not in said for name in _TECHNICAL.findall(reading.prose)):
        return True
    first_offer = not any(other.role in _OFFERS for other in earlier)
    return first_offer and _size_without_thanks(reading) >= 3


def _role_without_cues(reply: _Judged, position: int) -> ReplyRole:
    """A plain statement is taken for an answer, but the further a thread runs, the more of it is conversation."""
    reading = reply.cues
    plain, chatter = reading.plain_size(), reading.chatter_size()
    opens_with_thanks = position >= _OPENING_REPLIES and any("thanks" in s.cues for s in reading.sentences[:1])
    if (reply.answer.score or 0) < 0 or "request" in reading.cues or opens_with_thanks:
        return ReplyRole.CHATTER
    if plain < 30 and chatter and (chatter >= plain or "thanks" in reading.cues):
        return ReplyRole.CHATTER
    if reading.has_code and (plain or not reading.sentences):
        return ReplyRole.FIX
    if position < _OPENING_REPLIES and plain >= (3 if "culprit" in reading.cues else 5) and 2 * plain >= reading.size:
        return ReplyRole.FIX
    if position < _OPENING_REPLIES or (reply.answer.score or 0) >= 3:
        return ReplyRole.HINT if plain >= 12 or (reading.has_link and plain) else ReplyRole.CHATTER
    return ReplyRole.HINT if plain >= 12 and "personal" not in reading.cues else ReplyRole.CHATTER


def _role_on_tracker(reply: _Judged) -> ReplyRole:
    """Most of a tracker is developers talking to each other, so a fix has to show itself."""
    reading = reply.cues
    if "bot" in reading.cues:
        return ReplyRole.NOISE
    if reading.states("workaround") and _tells_own_fix(reading):
        return ReplyRole.FIX
    if _names_release(reading):
        return ReplyRole.HINT
    if any(s.asks and "request" in s.cues for s in reading.sentences[:1]):
        return ReplyRole.CHATTER
    if reading.states("intended") and reading.size >= 12:
        return ReplyRole.FIX
    if reading.cues.isdisjoint(("reproduction", "planning", "request")):
        if _tells_own_fix(reading):
            return ReplyRole.FIX
        if reading.states("advice", unless=(*_SPOILS_ADVICE, "fails")) and "me_too" not in reading.cues:
            return ReplyRole.FIX
        popular = (reply.answer.score or 0) >= 3 and reading.plain_size() > reading.chatter_size()
        shown = reading.has_code and reading.size <= 60 and reading.cues.isdisjoint(("fails", "aside"))
        if reading.states("cause") and _advises(reading):
            return ReplyRole.FIX
        if not reading.asks and (popular or (shown and (_advises(reading) or reading.ends_well()))):
            return ReplyRole.FIX
    elif reading.states("advice", unless=(*_SPOILS_ADVICE, "planning", "fails")) > 1:
        return ReplyRole.HINT
    return ReplyRole.PATCH if _links_patch(reading) else ReplyRole.CHATTER


def _names_release(reading: PostCues) -> bool:
    """A post that opens with "fixed in 2.1" answers the question; the same words deep in a discussion do not."""
    opening = [sentence for sentence in reading.sentences[:4] if not sentence.asks]
    said = any("released" in sentence.cues for sentence in opening) and not reading.states("fails", "request")
    return said and (reading.has_block or bool(_DIGIT.search(reading.prose)))


def _links_patch(reading: PostCues) -> bool:
    return (
        reading.size <= 6
        and not reading.asks
        and "aside" not in reading.cues
        and bool(_PATCH_LINK.search(reading.prose))
    )


def _role_of_askers(reply: _Judged, helpers: list[_Judged], venue: Venue) -> ReplyRole:
    reading = reply.cues
    if venue is Venue.TRACKER:
        if _names_release(reading) and not reading.states("solved", "workaround"):
            return ReplyRole.HINT
        if _links_patch(reading):
            return ReplyRole.PATCH
    changed = reading.ends_well() and _tells_new_change(reply, helpers)
    if venue is not Venue.TRACKER and (changed or _names_culprit(reading)):
        reply.confirmed = True
        return ReplyRole.FIX
    testing = "reproduction" in reading.cues and "solved" not in reading.cues
    is_shop_talk = venue is Venue.TRACKER and (testing or "planning" in reading.cues)
    if reading.ends_well() and (not is_shop_talk or "workaround" in reading.cues):
        helper = _helper_meant(reply, helpers)
        unsettled = "request" in reading.cues or ("fails" in reading.cues and reading.asks)
        if _tells_own_fix(reading):
            own = venue is not Venue.TRACKER or not reading.sentences[0].asks
        else:
            size = _size_without_thanks(reading)
            rambles = venue is Venue.TRACKER and size > 50
            own = not (reading.asks or unsettled or rambles) and (reading.has_block or size >= (25 if helper else 6))
        if helper and not unsettled and ("thanks" in reading.cues or ("works" in reading.cues and not own)):
            helper.role, helper.confirmed = ReplyRole.FIX, True
        if own:
            reply.confirmed = "solved" in reading.cues or "works" in reading.cues
            return ReplyRole.FIX
        if not (unsettled or reading.asks):
            return ReplyRole.CONFIRMATION
    content = sum(s.size for s in reading.sentences if s.cues.isdisjoint(("thanks", "aside", "me_too")))
    answered = bool(helpers) and helpers[-1].role is ReplyRole.FIX and not reading.asks
    enough = 10 if "thanks" in reading.cues or answered else 4
    return (
        ReplyRole.FOLLOW_UP if reading.has_code or content >= enough or "fails" in reading.cues else ReplyRole.CHATTER
    )


def _names_culprit(reading: PostCues) -> bool:
    """As in "a semicolon was missing", with no sign that the trouble goes on or that someone else spotted it."""
    settled = reading.cues.isdisjoint(("fails", "me_too", "follow_up", "thanks", "aside")) and not reading.asks
    return settled and "culprit" in reading.cues and 5 <= reading.size <= 30 and "evidence" not in reading.cues


def _helper_meant(reply: _Judged, helpers: list[_Judged]) -> _Judged | None:
    """The post that "it works" is about: the one replied to, quoted or named, else the one it echoes, else the last."""
    prose = reply.cues.prose.casefold()
    offers = [helper for helper in helpers if helper.role in _OFFERS]
    pointed = [
        helper
        for helper in helpers
        if helper is reply.quotes or (reply.answer.reply_to and helper.answer.id == reply.answer.reply_to)
    ]
    named = [
        helper
        for helper in offers
        if len(helper.answer.author or "") > 2 and str(helper.answer.author).casefold() in prose
    ]
    candidates = (
        [helper for helper in pointed if helper.role is not ReplyRole.CHATTER or helper.cues.asks] or named or offers
    )
    if len(candidates) <= 1:
        return next(iter(candidates), None)
    return max(
        reversed(candidates), key=lambda helper: (min(len(helper.words & reply.words), 3), helper.answer.score or 0)
    )
