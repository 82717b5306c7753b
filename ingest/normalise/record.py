"""Assembles a record from a thread."""

import hashlib
from collections.abc import Iterable

from fixbase.ingest.normalise.blocks import Block, join_blocks, markdown_of, printed_of, prose_of
from fixbase.ingest.normalise.errors import MAX_ERRORS, all_errors, errors_in, mentions_failure
from fixbase.ingest.normalise.markdown_writer import as_printed, clean, web_url
from fixbase.ingest.normalise.markup import to_blocks
from fixbase.ingest.normalise.posts import ThreadPosts, posts_of
from fixbase.ingest.normalise.replies import Offer, SortedThread, sort_replies
from fixbase.ingest.normalise.sites import licence_of
from fixbase.ingest.threads import Thread
from fixbase.kb.failures.posts import errors_in_posts
from fixbase.kb.records import Record, Solution

_MAX_MADE_TITLE = 120
_LONG_LISTING = 2000  # in an answer, a block this long is a program and no quoted message
_RULE = Block("prose", "---")


def normalise(thread: Thread) -> Record:
    """The record of a thread that is already redacted and has its final id. Pure and deterministic."""
    return normalise_all([thread])[0]


def normalise_all(threads: Iterable[Thread]) -> list[Record]:
    """Takes each step for all threads at once, which `bench/normaliser.py` shows to be much faster than a loop."""
    parts = sort_replies(posts_of(threads))
    asked = errors_in_posts(
        ["" if _gives_errors(it.posts.thread) else printed_of(it.question) for it in parts], MAX_ERRORS
    )
    quoted = errors_in_posts([_output_in(it.offers) for it in parts], MAX_ERRORS)
    errors = list(map(_errors, parts, asked))
    return list(map(_record, parts, errors, quoted))


def _errors(parts: SortedThread, in_question: list[str]) -> list[str]:
    posts = parts.posts
    if _gives_errors(posts.thread):
        return _unique(clean(error).strip("\n") for error in posts.thread.errors)
    errors = all_errors(in_question, parts.question, _follow_ups(parts), posts)
    if parts.offers and not parts.question:  # all that is known of the problem is in the answer
        answer = parts.offers[0].reply.blocks
        return _unique([*errors, *all_errors(errors_in(answer), answer, [], posts)])[:MAX_ERRORS]
    return errors


def _follow_ups(parts: SortedThread) -> list[Block]:
    return [block for blocks in parts.follow_ups for block in (_RULE, *blocks)]


def _record(parts: SortedThread, errors: list[str], in_solutions: list[str]) -> Record:
    posts, question, offers, follow_ups = parts.posts, parts.question, parts.offers, _follow_ups(parts)
    thread = posts.thread
    return Record(
        id=thread.id or "",
        aliases=thread.former_ids,
        title=posts.title or _made_title(errors, question),
        url=posts.url,
        source=thread.site,
        language=posts.language,
        tags=_unique(" ".join(clean(tag).split()) for tag in thread.tags),
        author=_text(thread.author),
        author_url=web_url(thread.author_url, posts.base),
        licence=_text(licence_of(thread)),
        created=_text(thread.created),
        score=thread.score,
        replies=len(thread.answers),
        problem=markdown_of(question + follow_ups if question else follow_ups[1:]),
        errors=errors,
        quoted_errors=[error for error in in_solutions if error not in errors],
        translations=[t for t in posts.translations.values() if t.language != posts.language],
        solutions=_solutions(offers, posts),
        duplicate_of=[other for other in _unique(thread.duplicate_of) if other != thread.id],
        verified=_text(thread.verified),
        pack=_text(thread.pack),
        stock_names=thread.stock_names,
        phrases=_unique(thread.phrases),
        general=thread.general,
        cause=markdown_of(to_blocks(thread.cause, posts.format, posts.base)) if thread.cause else "",
        team=thread.team,
        path=_text(thread.path),
        anchor=_text(thread.anchor),
        owner=_text(thread.owner),
        reviewed=_text(thread.reviewed),
        alerts=_unique(clean(name).strip() for name in thread.alerts),
        outdated=thread.outdated,
        banner=_text(thread.banner),
        expires=_text(thread.expires),
    )


def _gives_errors(thread: Thread) -> bool:
    """The reader of a page has found all that it quotes. The rest is its writer's prose, and no message."""
    return bool(thread.errors or thread.path)


def _solutions(offers: list[Offer], posts: ThreadPosts) -> list[Solution]:
    solutions: dict[str, Solution] = {}
    ids: set[str] = set()
    licence = licence_of(posts.thread)
    for offer in offers:
        answer, text = offer.reply.answer, markdown_of(offer.reply.blocks)
        if repeated := solutions.get(same := " ".join(text.split())):  # pages show the accepted answer twice
            repeated.score = repeated.score if answer.score is None else max(answer.score, repeated.score or 0)
            repeated.author = repeated.author or _text(answer.author)
            repeated.confirmed |= offer.confirmed
            continue
        name = _text(answer.id) or _digest(same)
        name = f"{name}-{_digest(same)}" if name in ids else name
        ids.add(name)
        solutions[same] = Solution(
            id=name,
            text=text,
            standing=offer.standing,
            score=answer.score,
            accepted=bool(answer.accepted),
            confirmed=offer.confirmed,
            author=_text(answer.author),
            author_url=web_url(answer.author_url, posts.base),
            url=web_url(answer.url, posts.base) or posts.url,
            licence=_text(answer.licence or licence),
            created=_text(answer.created),
            translations=offer.reply.translations,
        )
    return list(solutions.values())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _output_in(offers: list[Offer]) -> str:
    """The code blocks and quotes of the best solutions that may hold an error message."""
    shown = [block for offer in offers[:MAX_ERRORS] for block in offer.reply.blocks if block.kind != "prose"]
    return printed_of([block for block in shown if len(block.text) < _LONG_LISTING and mentions_failure(block)])


def _made_title(errors: list[str], question: list[Block]) -> str:
    text = errors[0] if errors else as_printed(prose_of(question) or join_blocks(question))
    line = next((line for line in text[:2000].split("\n") if line.strip("`#>*- ")), "").strip("#>* ")
    return line if len(line) <= _MAX_MADE_TITLE else line[: _MAX_MADE_TITLE - 1].rsplit(" ", 1)[0] + "…"


def _text(value: str | None) -> str | None:
    return clean(value).strip() or None if value else None


def _unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text.strip()]
