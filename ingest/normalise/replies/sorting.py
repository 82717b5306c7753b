"""Sorts a thread's replies into solutions, the asker's follow-ups, and talk.

The source's own marks decide first: an accepted answer, a ticket's resolution. The reply model judges the rest.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fixbase.ingest.normalise import tidy
from fixbase.ingest.normalise.blocks import Block
from fixbase.ingest.normalise.cues import tokens
from fixbase.ingest.normalise.edits import split_off_fix
from fixbase.ingest.normalise.posts import ThreadPosts, ThreadReply
from fixbase.ingest.normalise.replies.features import Discussion
from fixbase.ingest.normalise.replies.model import Chances, ReplyModel, shipped_model
from fixbase.ingest.normalise.replies.reactions import BRIEF, NO_REACTIONS, OFFERING, echo, reactions_to
from fixbase.ingest.normalise.replies.tickets import closing_fix
from fixbase.ingest.threads import Answer
from fixbase.kb.records import Standing

# Limits on the model's chances. docs/records.md gives the figures that they lead to.
_OPENS = 1.04  # the sum that `_seems_answered` asks for
_OPENS_LENIENTLY = 0.8  # chances stay lower where no word weights or reactions back a reply
_PLAINLY_USEFUL = 0.85
_KEPT = 0.45  # the `_worth` of a reply that is offered
_SLIM = 0.1  # the chance of a fix that is enough for a runner-up
_FIX = 0.72
_CONFIRMED = 0.65
_LIKELY = 0.5
_TO_WAIT_FOR = 0.1  # "Fixed in 2.4" ranks this much lower, since a workaround helps at once
_NO_ANSWER = 0.55  # the chance of talk, above which a short post on a Q&A site is dropped

_ADDED_UP, _RUNNERS_UP = 4, 3  # replies
_VOTED_UP = 3
_SHORT_POST = 400
_BARE = 3  # words that belong to no cue
_NUMBER = re.compile(r"\d")
_MENTION = re.compile(r"\[@[^\]]{1,60}\]\([^)]{0,200}\)")
_BOT_NAME = re.compile(r"(?i)\[bot\]$|[-_ ](?:ro)?bot$|^(?:automoderator|system|discobot|rustbot|bors|dependabot)$")
_TALK = frozenset({"me_too", "request", "thanks", "follow_up", "fails", "aside", "works"})


class Offer(NamedTuple):
    reply: ThreadReply
    standing: Standing
    confirmed: bool = False
    seconded: bool = False  # someone else says that it worked


class SortedThread(NamedTuple):
    posts: ThreadPosts
    question: list[Block]
    follow_ups: list[list[Block]]
    offers: list[Offer]  # best first


def sort_replies(threads: Sequence[ThreadPosts], model: ReplyModel | None = None) -> list[SortedThread]:
    discussions = list(map(discussion_of, threads))
    doubtful = [
        discussion for posts, discussion in zip(threads, discussions, strict=True) if _needs_model(posts, discussion)
    ]
    chances: dict[ThreadReply, Chances] = {}
    if doubtful:
        for discussion, row in zip(doubtful, (model or shipped_model()).chances(doubtful), strict=True):
            chances.update(zip(discussion.replies, row, strict=True))
    return [_sorted(posts, discussion, chances) for posts, discussion in zip(threads, discussions, strict=True)]


def discussion_of(posts: ThreadPosts) -> Discussion:
    # The last word keeps "Fixed" from being read as a title's status, which may as well be "Duplicate".
    resolution = posts.lexicon.label([*tokens(posts.thread.resolution or ""), "_"])[0]
    return Discussion(
        [reply for reply in posts.replies if reply.blocks and (posts.is_teams_own or not _is_noise(reply))],
        tracker=posts.kind in ("tracker", "ticket"),
        fixed="fix_heading" in resolution,
        english=posts.language == "en",
    )


def _needs_model(posts: ThreadPosts, discussion: Discussion) -> bool:
    if posts.kind not in ("qa", None):
        return bool(discussion.replies)
    return not posts.is_teams_own and any(_is_unvoted(reply) or _may_be_talk(reply) for reply in discussion.replies)


def _sorted(posts: ThreadPosts, discussion: Discussion, chances: dict[ThreadReply, Chances]) -> SortedThread:
    replies = discussion.replies
    if posts.is_teams_own:
        return SortedThread(posts, posts.question, [], _best_first([Offer(reply, "fix") for reply in replies], {}))
    answers = _answers(replies, chances) if posts.kind in ("qa", None) else []
    if posts.kind == "qa" or (posts.kind is None and (len(answers) == len(replies) or len(replies) == 1)):
        offers = _best_first(_with_reactions(answers, replies, chances), {})
    else:
        offers = _best_first(_with_reactions(_likely(discussion, chances), replies, chances), chances)
    is_fixed_ticket = posts.kind == "ticket" and discussion.fixed
    if is_fixed_ticket and not any(r.answer.accepted for r in replies) and (closing := closing_fix(replies, chances)):
        confirmed = any(offer.confirmed for offer in offers if offer.reply is closing)
        offers = [Offer(closing, "fix", confirmed), *(offer for offer in offers if offer.reply is not closing)]
    offered = {offer.reply for offer in offers}
    follow_ups = [reply.blocks for reply in replies if reply not in offered and _adds_to_question(reply)]
    question, own_fix, solved = split_off_fix(posts.question, posts.lexicon, on_tracker=discussion.tracker)
    if own_fix:
        thread = posts.thread
        answer = Answer(id="question", author=thread.author, author_url=thread.author_url, created=thread.created)
        edit = Offer(ThreadReply(answer, own_fix, posts.lexicon, by_asker=True), "fix", solved)
        better = sum(bool(offer.reply.answer.accepted) if solved else offer.standing == "fix" for offer in offers)
        offers.insert(better, edit)
        question = tidy.without_courtesies(question, posts.lexicon, signed=False)
    return SortedThread(posts, question, follow_ups, offers)


def _answers(replies: list[ThreadReply], chances: dict[ThreadReply, Chances]) -> list[Offer]:
    """Where posts are meant as answers, all but plain talk is offered. One with no votes must read like a fix."""
    offers = []
    for reply in replies:
        chance = chances.get(reply)
        if chance and _may_be_talk(reply) and chance.talk > _NO_ANSWER:
            continue
        unbacked = chance and _is_unvoted(reply) and (chance.fix < _LIKELY or (reply.answer.score or 0) < 0)
        offers.append(Offer(reply, "suggestion" if unbacked else "fix"))
    return offers


def _likely(discussion: Discussion, chances: dict[ThreadReply, Chances]) -> list[Offer]:
    """The replies of a discussion that are worth offering, if it seems to have been answered at all."""
    replies = discussion.replies
    if not (any(reply.answer.accepted for reply in replies) or _seems_answered(discussion, chances)):
        return []
    candidates = [reply for reply in replies if reply.answer.accepted or _has_content(reply)]
    best = sorted(candidates, key=lambda reply: chances[reply].fix, reverse=True)[:_RUNNERS_UP]
    runners_up = [reply for reply in best if chances[reply].fix >= _SLIM and _is_statement(reply)]
    offers = [
        Offer(reply, _standing(reply, chances[reply]))
        for reply in candidates
        if reply.answer.accepted or _worth(chances[reply]) >= _KEPT or reply in runners_up
    ]
    offers = [offer for offer in offers if offer.standing != "pointer" or _leads_on(offer.reply)] or offers
    if any(offer.standing == "fix" for offer in offers):
        return [offer for offer in offers if offer.standing == "fix" or _adds_to_a_fix(offer, chances[offer.reply])]
    return offers


def _seems_answered(discussion: Discussion, chances: dict[ThreadReply, Chances]) -> bool:
    """One reply is plainly more than talk, or the chances of a fix in a few replies add up."""
    known = [chances[reply] for reply in discussion.replies if _has_content(reply)]
    useful = max((1 - chance.talk for chance in known), default=0)
    fixes = sum(sorted((chance.fix for chance in known), reverse=True)[:_ADDED_UP])
    is_lenient = not discussion.english or _ends_with_help(discussion)
    return useful >= _PLAINLY_USEFUL or useful + fixes >= (_OPENS_LENIENTLY if is_lenient else _OPENS)


def _ends_with_help(discussion: Discussion) -> bool:
    """On a forum, an asker who got what they needed often does not come back."""
    return not discussion.tracker and any(not last.by_asker and _is_statement(last) for last in discussion.replies[-1:])


def _is_statement(reply: ThreadReply) -> bool:
    return reply.cues.plain_size() >= BRIEF and reply.cues.cues.isdisjoint(("request", "me_too"))


def _leads_on(reply: ThreadReply) -> bool:
    """Whether a pointer gives something to look up: a link, or the number of a ticket or release."""
    prose = _MENTION.sub("", reply.cues.prose)
    return "://" in prose or bool(_NUMBER.search(prose))


def _adds_to_a_fix(offer: Offer, chance: Chances) -> bool:
    """Beside a fix, a bare link adds nothing. Nor does a short "that was it", or a remark by the asker."""
    reply = offer.reply
    if reply.cues.size < BRIEF and (offer.standing == "pointer" or _is_confirmation(reply)):
        return False
    return chance.talk < _NO_ANSWER or not _is_askers(reply)


def _is_confirmation(reply: ThreadReply) -> bool:
    cues = reply.cues
    return cues.ends_well and not cues.has_code and cues.cues.isdisjoint(("solved", "workaround", "change"))


def _has_content(reply: ThreadReply) -> bool:
    """False for "Never mind, I fixed it", which is all set phrases, and for a bystander who only chats."""
    cues = reply.cues
    if cues.has_code or cues.has_link or cues.cues & {"order", "advice", "change"}:
        return True
    least = 1 if cues.cues else 2  # a lone word may be thanks in a language that has no cue phrases
    return "released" in cues.cues or (cues.size >= least and not _only_chats(reply))


def _only_chats(reply: ThreadReply) -> bool:
    """True for a helper's "Thanks for the log, ..." or "I have never seen this, ..." that goes on to offer nothing."""
    cues = reply.cues
    if reply.by_asker or cues.ends_well or not cues.cues.isdisjoint(OFFERING | {"culprit", "intended"}):
        return False
    opening = cues.sentences[0].cues
    return "thanks" in opening or {"personal", "negation"} <= opening


def _names_no_cure(reply: ThreadReply) -> bool:
    """True for "This has been fixed, thanks". False for "Fixed in 2.1" and "Fixed by raising the quota"."""
    cues = reply.cues
    says_how = cues.has_code or cues.cues & {"change", "advice", "order", "solved", "workaround"}
    return "released" in cues.cues and cues.size <= _BARE and not (says_how or _NUMBER.search(cues.prose))


def _worth(chance: Chances) -> float:
    """A fix is worth twice as much as a guess or a pointer."""
    return 2 * chance.fix + chance.guess + chance.pointer


def _standing(reply: ThreadReply, chance: Chances) -> Standing:
    if _names_no_cure(reply) and not reply.answer.accepted:
        return "pointer"
    # Readers also vote for thanks and for complaints that they share.
    backs = chance.fix + chance.guess >= _CONFIRMED and reply.cues.cues.isdisjoint(("thanks", "me_too"))
    voted_up = (reply.answer.score or 0) >= _VOTED_UP and backs
    if reply.answer.accepted or voted_up or chance.fix >= _FIX:
        return "fix"
    return "pointer" if chance.pointer > max(chance.fix, chance.guess) else "suggestion"


def _with_reactions(
    offers: list[Offer], replies: list[ThreadReply], chances: dict[ThreadReply, Chances]
) -> list[Offer]:
    """Marks the offers that are said to work. Drops those that the asker tried in vain, and those that only agree."""
    if not (offers and any(reply.by_asker or reply in chances for reply in replies)):
        return offers
    reactions, marked, echoes = reactions_to(replies), [], set()
    for offer in offers:
        reply, is_fix = offer.reply, offer.standing == "fix"
        worked, failed, thanked = reactions.get(reply, NO_REACTIONS)
        in_vain = not worked and any(post.by_asker and post.cues.size < 2 * BRIEF for post in failed)
        if (in_vain or reply in echoes) and not reply.answer.accepted and (reply.answer.score or 0) < _VOTED_UP:
            continue
        # "The longer timeout fixes it" after "Raise the timeout" leaves no doubt which post is meant.
        agreeing = [post for post in worked if post.cues.size < BRIEF and not post.cues.has_code and echo(post, reply)]
        if is_fix or chances[reply].fix >= (_LIKELY if agreeing else _CONFIRMED):
            echoes.update(agreeing)
            confirmed = any(post.by_asker for post in worked) or (reply.by_asker and reply.cues.ends_well)
            seconded = bool(agreeing) or any(post in thanked for post in worked)
            offer = Offer(reply, "fix" if confirmed or seconded else offer.standing, confirmed, seconded)
        marked.append(offer)
    return marked


def _best_first(offers: list[Offer], chances: dict[ThreadReply, Chances]) -> list[Offer]:
    """Without chances, every vote counts. In a discussion one or two are a courtesy, and the chances decide."""

    def rank(offer: Offer) -> tuple[float, ...]:
        answer, chance, is_fix = offer.reply.answer, chances.get(offer.reply), offer.standing == "fix"
        votes = answer.score or 0
        if chance is None:
            return bool(answer.accepted), offer.confirmed, is_fix, votes
        sureness = min(chance.fix, _FIX) - _TO_WAIT_FOR * ("released" in offer.reply.cues.cues)
        counted = votes if is_fix and votes >= _VOTED_UP else 0
        return bool(answer.accepted), offer.seconded, offer.confirmed, is_fix, counted, sureness

    return sorted(offers, key=rank, reverse=True)


def _adds_to_question(reply: ThreadReply) -> bool:
    """Whether the asker tells more of the problem."""
    if not _is_askers(reply):
        return False
    cues = reply.cues
    if cues.ends_well and not cues.asks:
        return False
    content = sum(s.size for s in cues.sentences if s.cues.isdisjoint(("thanks", "aside", "me_too")))
    return cues.has_code or "fails" in cues.cues or content >= (10 if "thanks" in cues.cues else 4)


def _is_askers(reply: ThreadReply) -> bool:
    """Where a page shows no authors, an opening such as "Here is my log" gives the asker away."""
    unknown = reply.answer.by_asker is None and not reply.answer.author
    return reply.by_asker or (unknown and any("follow_up" in first.cues for first in reply.cues.sentences[:1]))


def _is_unvoted(reply: ThreadReply) -> bool:
    answer = reply.answer
    return not answer.accepted and answer.score is not None and answer.score <= 0


def _is_short(reply: ThreadReply) -> bool:
    """A few sentences, with no code block."""
    return all(block.kind != "code" for block in reply.blocks) and sum(len(b.text) for b in reply.blocks) <= _SHORT_POST


def _may_be_talk(reply: ThreadReply) -> bool:
    if reply.answer.accepted or (reply.answer.score or 0) > 1 or not _is_short(reply):
        return False
    cues = reply.cues
    return reply.by_asker or cues.asks or not cues.cues.isdisjoint(_TALK) or not (cues.sentences or cues.has_link)


def _is_noise(reply: ThreadReply) -> bool:
    """A bot's post, an advert, or a placeholder such as "[deleted]"."""
    answer = reply.answer
    if answer.is_bot or (answer.is_bot is None and answer.author and _BOT_NAME.search(answer.author[-40:])):
        return not answer.accepted
    if not _is_short(reply):
        return False
    if "placeholder" in reply.cues.cues and reply.cues.size <= 5:
        return True
    return not answer.accepted and not reply.cues.cues.isdisjoint(("bot", "advert")) and (answer.score or 0) <= 0
