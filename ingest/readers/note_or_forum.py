"""Tells a note from a forum's page that was saved as Markdown, which the reader of plain text takes."""

import re
from contextlib import suppress

from fixbase.ingest.readers.note_entries import entries_in
from fixbase.ingest.readers.note_errors import shown_errors
from fixbase.ingest.readers.note_outline import LABEL_LEVEL, Section, outline
from fixbase.kb.exceptions import LimitError

_HEADINGS_OF_A_MANUAL = 6
_SAMPLE_CHARS = 16_000
# Which line is the title depends on which lines tell of trouble. Ids rest on these words, so they never change.
_TROUBLE_FOR_IDS = re.compile(
    r"error|exception|fail|fatal|denied|refused|no such|cannot|unable to|crash|invalid|\bfault|abort|killed|broken|"
    r"stuck|timed? ?out|missing|unknown|unexpected|undefined|not work|not found|n't|\bnot\b|fehler|erreur|\berro|błąd|"
    r"ошибк|错误|錯誤|报错|失败|无法|不能|エラー|ない|오류|에러|없|않|안 ?되",
    re.IGNORECASE,
)


def is_forum_page(markdown: str, name: str) -> bool:
    """It is if its answers are signed or scored, or if it has few headings and a line such as "3 Answers"."""
    root = outline(markdown)
    first = next(entries_in(root, name), None)
    has_bare_labels = bool(first) and all(it.level in (0, 1, LABEL_LEVEL) for it in root.walk())
    if first and (first.is_labelled or not first.is_page) and not has_bare_labels:
        return False
    from fixbase.ingest.readers.text_page import segment  # slow to import, and most notes never get here
    from fixbase.ingest.readers.text_page.classifying import read_lines
    from fixbase.ingest.readers.text_page.vocabulary import Cue

    sample = markdown[:_SAMPLE_CHARS]
    if first and first.is_labelled:  # a mirror labels its parts as a note does, but also its date and comments
        lines = read_lines(sample)
        return all(any(line.says(cue) for line in lines) for cue in (Cue.DATE, Cue.COMMENTS, Cue.ANSWER))
    if first and not first.is_page:
        return False
    if not (page := segment(sample)):
        return False
    if any(answer.author or answer.score is not None or answer.accepted for answer in page.answers):
        return True
    if first or not _has_few_headings(root, markdown):
        return False
    asks = bool(page.answers) and not root.children and page.title.endswith(("?", "？"))
    return asks or any(line.says(Cue.ANSWER, Cue.ANSWERS, Cue.ASKED, Cue.RE) for line in read_lines(sample))


def heading_as_plain_text(root: Section, markdown: str) -> tuple[str, str] | None:
    """The title and body that a note with few headings has as plain text. Stored ids of such notes rest on them."""
    if not _has_few_headings(root, markdown):
        return None
    from fixbase.ingest.readers.text_page import segment
    from fixbase.ingest.readers.text_page.classifying import read_lines
    from fixbase.ingest.readers.text_page.lines import READ_CHARS
    from fixbase.ingest.readers.text_page.title import find_title

    with suppress(LimitError):
        page, lines = segment(markdown), read_lines(markdown)
        for line in lines:
            line.troubled = bool(_TROUBLE_FOR_IDS.search(line.text[:READ_CHARS]))
        if title := find_title(lines):
            return title.text, page.body if page else markdown
        if page:
            return page.title, page.body
    return None


def _has_few_headings(root: Section, markdown: str) -> bool:
    headings = sum(0 < section.level < LABEL_LEVEL for section in root.walk())
    return headings < 2 or (headings < _HEADINGS_OF_A_MANUAL and bool(shown_errors(markdown, sure=False)))
