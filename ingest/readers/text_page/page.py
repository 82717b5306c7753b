"""From a page of text to its thread."""

import re
from collections.abc import Iterator

from fixbase.ingest.readers.text_page.answers import is_qa, to_answers
from fixbase.ingest.readers.text_page.chrome import mark_chrome
from fixbase.ingest.readers.text_page.classifying import read_lines
from fixbase.ingest.readers.text_page.cutting import cut_posts
from fixbase.ingest.readers.text_page.edges import mark_edges
from fixbase.ingest.readers.text_page.lines import READ_CHARS, Line, LineKind
from fixbase.ingest.readers.text_page.markdown import to_markdown
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.question import question_and_replies
from fixbase.ingest.readers.text_page.title import Title, find_title
from fixbase.ingest.readers.text_page.vocabulary import Cue
from fixbase.ingest.readers.text_page.voice import answer_start, asking, closes
from fixbase.ingest.threads import Thread
from fixbase.kb.exceptions import LimitError
from fixbase.kb.failures.guessing import presented_as_error
from fixbase.kb.failures.lines import is_error, tells_of_trouble
from fixbase.kb.failures.posts import errors_in_post

_LICENCE = re.compile(r"\bcc[ -](by(?:[ -](?:sa|nc|nd)){0,2})[ -]?(\d\.\d)?", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://[^\s<>\"]{4,500}")
_TAG = re.compile(r"[a-z.][a-z0-9.+#-]{0,30}$")
_STATEMENT = re.compile(r"^(?:#|//|/?\*|def |class |import |return\b|if .*:$)| = |[;{}]$")
_RELEASE = re.compile(
    r"(?m)^(?:[#*= ]{0,5}(?:[\w+.-]{1,40} ){0,5}[(\[]?v?\d[\d:]{0,5}\.\d+[\w.+~-]{0,30}[)\]]?"
    r"(?:[ :,][^\n]{0,70})?(?<![.,])"
    r"|\d{4}-\d\d-\d\d[ \d:]{1,12}[^\n<]{1,50}<[^\n]{1,60}>)$"
)
_CHANGE = re.compile(r"(?m)^[ \t]{0,8}(?:[-+o]|\*{1,2}) \S")
_ASKS = re.compile(r"(?m)[?？]$|^(?:I|My) |[\u0400-\u04ff\u3040-\ud7af]{4}")
# A mirror's page saved as Markdown: its labels are bold, and its heading comes again as "【问题标题】".
_BOLD_LABEL = re.compile(r"(?m)^\*\*(【.*)\*\*$")
_REPEATED_TITLE = re.compile(r"\A# ([^\n]{1,300})\n++(?=\*\*【[^\n]{0,600}\1)")
_MOST_CHARACTERS = 1_000_000
_MOST_LINES = 20_000  # that are not blank
_OPENING_LINES = 15
_MOST_TAGS = 8
_LONGEST_TITLE = 200
_COMMENTS = ("#", "//", "/*", "*", '"""')


def segment(text: str) -> Thread | None:
    """The thread on a page of plain text, or None if it holds no question, answer or error."""
    return next(segments(text), None)


def segments(text: str, comments: list[Post] | None = None) -> Iterator[Thread]:
    """A page holds one thread, unless it lists questions with answers. Comments left out are added to `comments`."""
    if len(text) > _MOST_CHARACTERS or sum(1 for row in text.split("\n") if row.strip()) > _MOST_LINES:
        limit = f"{_MOST_LINES:,} lines or {_MOST_CHARACTERS:,} characters"
        raise LimitError(f"a text page may have up to {limit}; save each thread as a file of its own")
    if _is_changelog(text):
        return
    lines = read_lines(_BOLD_LABEL.sub(r"\1", _REPEATED_TITLE.sub("", text)))
    title = find_title(lines)
    kept = mark_edges(mark_chrome(lines, title.at + 1 if title else 0), lines[title.at] if title else None)
    parts = _by_question(cut_posts(kept))
    if len(parts) > 1 and title and not lines[title.at - 1].says(Cue.QUESTION):
        title = None  # it names the whole list
    url = next((found[0] for line in lines if line.says(Cue.SOURCE) and (found := _ADDRESS.search(line.text))), None)
    tags, licence = _labelled_tags(lines), _licence(lines)
    for posts in parts:
        if thread := _thread(posts, title, [] if comments is None else comments):
            thread.tags = list(dict.fromkeys(thread.tags + tags))
            thread.url, thread.licence = url, licence
            yield thread
        title = None


def _is_changelog(text: str) -> bool:
    """Whether the text is a changelog, whose dated entries would pass for posts: "1.2.0" over "- Fix ...", repeated."""
    start = text[:20_000]
    entries, changes = len(_RELEASE.findall(start)), len(_CHANGE.findall(start))
    listed = changes >= max(5, entries // 2) or "; urgency=" in start[:100]
    return entries >= 2 and listed and len(_ASKS.findall(start)) * 8 < max(entries, changes // 3)


def _by_question(posts: list[Post]) -> list[list[Post]]:
    parts: list[list[Post]] = [[]]
    for post in posts:
        if post.opens_with(Cue.QUESTION) and parts[-1] and parts[-1][-1].opens_with(Cue.ANSWER):
            parts.append([])
        parts[-1].append(post)
    return parts


def _thread(posts: list[Post], title: Title | None, comments: list[Post]) -> Thread | None:
    heading = title.text if title else ""
    if not _is_discussion(posts, heading) and not _states_a_problem(
        [line for post in posts for line in post.content], heading
    ):
        return None
    question, replies = question_and_replies(posts, titled=title is not None)
    tags = [*(title.tags if title else []), *_take_tag_line(question, replies)]
    answers, follow_ups = to_answers(question, replies, comments)
    body = "\n\n".join(filter(None, (to_markdown(post.lines) for post in [question, *follow_ups])))
    if not heading and question.opens_with(Cue.QUESTION) and "\n" not in body and len(body) <= _LONGEST_TITLE:
        heading = body
    if not (heading or body.strip()):
        return None
    # Where the question shows nothing, the error that its answer quotes is the problem.
    quoting = replies[0].content if replies and body in ("", heading) else []
    return Thread(
        title=heading,
        body=body,
        format="markdown",
        kind="qa" if is_qa(replies) or _awaits_answers(question, replies) else "forum",
        tags=tags,
        score=question.score,
        author=question.author,
        errors=[line.text for line in quoting if line.is_error][:1],
        answers=answers,
    )


def _awaits_answers(question: Post, replies: list[Post]) -> bool:
    """Whether the page has a place for answers, with nothing in it."""
    return not replies and any(line.says(Cue.ANSWER, Cue.ANSWERS) for line in question.foot)


def _is_discussion(posts: list[Post], title: str) -> bool:
    """Whether the site's own marks show questions, answers or signed posts."""
    if any(post.has(Cue.ANSWER, Cue.ANSWERS, Cue.ACCEPTED, Cue.ASKED, Cue.ANSWERED, Cue.RE) for post in posts):
        return True
    if (
        posts
        and posts[0].content[0].kind is LineKind.QUOTED
        and any(line.says(Cue.QUOTE) for line in posts[0].lines + posts[0].head)
    ):
        return True
    signed = sum(
        post.has(Cue.POSITION, Cue.SCORE, Cue.LIKES) or (post.has(Cue.DATE) and bool(post.author)) for post in posts
    )
    spoken = (
        any(post.has(Cue.REPLIES, Cue.ASKER) for post in posts)
        or sum(post.opens_with(Cue.RANK, Cue.POSITION) and post.has(Cue.DATE) for post in posts) * 2 > len(posts)
        or tells_of_trouble(title)
        or any(asking(line) for post in posts[:2] for line in post.content[:_OPENING_LINES])
        or any(line.troubled for post in posts[:2] if len(post.content) < _OPENING_LINES for line in post.content)
    )
    return (signed * 2 > len(posts) > 1 and spoken) or any(post.opens_with(Cue.QUESTION) for post in posts[:1])


def _states_a_problem(content: list[Line], title: str) -> bool:
    """Whether text with no marks of a forum is still a problem. A question with an error is; a README is not."""
    if _is_source_code(content):
        return False
    prose = [line for line in content if line.is_text and line.size > 3 and not line.text.startswith(_COMMENTS)]
    opening = prose[:_OPENING_LINES]
    asks = sum(map(asking, opening))
    titled = title.endswith(("?", "？")) or (tells_of_trouble(title) and title[0].isalnum() and not title.endswith("."))
    shown = is_error(title) or any(line.is_error and not line.raw.startswith("\t") for line in content)
    # A long text has errors, and a few words of asking or trouble, by chance.
    if len(prose) > 4 * _OPENING_LINES:
        return shown and (titled or any(map(closes, opening))) and asks > 2
    if len(prose) > _OPENING_LINES:
        shown = shown and (titled or asks > 0 or any(line.is_error for line in content[:_OPENING_LINES]))
    elif not shown and prose:
        text = "\n".join(line.raw for line in content[: 4 * _OPENING_LINES])
        shown = bool(presented_as_error(text, title) or ((asks or title) and len(prose) > 1 and errors_in_post(text)))
        # A heading, a complaint, and then advice or something to run.
        troubled = tells_of_trouble(title) or any(line.troubled or asking(line) for line in content[:4])
        shown = shown or (
            troubled
            and len(prose) > 1
            and any(line.is_code for line in content)
            and answer_start(content, 1) is not None
        )
    needed = (1 if any(line.troubled for line in opening) else 2) * (1 if len(prose) < 6 else 2)
    return shown or (bool(prose) and (titled or asks >= needed))


def _is_source_code(content: list[Line]) -> bool:
    """Nobody asks anything in it, and most lines are statements or comments."""
    statements = sum(bool(_STATEMENT.search(line.text[:READ_CHARS])) for line in content)
    asks = any(asking(line) for line in content[:3] + content[-2:] if not line.text.startswith(_COMMENTS))
    return statements * 3 > len(content) > 10 and not asks


def _take_tag_line(question: Post, replies: list[Post]) -> list[str]:
    """Takes the tags out of the question: a last line "python pip ssl" gives three."""
    content = question.content
    if len(content) < 2:
        return []
    below = question.foot or (replies and " " in content[-1].text and [line for line in replies[0].head if line.text])
    for line, before, chrome in ((content[-1], content[-2], below), (content[0], None, question.head)):
        words = line.text.replace(", ", " ").split()
        announced = before is not None and (
            before.announces
            or (before.is_text and before.text[-1].islower() and bool(before.speech) and not before.troubled)
        )
        code = line.is_code and not line.is_name and not (before is not None and before.text.endswith((".", "?")))
        plain = not (line.speech or line.troubled or announced or code)
        if chrome and plain and len(words) <= 5 and all(_TAG.match(word) for word in words):
            line.chrome = True
            return words
    return []


def _labelled_tags(lines: list[Line]) -> list[str]:
    for at, line in enumerate(lines):
        if not (line.chrome and line.says(Cue.TAGS)):
            continue
        listed = "".join(
            re.split(r"[:：]" if re.search("[:：]", line.text) else " ", line.text.lower(), maxsplit=1)[1:]
        )
        if listed.strip():
            tags = re.split(r"[,，、;]", listed) if re.search(r"[,，、;]", listed) else listed.split()
            return [tag.strip() for tag in tags if any(map(str.isalpha, tag)) and tag.strip() != "none"]
        if line.announces:
            following = lines[at + 1 : at + 1 + _MOST_TAGS]
            count = next((count for count, tag in enumerate(following) if tag.roles or not tag.is_label), _MOST_TAGS)
            return [tag.text.lower() for tag in following[:count]]
    return []


def _licence(lines: list[Line]) -> str | None:
    found = [match for line in lines if line.roles or line in lines[-6:] for match in _LICENCE.finditer(line.text)]
    return f"CC {found[-1][1].upper().replace(' ', '-')} {found[-1][2] or ''}".strip() if found else None
