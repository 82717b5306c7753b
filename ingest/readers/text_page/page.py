"""From a page of text to its thread."""

import re

from fixbase.ingest.readers.text_page.answers import is_qa, to_answers
from fixbase.ingest.readers.text_page.chrome import mark_chrome
from fixbase.ingest.readers.text_page.cutting import cut_posts
from fixbase.ingest.readers.text_page.lines import Kind, Line
from fixbase.ingest.readers.text_page.markdown import to_markdown
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.question import question_and_replies
from fixbase.ingest.readers.text_page.reading import read_lines
from fixbase.ingest.readers.text_page.title import find_title
from fixbase.ingest.readers.text_page.vocabulary import Role
from fixbase.ingest.readers.text_page.voice import asking
from fixbase.ingest.threads import Thread

_LICENCE = re.compile(r"\bcc[ -](by(?:[ -](?:sa|nc|nd)){0,2})[ -]?(\d\.\d)?", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://[^\s<>\"]{4,500}")
_TAG = re.compile(r"[a-z.][a-z0-9.+#-]{0,30}$")
_MOST_TAGS = 8


def segment(text: str) -> Thread | None:
    """The thread on a page of plain text, or None if it holds no question, answer or error."""
    lines = read_lines(text)
    title = find_title(lines)
    heading = title.text if title else ""
    posts = cut_posts(mark_chrome(lines, title.at + 1 if title else 0))
    question, replies = question_and_replies(posts, titled=title is not None)
    if not replies and not _states_a_problem(question, lines[title.at] if title else None):
        return None
    tags = [*(title.tags if title else []), *_take_tag_line(question), *_labelled_tags(lines)]
    answers, follow_ups = to_answers(question, replies)
    body = "\n\n".join(filter(None, (to_markdown(post.lines) for post in [question, *follow_ups])))
    if not heading and len(question.content) == 1 and question.opens_with(Role.QUESTION) and len(body) <= 200:
        heading = question.content[0].text
    if not (heading or body.strip()):
        return None
    # Where the question shows nothing, the error that its answer quotes is the problem.
    quoting = replies[0].content if replies and (not body or body == heading) else []
    return Thread(
        title=heading,
        body=body,
        format="markdown",
        kind="qa" if is_qa(replies) else "forum",
        tags=list(dict.fromkeys(tags)),
        score=question.score,
        author=question.author,
        url=next((found[0] for line in lines if line.says(Role.SOURCE) and (found := _ADDRESS.search(line.text))), None),
        licence=_licence(lines),
        errors=[line.text for line in quoting if line.is_error][:1],
        answers=answers,
    )


def _states_a_problem(question: Post, title: Line | None) -> bool:
    content = question.content
    if any(line.is_error for line in [*content, *filter(None, [title])]):
        return True
    prose = [line for line in content if line.kind is Kind.PROSE and not line.text.startswith(("#", "//", "*", '"""'))]
    asks = sum(map(asking, prose))
    if question.has(Role.QUESTION, Role.ASKED, Role.POSITION) or (title and title.text.endswith(("?", "？"))):
        return bool(prose)
    return bool(prose) and (asks >= 2 or bool(title and title.troubled) or bool(asks and any(line.troubled for line in prose)))


def _take_tag_line(question: Post) -> list[str]:
    """A few bare lower-case words between the question and its chrome are its tags."""
    content = question.content
    if len(content) < 2:
        return []
    for line, before, chrome in ((content[-1], content[-2], question.foot), (content[0], None, question.head)):
        words = line.text.split()
        announced = before is not None and before.announces
        if chrome and len(words) <= 5 and not (line.speech or line.troubled or announced or (line.is_code and line.size > 1 and not line.is_name)):
            if all(_TAG.match(word) for word in words):
                line.chrome = True
                return words
    return []


def _labelled_tags(lines: list[Line]) -> list[str]:
    for at, line in enumerate(lines):
        if not (line.chrome and line.says(Role.TAGS)):
            continue
        listed = "".join(re.split(r"[:：]" if re.search("[:：]", line.text) else " ", line.text.lower(), maxsplit=1)[1:])
        if listed.strip():
            tags = re.split(r"[,，、;]", listed) if re.search(r"[,，、;]", listed) else listed.split()
            return [tag.strip() for tag in tags if any(map(str.isalpha, tag)) and tag.strip() != "none"]
        if line.announces:
            following = lines[at + 1 : at + 1 + _MOST_TAGS]
            count = next((count for count, tag in enumerate(following) if tag.roles or not tag.is_label), _MOST_TAGS)
            return [tag.text.lower() for tag in following[:count]]
    return []


def _licence(lines: list[Line]) -> str | None:
    found = [match for line in lines if line.roles for match in _LICENCE.finditer(line.text)]
    return f"CC {found[-1][1].upper().replace(' ', '-')} {found[-1][2] or ''}".strip() if found else None
