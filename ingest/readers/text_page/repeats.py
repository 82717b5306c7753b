"""Dropping what a page shows twice: previews of the accepted answer, quotes that lost their marks, and signatures."""

from fixbase.ingest.readers.text_page.lines import Line, LineKind
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.seen import Seen
from fixbase.ingest.readers.text_page.vocabulary import Cue

_OPENING_WORDS = 8
_SIGNATURE_LINES = 6


def drop_repeats(posts: list[Post]) -> list[Post]:
    posts = _without_previews(posts)
    _drop_signatures(posts)
    _drop_quotes(posts)
    return [post for post in posts if post.content]


def _without_previews(posts: list[Post]) -> list[Post]:
    """Drops the copy of an answer that is shown under the question. The later one stays, and counts as accepted."""
    earlier: dict[tuple[str, ...], tuple[Post, tuple[str, ...]]] = {}
    previews = set()
    for post in posts[1:]:
        words = tuple(word for line in post.content for word in line.words)
        first, first_words = earlier.get(words[:_OPENING_WORDS], (None, ()))
        if first and len(words) >= 4 and words[: len(first_words) - 2] == first_words[:-2]:
            marked = first.has(Cue.ACCEPTED, Cue.PREVIEW, Cue.ANSWER) or (
                first is posts[1] and posts[0].has(Cue.PREVIEW)
            )
            if marked or words == first_words or first.content[-1].text.endswith(("…", "...")):
                previews.add(first)
                post.previewed = marked and not (
                    first.opens_with(Cue.ANSWER) and post.opens_with(Cue.ANSWER) and first.head[-1].text[-1].isdigit()
                )
                post.head = [line for line in first.head if line.says(Cue.ANSWERS)] + post.head
        earlier[words[:_OPENING_WORDS]] = post, words
    return [post for post in posts if post not in previews]


def _drop_signatures(posts: list[Post]) -> None:
    """Marks as chrome the lines after "--", and closing lines that an author's previous post has too."""
    last_by: dict[str, list[Line]] = {}
    for post in posts:
        ending = post.lines[1:][-_SIGNATURE_LINES:]
        for at, line in enumerate(ending):
            ruled = (
                line.says(Cue.RULE)
                and line.text[0] == "_"
                and not any(other.is_code and not other.is_label and not other.chrome for other in ending[at + 1 :])
            )
            if line.kind is not LineKind.FENCED and (ruled or (line.text == "--" and not line.raw.startswith(" "))):
                for signed in ending[at:]:
                    signed.chrome = True
        content = post.content
        if author := post.author:
            before = last_by.get(author, [])
            for line, other in zip(content[:0:-1], before[:0:-1], strict=False):
                if line.text != other.text or line.is_code:
                    break
                line.chrome = other.chrome = True
            last_by[author] = content


def _drop_quotes(posts: list[Post]) -> None:
    """Marks as chrome the lines under "Ann wrote:", or at a post's start, that repeat an earlier post."""
    seen = Seen()
    names: set[str] = set()
    for post in posts:
        quoting, opening, fresh = any(line.says(Cue.QUOTE) for line in post.head[-2:]), True, []
        for line in post.lines:
            if line.text.rstrip(":") in names and line.text.endswith(":"):
                line.chrome, line.roles = True, {Cue.QUOTE}
            if line.chrome:
                quoting = line.says(Cue.QUOTE) or (quoting and not line.says(Cue.UNQUOTE))
            elif (
                line.kind is not LineKind.FENCED
                and seen.holds(line)
                and (quoting or (opening and line.kind is LineKind.PROSE and line.size > 5))
            ):
                line.chrome = True
            else:
                quoting = opening = False
                fresh.append(line)
        for line in fresh:
            seen.add(line)
        names.add(post.author or ":")
