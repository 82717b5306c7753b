"""What the reply model sees: each reply's own signs, and those of the posts around it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixbase.ingest.normalise.cues import lexicon
from fixbase.ingest.normalise.posts import ThreadReply
from fixbase.ingest.normalise.replies.reactions import NO_REACTIONS, OFFERING, echo, reactions_to

_CHANGE_LINK = re.compile(r"/(?:pull|commit|merge_requests)/[0-9a-f]")
# These start at a rare character, so that `re` skips ahead instead of trying each place.
_THREAD_LINK = re.compile(r"/(?:issues|t|browse|questions)/|#\d{2}")
_TICKET = re.compile(r"[A-Z](?<!\w.)[A-Z]{1,9}-\d{2}")
_VERSION = re.compile(r"\.(?<=\d.)\d")
# A flag, a path or an identifier: `-v`, `~/bin`, `max_age`.
_TECHNICAL = re.compile(r"[-~./_=@](?:(?<!\S.)(?:(?<=-)-?[a-z]|(?<=[~.])/\w|(?<=/)\w)|(?<=[a-z][_=@])[a-z])")

_CUES = """solved works fails me_too follow_up advice workaround proposal planning order suggestion cause released
intended request aside reproduction thanks personal change culprit negation doubt praise""".split()  # noqa: SIM905
_OWN = [
    *("by_asker", "votes", "size", "plain_size", "chatter_size", "questions", "opens_asking", "ends_asking"),
    *("ends_well", "reports_change", "code_block", "code", "link", "change_link", "thread_link", "version"),
    *("technical", "asks_advice", "offers", "troubled", "opens_with_deed"),
    *_CUES,
]
_IN_THREAD = ["tracker", "fixed", "longest", "position", "to_end", "helpers_before", "asker_posts_after", "to_asker"]
_IN_THREAD += ["confirmed", "seconded", "refuted", "thanked", "echo", "echoed", "successes_before", "successes_after"]
WORD_SCORES = ["fix_words", "useful_words", "success_words"]
_NEIGHBOURS = ["previous", "next", "askers_next", "askers_last"]
_SHOWN = ["by_asker", "size", "questions", "ends_well", "fails", "thanks", "offers", "code_block", *WORD_SCORES]
_COMPARED = ["fix_words", "useful_words", "success_words", "offers"]
NAMES = [
    *_OWN,
    *WORD_SCORES,
    "english",
    *_IN_THREAD,
    *(f"{neighbour}_{name}" for neighbour in _NEIGHBOURS for name in _SHOWN),
    *(f"{side}_{name}" for side in ("best_before", "best_after", "lead") for name in _COMPARED),
]
_NONE = -9.0


class Discussion(NamedTuple):
    """The replies of one thread, without those of bots."""

    replies: list[ThreadReply]
    tracker: bool
    fixed: bool
    english: bool


class Signs(NamedTuple):
    """A row for each reply of some discussions."""

    own: NDArray[np.float32]
    in_thread: NDArray[np.float32]
    neighbours: NDArray[np.int64]  # rows, or -1
    thread: NDArray[np.int64]
    english: NDArray[np.bool_]


def terms_of(reply: ThreadReply) -> set[str]:
    """Words and pairs of words. "Did it work?" gives "did", "^ did", "did it", "work ?" and so on."""
    words: list[str] = []
    for sentence in reply.cues.sentences:
        words += ("^", *sentence.words, "?" if sentence.asks else ".")
    return {*words, *map(" ".join, pairwise(words))}


def signs_of(discussions: Sequence[Discussion]) -> Signs:
    own: list[list[float]] = []
    in_thread: list[list[float]] = []
    neighbours: list[list[int]] = []
    for discussion in discussions:
        rows, near = _context(discussion, len(own))
        own += map(_own, discussion.replies)
        in_thread += rows
        neighbours += near
    thread = np.repeat(np.arange(len(discussions)), [len(discussion.replies) for discussion in discussions])
    english = np.array([one.english and reply.lexicon is lexicon() for one in discussions for reply in one.replies])
    return Signs(np.array(own, np.float32), np.array(in_thread, np.float32), np.array(neighbours), thread, english)


def table_of(signs: Signs, word_scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """The columns of `NAMES`. The word weights know only English, so they count for nothing in other languages."""
    own = np.column_stack([signs.own, word_scores * signs.english[:, None]])
    shown = own[:, [NAMES.index(name) for name in _SHOWN]]
    around = np.vstack([shown, np.full(len(_SHOWN), _NONE)])[signs.neighbours].reshape(len(own), -1)
    compared = own[:, [NAMES.index(name) for name in _COMPARED]].astype(np.float64)
    before = _best_so_far(compared, signs.thread)
    after = _best_so_far(compared[::-1], -signs.thread[::-1])[::-1]
    lead = compared - np.maximum(before, after)
    return np.column_stack([own, signs.english, signs.in_thread, around, before, after, lead]).astype(np.float32)


def _best_so_far(values: NDArray[np.float64], thread: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each row, the greatest value in the earlier rows of its thread."""
    # Whole numbers stay exact when each thread is lifted clear of the last, so no thread depends on its batch.
    floor = thread[:, None] * 1e6
    best = np.maximum.accumulate(np.round(values * 100) + floor)
    earlier = np.vstack([np.full(values.shape[1], -np.inf), best[:-1]])
    return np.asarray(np.maximum((earlier - floor) / 100, _NONE))


def _own(reply: ThreadReply) -> list[float]:
    cues, sentences, prose = reply.cues, reply.cues.sentences, reply.cues.prose
    stated = dict.fromkeys(_CUES, 0)
    for sentence in sentences:
        for cue in sentence.cues:
            if cue in stated and (not sentence.asks or cue in ("suggestion", "request")):
                stated[cue] += 1
    return [
        reply.by_asker,
        reply.answer.score or 0,
        cues.size,
        cues.plain_size(),
        cues.chatter_size(),
        sum([sentence.asks for sentence in sentences]),
        bool(sentences) and sentences[0].asks,
        bool(sentences) and sentences[-1].asks,
        cues.ends_well,
        cues.reports_change(),
        cues.has_block,
        cues.has_code,
        cues.has_link,
        cues.has_link and bool(_CHANGE_LINK.search(prose)),
        bool(_THREAD_LINK.search(prose, 0, 300) or _TICKET.search(prose, 0, 300)),
        bool(_VERSION.search(prose, 0, 300)),
        bool(_TECHNICAL.search(prose, 0, 300)),
        any(s.asks and not s.cues.isdisjoint(OFFERING) for s in sentences),
        sum([not s.cues.isdisjoint(OFFERING) and s.cues.isdisjoint(("request", "aside")) for s in sentences]),
        "me_too" in cues.cues,
        any(s.words[0].endswith("ed") and not s.asks for s in sentences[:2]),  # "Renewed the key."
        *stated.values(),
    ]


def _context(discussion: Discussion, first_row: int) -> tuple[list[list[float]], list[list[int]]]:
    """The `_IN_THREAD` columns of each reply, and the rows of its `_NEIGHBOURS`."""
    replies, count = discussion.replies, len(discussion.replies)
    reactions = reactions_to(replies)
    askers = [at for at, reply in enumerate(replies) if reply.by_asker]
    all_successes = sum([reply.cues.ends_well for reply in replies])
    longest = max([reply.cues.size for reply in replies], default=0)
    rows: list[list[float]] = []
    neighbours = []
    asked = successes = 0
    for at, reply in enumerate(replies):
        helpers = at - asked
        asked += reply.by_asker
        askers_left = len(askers) - asked
        next_asker, last_asker = (askers[asked], askers[-1]) if askers_left else (-1, -1)
        worked, failed, thanked = reactions.get(reply, NO_REACTIONS)
        earlier = replies[max(0, at - 2) : at] if reply.cues.ends_well else []
        rows.append(
            [
                *(discussion.tracker, discussion.fixed, longest, at, count - 1 - at, helpers, askers_left),
                next_asker - at if askers_left else 0,
                any(other.by_asker for other in worked),
                any(not other.by_asker for other in worked),
                *(bool(failed), bool(thanked)),
                max([echo(reply, other) for other in earlier], default=-1),
                max([echo(reply, other) for other in worked], default=-1),
                *(successes, all_successes - successes - reply.cues.ends_well),
            ]
        )
        successes += reply.cues.ends_well
        near = [at - 1, at + 1, next_asker, last_asker]
        neighbours.append([first_row + other if 0 <= other < count else -1 for other in near])
    return rows, neighbours
