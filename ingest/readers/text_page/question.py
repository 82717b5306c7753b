"""Finds the question among a page's posts. On a page with no marks, finds where the answer starts."""

import re

from fixbase.ingest.readers.text_page.classifying import read_lines
from fixbase.ingest.readers.text_page.lines import Line, LineKind
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.repeats import drop_repeats
from fixbase.ingest.readers.text_page.vocabulary import BYLINES, Cue
from fixbase.ingest.readers.text_page.voice import advice, answer_start, asking, closes, starts_another

_HEADERS = (*BYLINES, Cue.DATE, Cue.POSITION, Cue.RE, Cue.RANK)
_NO_HEADER = frozenset({Cue.MENU, Cue.NOTICE, Cue.REPEATED, Cue.RULE, Cue.FIELD, Cue.ORNAMENT})
_ONCE_A_POST = frozenset(
    {Cue.DATE, Cue.POSITION, Cue.RE, Cue.SCORE, Cue.ANSWER, Cue.ANSWERS, Cue.REPLIES, Cue.ASIDE, Cue.ANSWERED}
)
_NEW_POST = frozenset({Cue.ANSWER, Cue.ANSWERS, Cue.REPLIES, Cue.ASIDE})
_LONG_PAGE = 40
_FIRST = re.compile(r"(?:^|#)1(?![\d/.-])")


def question_and_replies(posts: list[Post], *, titled: bool) -> tuple[Post, list[Post]]:
    _forget_false_name(posts)
    posts = drop_repeats(_without_strays(_without_blurbs(_from_question_on(posts))))
    if not posts:
        return Post([]), []
    first = posts[0]
    if titled and _is_answer(first):
        return Post([]), posts
    if len(posts) == 1 and first.content[0].kind is LineKind.QUOTED:
        return _quoted_question(first)
    opened = any(post.opens_with(*_HEADERS, Cue.ANSWER, Cue.ANSWERS, Cue.NUMBER, Cue.SCORE) for post in posts[1:])
    if not opened and any(post.has(Cue.LIKES) and not post.has(Cue.DATE) for post in posts):
        posts = [part for post in posts for part in _cut_at_wide_gaps(post)]
    elif len(posts) == 2 and posts[1].head and posts[1].head[-1].says(Cue.ANSWERS) and not posts[1].has(Cue.DATE):
        posts = [first, *_cut_at_wide_gaps(posts[1])]
    return (posts[0], posts[1:]) if len(posts) > 1 else _cut_by_voice(first, titled=titled)


def _forget_false_name(posts: list[Post]) -> None:
    """If every post seems signed by one name, that is a label of the site's, and another name nearby is taken."""
    names = {post.author for post in posts}
    if len(posts) < 2 or len(names) > 1 or (name := names.pop()) is None:
        return
    signing = [line for post in posts for line in post.head + post.foot if line.name == name]
    for line in signing:
        line.name = ""
    if len(posts) < 3 and len({post.author for post in posts} - {None}) < 2:
        for line in signing:
            line.name = name


def _weight_as_question(post: Post) -> int:
    content = post.content
    asks = any(asking(line) for line in content)
    return asks + any(line.troubled for line in content) + any(line.is_code and not line.is_label for line in content)


def _leaning(post: Post) -> int:
    """Positive for advice, negative for asking."""
    return sum(advice(line) - asking(line) for line in post.content)


def _from_question_on(posts: list[Post]) -> list[Post]:
    """Drops what stands before the question, such as "Welcome to our forum" above the post marked "#1"."""
    for at, post in enumerate(posts[1:5], 1):
        before = posts[at - 1]
        labelled = post.opens_with(Cue.SUBJECT, Cue.QUESTION) or post.has(Cue.ASKED)
        if post.opens_with(Cue.ANSWER, Cue.ANSWERS, Cue.ACCEPTED, Cue.RE) and not labelled:
            break
        first = any(line.says(Cue.POSITION) and _FIRST.search(line.text) for line in post.head)
        weight, earlier_weight = _weight_as_question(post), _weight_as_question(before)
        if first or labelled:
            found = (weight > earlier_weight and any(line.size > 3 for line in post.content)) or (
                weight == earlier_weight and not before.opens_with(*_HEADERS)
            )
        else:
            found = not earlier_weight and weight > 0 and _leaning(post) <= 0 and _leaning(before) <= 0
            found = found and not (before.opens_with(Cue.POSITION) or any(map(advice, post.content[:1])))
        if found and earlier_weight < 2:
            post.head = [line for earlier in posts[:at] for line in earlier.head + earlier.foot] + post.head
            return posts[at:]
        if earlier_weight:
            break
    return posts


def _without_blurbs(posts: list[Post]) -> list[Post]:
    """Drops a motto that split a header in two: "Coffee first" between "#2 Ann" and "May 4" is no post."""
    kept = posts[:2]
    for post in posts[2:]:
        blurb = kept[-1]
        second_half = blurb.foot + post.head
        parts = [
            {role for line in half[-30:] for role in line.roles} & _ONCE_A_POST for half in (blurb.head, second_half)
        ]
        if blurb.head and post.head and _is_blurb(blurb) and not parts[0] & parts[1] and not parts[1] & _NEW_POST:
            post.head = kept.pop().head[-30:] + second_half
        kept.append(post)
    return kept


def _is_blurb(post: Post) -> bool:
    content = post.content
    if len(content) > 3 or any(line.says(Cue.ACTION, Cue.LIKES, Cue.ANSWERED) for line in post.foot[:1]):
        return False
    if post.head[-1].says(Cue.ANSWER, Cue.ACCEPTED, Cue.RE) or post.has(Cue.ANSWERED, Cue.ASIDE):
        return False
    return all(
        line.size <= 16 and not (advice(line) or line.troubled or (line.is_code and not line.is_label))
        for line in content
    )


def _without_strays(posts: list[Post]) -> list[Post]:
    """Where posts have headers, text without one is dropped as a signature or advert, or joins the post above."""
    headed = sum(post.opens_with(*_HEADERS) for post in posts) >= 2
    kept = posts[:1]
    for post in posts[1:]:
        advert = any(line.says(Cue.ADVERT) for line in post.head[-3:])
        if advert and not post.opens_with(Cue.ANSWER, Cue.ACCEPTED, Cue.POSITION, Cue.RE):
            continue
        after_notice = bool(post.head) and post.head[-1].says(Cue.NOTICE) and post is posts[-1]
        if after_notice and not post.foot and not _weight_as_question(post) and _leaning(post) <= 0:
            continue
        if not headed or any(line.roles - _NO_HEADER for line in post.head) or post.has(Cue.ANSWERED, Cue.DATE):
            kept.append(post)
            continue
        gap = kept[-1].foot + post.head
        if len(gap) <= 1 and (
            any(line.is_code for line in post.content)
            or not any(line.says(Cue.ACTION, Cue.EDITED, Cue.EVENT) for line in gap)
        ):
            kept[-1].lines += post.lines
        kept[-1].foot += post.head + post.foot
    return kept


def _is_answer(first: Post) -> bool:
    """Whether the first post is already an answer, as under "Best answer" on a page whose question is only a title."""
    title = max((at for at, line in enumerate(first.head) if line.says(Cue.SUBJECT, Cue.QUESTION)), default=0)
    head = first.head[title:]
    leaning = _leaning(first)
    if leaning > 0 and first.opens_with(*_HEADERS) and first.has(Cue.SCORE) and not _weight_as_question(first):
        return True
    if leaning == 0:
        return bool(head) and head[-1].says(Cue.ANSWER, Cue.ACCEPTED)
    return leaning > 0 and any(line.says(Cue.ANSWER, Cue.ANSWERS, Cue.ACCEPTED) for line in head)


def _quoted_question(post: Post) -> tuple[Post, list[Post]]:
    """Splits a mail that quotes its question: the "> " lines are the question, and the rest is the reply."""
    content = post.content
    count = next((at for at, line in enumerate(content) if line.kind is not LineKind.QUOTED), len(content))
    quoted = read_lines("\n".join(re.sub(r"^\s*> ?", "", line.raw) for line in content[:count]))
    reply = Post([line for line in content[count:] if line.kind is not LineKind.QUOTED], post.head, post.foot)
    return Post(quoted), [reply] if reply.lines else []


def _cut_by_voice(post: Post, *, titled: bool) -> tuple[Post, list[Post]]:
    """Splits a lone post where asking turns into advice: between "Any ideas?" and "You need to upgrade pip."."""
    content = post.content
    # A page that frames its one post so clearly would have framed an answer too.
    framed = post.has(Cue.RANK, Cue.POSITION, Cue.ASKED, Cue.QUESTION)
    if len(content) > _LONG_PAGE and not any(map(asking, content[:_LONG_PAGE])):
        return post, []
    start = answer_start(content, least=3 if framed else 1)
    if start is None or not (start or titled) or not _weight_as_question(post):
        return post, []
    at = post.lines.index(content[start])
    answers = _cut_at_wide_gaps(Post(post.lines[at:]))
    last = answers[-1].lines
    while len(last) > 1 and (last[-1].chrome or (asking(last[-1]) > advice(last[-1]) and closes(last[-1]))):
        last.pop()  # someone else asks again
    for answer in answers:
        answer.head = [Line("", "", roles={Cue.ANSWER}, chrome=True)]
    return Post(post.lines[:at], post.head, post.foot), answers


def _cut_at_wide_gaps(post: Post) -> list[Post]:
    """Splits answers at a "-----" line, and at two blank lines if the page's paragraphs are one apart."""
    telling = sum(len(line.blanks) == 1 for line in post.lines) >= sum(len(line.blanks) > 1 for line in post.lines) - 1
    parts = [Post([], post.head)]
    begun = ruled = False
    for line in post.lines:
        wide = telling and len(line.blanks) > 1 and not line.is_code
        if begun and not line.chrome and (wide or ruled or (starts_another(line) and not post.foot)):
            parts.append(Post([]))
        ruled = line.chrome and line.says(Cue.RULE)
        parts[-1].lines.append(line)
        begun = begun or not line.chrome
    parts[-1].foot = post.foot
    return parts
