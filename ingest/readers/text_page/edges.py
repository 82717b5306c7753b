"""Finds chrome that the word lists lack, by its shape and its place at the edge of a post or the page's foot."""

import re
from itertools import groupby, pairwise

from fixbase.ingest.readers.text_page.lines import READ_CHARS, Line, LineKind
from fixbase.ingest.readers.text_page.vocabulary import Cue, find_phrases
from fixbase.ingest.readers.text_page.voice import advice, asking
from fixbase.kb.failures.guessing import leads_into_message
from fixbase.kb.failures.lines import SYNTAX

_FOOT_LINES = 12
_EDGE_LINES = 4
_FOOT_WORDS = frozenset({Cue.TAIL, Cue.ACTION, Cue.MENU})
_CREDIT = re.compile(
    r"(?i)\bcc[ -]by\b|creative ?commons|[:：] ?(?:https?://)?(?:\w+\.)?stack\w+\.com/q\S+$"
    r"|^\S{1,12}(?: \S+){0,2} ?[:：] ?stack ?overflow\S*$"
)
_SENTENCE_END = tuple(".?!。？！…")


def mark_edges(lines: list[Line], title: Line | None) -> list[Line]:
    """Returns the lines without the page's foot."""
    lines = lines[: _foot_start(lines, title)]
    _mark_preamble(lines)
    runs = [list(run) for _, run in groupby(lines, lambda line: line.chrome)]
    for at, run in enumerate(runs):
        if not run[0].chrome:
            _mark_post(run, runs[at - 1][-1] if at else None, runs[at + 1][0] if at + 1 < len(runs) else None)
    return lines


def _mark_preamble(lines: list[Line]) -> None:
    """Marks as chrome up to two lines of a mirror's introduction between the title and a heading "Question"."""
    above: list[Line] = []
    for line in lines:
        if line.roles == {Cue.QUESTION} and not any(map(asking, above)):
            for other in (*above, line) if above else ():
                other.chrome = True
            return
        if not line.chrome:
            above.append(line)
            if len(above) > 2 or line.is_code or line.is_error or line.text.isascii():
                return


def _foot_start(lines: list[Line], title: Line | None) -> int:
    """Where the page's footer starts: at small print such as "Licensed under CC BY-SA", if no advice or code
    follows."""
    opening = next((at for at, line in enumerate(lines) if not line.chrome and line.size > 4), len(lines))
    start, left = len(lines), _FOOT_LINES
    framed = sum(line.chrome for line in lines) > 5
    for at in range(len(lines) - 1, opening, -1):
        line = lines[at]
        if line.chrome:
            if line.says(Cue.ANSWER, Cue.ANSWERED, Cue.ACCEPTED, Cue.POSITION, Cue.RE, Cue.DATE, Cue.SCORE):
                break
        elif (_is_small_print(line, title) and (lines[at - 1].chrome or not lines[at - 1].announces)) or (
            framed and _opens_foot(lines, at)
        ):
            start = at
        elif (
            not (left := left - 1)
            or (advice(line) and not line.site_talk)
            or (line.is_code and not line.is_label)
            or line.size > 25
        ):
            break
    return start


def _opens_foot(lines: list[Line], at: int) -> bool:
    """Whether this line starts the footer: a short label in the site's words, such as "More questions", after a
    post."""
    line, before = lines[at], lines[at - 1]
    closed = not before.chrome and before.is_text and (before.text.endswith(_SENTENCE_END) or not before.text.isascii())
    closed = closed or (before.says(Cue.ACTION, Cue.SOURCE, Cue.LIKES) and line.site_talk > 0)
    if not closed or before.announces or not line.is_text or line.size > 8 or line.text.endswith(_SENTENCE_END):
        return False
    known = sum(phrase.stop - phrase.first for phrase in find_phrases(line.tokens) if phrase.roles & _FOOT_WORDS)
    return bool(line.site_talk or known * 4 >= len(line.tokens) > 0) and not (
        advice(line) or line.troubled or any(other.is_code and not other.is_label for other in lines[at:])
    )


def _is_small_print(line: Line, title: Line | None) -> bool:
    if line.kind in (LineKind.FENCED, LineKind.QUOTED) or line.raw.startswith("    "):
        return False
    words = line.site_talk
    if _CREDIT.search(line.text[-300:]):
        return not advice(line) or words > 1
    if title and _wraps(line, title) and (words or "://" in line.text):
        return True
    return words >= 2 + bool(advice(line)) + (line.size > 12) and not (line.is_code or line.is_error)


def _wraps(line: Line, title: Line) -> bool:
    """Whether the line is the title with a few words around it."""
    subject = re.sub(r"^\[[^\]]{1,12}\] ?", "", title.text)
    return len(subject) > 12 and subject in line.text and line.size < title.size + 30 and not title.is_error


def _mark_post(post: list[Line], above: Line | None, below: Line | None) -> None:
    """Marks bare phrases around a post of full sentences as chrome: "Gold partner" above "Clear the cache first."."""
    while len(post) > 1 and _asks_for_votes(post[-1]) and not post[-2].announces:
        post.pop().chrome = True
    sentences = [at for at, line in enumerate(post) if line.is_text and line.ends_sentence and line.size > 3]
    if not sentences:
        return
    if above and not above.says(Cue.SNIPPET, Cue.QUOTE):
        for line, after in pairwise(post[: min(sentences[0], _EDGE_LINES) + 1]):
            starts_anew = after.is_text and (not after.text[:1].islower() or after.is_label or after.spaced)
            if leads_into_message(line.text) or not (starts_anew and _is_bare(line)):
                break
            line.chrome = True
    last = len(post)
    while last - 1 > sentences[-1] and len(post) - last < _EDGE_LINES and _is_bare(post[last - 1]):
        last -= 1
    before = post[last - 1]
    if last < len(post) and not before.says(Cue.RULE):
        closed = before.is_text and before.text.endswith(_SENTENCE_END)
        apart = before.is_code and post[last].spaced and below is not None and not post[last].is_code
        for line in post[last:] if (closed and below) or apart else ():
            line.chrome = True


def _asks_for_votes(line: Line) -> bool:
    """As in "3 members found this post helpful" and "Please vote if my answer was useful"."""
    words = line.site_talk
    return words >= 2 + bool(advice(line) or asking(line)) and words * 6 >= line.size


def _is_bare(line: Line) -> bool:
    """Whether a line is a mere phrase, with no full stop, advice, question or code: "Gold partner"."""
    if not line.text or not (line.is_text or line.is_label):
        return False
    if line.ends_sentence or line.text.endswith((",", "，", "、", ")", "`")) or line.troubled or line.raw[:1] in " \t":
        return False
    if (
        line.size > 9
        or advice(line)
        or asking(line)
        or SYNTAX.search(line.text[:READ_CHARS])
        or re.match(r"[-*•(（]|\d+[.)] ", line.text)
    ):
        return False
    return len(line.speech) <= bool(line.site_talk) + (line.size > 4 and line.text.isascii())
