"""Telling asking from advising, for pages on which nothing else marks where the answer starts."""

import re

from fixbase.ingest.readers.text_page.lines import Kind, Line
from fixbase.ingest.readers.text_page.vocabulary import Role

_SENTENCE_START = re.compile(r"(?:^|[.:;!,] )$")


def _count(line: Line, role: Role) -> int:
    spoken = line.kind in (Kind.PROSE, Kind.UNSURE)
    return sum(role in phrase.roles for phrase in line.speech) if spoken else 0


def closes(line: Line) -> bool:
    return bool(_count(line, Role.CLOSING)) or (line.kind is Kind.PROSE and line.text.endswith(("?", "？")))


def asking(line: Line) -> int:
    return min(_count(line, Role.ASKING), 2) + 2 * closes(line)


def advice(line: Line) -> int:
    if line.kind not in (Kind.PROSE, Kind.UNSURE):
        return 0
    starts = [line.tokens[phrase.first].start for phrase in line.speech if Role.IMPERATIVE in phrase.roles]
    orders = sum(bool(_SENTENCE_START.search(line.text[max(0, start - 2) : start])) for start in starts if start != 1)
    return min(_count(line, Role.ADVISING) + _count(line, Role.ALSO) + orders, 3)


def starts_another(line: Line) -> bool:
    return any(Role.ALSO in phrase.roles and phrase.first == 0 for phrase in line.speech)


def answer_start(lines: list[Line], least: int) -> int | None:
    """Where asking turns into at least that much advice, if it does and never turns back."""
    leanings = [advice(line) - asking(line) for line in lines]
    last_question = max((at for at, line in enumerate(lines) if closes(line) and leanings[at] < 0), default=-1)
    best, best_lean, lean = None, least - 1, 0
    for at in range(len(lines) - 1, last_question, -1):
        lean += leanings[at]
        if lean >= max(best_lean, least) and _starts_paragraph(lines, at):
            best, best_lean = at, lean
    return best if best is not None or least > 1 else _after_question(lines, last_question + 1)


def _after_question(lines: list[Line], at: int) -> int | None:
    """Without a word of advice, an explanation with code after the closing question is still its answer."""
    rest = lines[at:]
    explains = bool(rest) and rest[0].size >= 10 and _starts_paragraph(lines, at) and any(line.is_code for line in rest)
    shown = any(line.is_error for line in lines[:at])
    return at if shown and explains and not any(asking(line) or line.is_error for line in rest) else None


def _starts_paragraph(lines: list[Line], at: int) -> bool:
    line = lines[at]
    if line.kind is not Kind.PROSE or re.match(r"\d{1,2}[.)] |[-*•,，(（]", line.text):
        return False
    return at == 0 or (not lines[at - 1].text.endswith((":", "：")) and (line.spaced or not line.text[0].islower()))
