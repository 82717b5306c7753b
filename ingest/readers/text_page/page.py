"""From a page's posts to its thread: which is the question, and which of the others answer it."""

import re

from fixbase.ingest.readers.text_page.chrome import mark_chrome
from fixbase.ingest.readers.text_page.code import is_error, tells_of_trouble
from fixbase.ingest.readers.text_page.lines import BYLINES, READ_CHARS, Kind, Line, judge, read_lines
from fixbase.ingest.readers.text_page.markdown import to_markdown
from fixbase.ingest.readers.text_page.posts import Post, cut_posts
from fixbase.ingest.readers.text_page.repeats import drop_repeats
from fixbase.ingest.readers.text_page.title import find_title
from fixbase.ingest.readers.text_page.vocabulary import Role
from fixbase.ingest.readers.text_page.voice import advice, answer_start, asking, starts_another
from fixbase.ingest.threads import Answer, Thread

_LICENCE = re.compile(r"\bcc[ -](by(?:[ -](?:sa|nc|nd)){0,2})[ -]?(\d\.\d)?", re.IGNORECASE)
_SOURCE = re.compile(r"https?://[^\s<>\"]{4,500}")
_HEADERS = (*BYLINES, Role.DATE, Role.POSITION, Role.RE, Role.RANK)


def segment(text: str) -> Thread | None:
    """The thread on a page of plain text, or None if it holds no question, answer or error."""
    everything = read_lines(text)
    title = find_title(everything)
    if title:
        everything[title.at].roles = {Role.SUBJECT}
    posts = cut_posts(mark_chrome(everything, title.at + 1 if title else 0))
    posts = drop_repeats(_without_strays(_from_question_on(posts)))
    if not posts:
        return Thread(title=title.text, format="markdown") if title and is_error(title.text) else None
    question, replies = _question_and_replies(posts, titled=title is not None)
    if not replies and not _states_a_problem(question, title.text if title else ""):
        return None
    unmarked = bool(replies) and not any(post.head or post.foot for post in replies[:-1]) and not replies[-1].head
    answers, follow_ups = _answers(question, replies)
    body = "\n\n".join(filter(None, (to_markdown(post.lines) for post in [question, *follow_ups])))
    if not body.strip() and not title:
        return None
    chrome = [line for line in everything if line.roles and not line.is_code]
    return Thread(
        title=title.text if title else "",
        body=body,
        format="markdown",
        kind="qa" if unmarked or _is_qa(replies) else "forum",
        tags=list(dict.fromkeys([*(title.tags if title else []), *_tags(everything)])),
        score=question.score,
        author=question.author,
        url=_source(everything),
        licence=_licence(chrome),
        # Where only the answer is left, the error that it quotes is the problem.
        errors=[] if body else [line.text for line in replies[0].content if is_error(line.text[:READ_CHARS])][:1],
        answers=answers,
    )


def _has_substance(post: Post) -> bool:
    return any(asking(line) or line.is_code or tells_of_trouble(line.text[:READ_CHARS]) for line in post.content)


def _from_question_on(posts: list[Post]) -> list[Post]:
    """Welcome texts and banners may stand between the title and the question."""
    for at, post in enumerate(posts[1:4], 1):
        if post.opens_with(Role.ANSWER, Role.ANSWERS, Role.ACCEPTED, Role.RE) and not post.opens_with(
            Role.SUBJECT, Role.QUESTION
        ):
            break
        first = any(line.says(Role.POSITION) and re.search(r"(?:^|#)1(?![\d/.-])", line.text) for line in post.head)
        unsigned = not posts[at - 1].opens_with(*_HEADERS)
        if (
            unsigned
            and first
            and posts[at - 1].lines[0].size < 60
            and _has_substance(post)
            and not any(line.is_code for line in posts[at - 1].lines)
        ) or (
            not _has_substance(posts[at - 1])
            and _has_substance(post)
            and (unsigned or first or post.opens_with(Role.SUBJECT, Role.QUESTION))
            and any(asking(line) for line in post.content)
        ):
            post.head = [line for earlier in posts[:at] for line in earlier.head + earlier.foot] + post.head
            return posts[at:]
        if _has_substance(posts[at - 1]):
            break
    return posts


def _without_strays(posts: list[Post]) -> list[Post]:
    """Where posts have headers, text without one is a signature or banner, or goes on with the post before."""
    headed = sum(post.opens_with(*_HEADERS) for post in posts)
    kept = posts[:1]
    for post in posts[1:]:
        if any(line.says(Role.ADVERT) for line in post.head[-3:]) and not post.opens_with(
            Role.ANSWER, Role.POSITION, Role.RE, Role.RANK
        ):
            continue
        if (
            headed >= 2
            and not any(
                line.roles - {Role.MENU, Role.NOTICE, Role.REPEATED, Role.RULE, Role.FIELD} for line in post.head
            )
            and not post.has(Role.ANSWERED, Role.DATE)
        ):
            if any(line.is_code for line in post.content) and len(kept[-1].foot) <= 1:
                kept[-1].lines += post.lines
            kept[-1].foot += post.head + post.foot
        else:
            kept.append(post)
    return kept


def _question_and_replies(posts: list[Post], *, titled: bool) -> tuple[Post, list[Post]]:
    first = posts[0]
    since_title = first.head[
        max((at for at, line in enumerate(first.head) if line.says(Role.SUBJECT, Role.QUESTION)), default=0) :
    ]
    marked = any(line.says(Role.ANSWER, Role.ACCEPTED) for line in since_title[-4:]) or any(
        line.says(Role.ANSWERS) for line in since_title
    )
    leaning = sum(advice(line) - asking(line) for line in first.content)
    if titled and marked and (leaning > 0 or (leaning == 0 and since_title[-1].says(Role.ANSWER, Role.ACCEPTED))):
        return Post([]), posts
    if first.content[0].kind is Kind.QUOTED and len(posts) == 1:
        return _quoted_question(first)
    if not any(
        post.opens_with(*_HEADERS, Role.ANSWER, Role.ANSWERS, Role.NUMBER, Role.SCORE) or post.has(Role.ANSWERED)
        for post in posts[1:]
    ) and any(post.has(Role.LIKES) for post in posts):
        posts = [part for post in posts for part in _cut_at_wide_gaps(post)]
    if len(posts) > 1:
        return posts[0], posts[1:]
    content = first.content
    start = answer_start(content, least=3 if first.has(Role.RANK, Role.POSITION, Role.ASKED, Role.QUESTION) else 1)
    if start is None or not (start or titled):
        return first, []
    at = first.lines.index(content[start])
    if not any(line.is_code or tells_of_trouble(line.text[:READ_CHARS]) or asking(line) for line in content):
        return first, []
    return Post(first.lines[:at], first.head, first.foot), _cut_at_wide_gaps(Post(first.lines[at:]))


def _quoted_question(post: Post) -> tuple[Post, list[Post]]:
    """A mail whose quote is the only copy of the question."""
    content = post.content
    count = next((at for at, line in enumerate(content) if line.kind is not Kind.QUOTED), len(content))
    quoted = read_lines("\n".join(re.sub(r"^\s*> ?", "", line.raw) for line in content[:count]))
    reply = Post([line for line in content[count:] if line.kind is not Kind.QUOTED], post.head, post.foot)
    return Post(quoted or [judge(content[0].raw)]), [reply] if reply.lines else []


def _cut_at_wide_gaps(post: Post) -> list[Post]:
    parts = [Post([], post.head)]
    narrow = sum(len(line.blanks) == 1 for line in post.lines) >= sum(len(line.blanks) > 1 for line in post.lines) - 1
    for line in post.lines:
        wide = narrow and len(line.blanks) > 1 and not line.is_code
        if parts[-1].content and not line.chrome and (wide or (starts_another(line) and not post.foot)):
            parts.append(Post([]))
        parts[-1].lines.append(line)
    parts[-1].foot = post.foot
    return parts


def _states_a_problem(question: Post, title: str) -> bool:
    content = question.content
    if is_error(title) or any(is_error(line.text[:READ_CHARS]) for line in content):
        return True
    prose = [line for line in content if line.kind is Kind.PROSE and not line.text.startswith(("#", "//", "*", '"""'))]
    asked = (
        title.endswith(("?", "？"))
        or question.has(Role.QUESTION, Role.ASKED, Role.POSITION)
        or sum(map(asking, prose)) >= 2
    )
    troubled = tells_of_trouble(title) or (
        any(map(asking, prose)) and any(tells_of_trouble(line.text[:READ_CHARS]) for line in prose)
    )
    return bool(prose) and (asked or troubled)


def _is_marked_answer(post: Post) -> bool:
    return post.has(Role.ANSWERED) or any(line.says(Role.ANSWER) and not line.says(Role.ACTION) for line in post.head)


def _is_qa(replies: list[Post]) -> bool:
    if any(post.opens_with(Role.RE) for post in replies):
        return False
    marked = [post for post in replies if _is_marked_answer(post)]
    return any(post.opens_with(Role.ANSWERS) or post.has(Role.ANSWERED) for post in replies) or len(marked) * 2 > len(
        replies
    )


def _answers(question: Post, replies: list[Post]) -> tuple[list[Answer], list[Post]]:
    """The answers, and what the asker added to the question. Of the comments, only the asker's are kept."""
    qa = _is_qa(replies)
    heading = next((at for at, post in enumerate(replies) if post.opens_with(Role.ANSWERS)), 0) if qa else 0
    all_marked = qa and (any(post.has(Role.ANSWERED) for post in replies) or _is_marked_answer(replies[heading]))
    asker = question.author
    answers: list[Answer] = []
    follow_ups, last_answer = [], None
    for at, post in enumerate(replies):
        author = post.author
        by_asker = (
            True
            if post.opens_with(Role.ASKER) or any("[S]" in line.text for line in post.head)
            else _same(author, asker)
        )
        accepted = (
            post.previewed
            or post.has(Role.ACCEPTED)
            or (
                not qa
                and any(
                    line.roles & {Role.ANSWER}
                    and line.size <= 2
                    and not line.says(Role.ACTION, Role.DATE)
                    and line.text.isalpha()
                    for line in post.head + post.foot
                )
            )
        )
        comment = any(line.shape == "–" for line in post.head) or (
            not (accepted or _is_marked_answer(post) or post.opens_with(Role.ANSWERS)) and (at < heading or all_marked)
        )
        if comment and not by_asker:
            continue
        if comment and last_answer is None:
            follow_ups.append(post)
            continue
        answer = Answer(
            id=str(len(answers) + 1),
            body=to_markdown(post.lines),
            author=author,
            score=None if comment else post.score,
            accepted=accepted or None,
            by_asker=by_asker,
            reply_to=last_answer if comment else None,
        )
        answers.append(answer)
        last_answer = last_answer if comment else answer.id
    return answers, follow_ups


def _same(author: str | None, asker: str | None) -> bool | None:
    return author.casefold() == asker.casefold() if author and asker else None


def _tags(lines: list[Line]) -> list[str]:
    for at, line in enumerate(lines):
        if line.chrome and line.says(Role.TAGS):
            listed = re.split(r"[:：]", line.text, maxsplit=1)[1:]
            if listed and listed[0].strip():
                return [
                    tag.strip().lower()
                    for tag in re.split(r"[,，、;]" if re.search(r"[,，、;]", listed[0]) else r"\s+", listed[0])
                    if tag.strip()
                ]
            following = []
            for other in lines[at + 1 : at + 9]:
                if other.roles or not other.chrome or other.size > 2:
                    break
                following.append(other.text.lower())
            return following
    return []


def _source(lines: list[Line]) -> str | None:
    return next((found[0] for line in lines if line.says(Role.SOURCE) and (found := _SOURCE.search(line.text))), None)


def _licence(chrome: list[Line]) -> str | None:
    found = [match for line in chrome for match in _LICENCE.finditer(line.text)]
    return f"CC {found[-1][1].upper().replace(' ', '-')} {found[-1][2] or ''}".strip() if found else None
