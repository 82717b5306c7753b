"""Telling asking from advising, for pages on which nothing else marks where the answer starts."""

import re

from fixbase.ingest.normalise.mood import is_instruction
from fixbase.ingest.readers.text_page.lines import READ_CHARS, Kind, Line
from fixbase.ingest.readers.text_page.vocabulary import Role

_SENTENCE_START = re.compile(r"(?:^|[.:;!,] )$")
_SENTENCE_END = re.compile(r"[.;!](?: |$)|[。！]")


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
    orders = orders or (line.size > 2 and any(map(is_instruction, _SENTENCE_END.split(line.text[:READ_CHARS]))))
    return min(_count(line, Role.ADVISING) + _count(line, Role.ALSO) + orders, 3)


def starts_another(line: Line) -> bool:
    return any(Role.ALSO in phrase.roles and phrase.first == 0 for phrase in line.speech)


def answer_start(lines: list[Line], least: int) -> int | None:
    """Where asking turns into at least that much advice, if it does. A last "same here" may follow the advice."""
    leanings = [advice(line) - asking(line) for line in lines]
    stop = len(lines)
    while stop > 3 and len(lines) - stop < 2 and leanings[stop - 1] < 0 and _advised_before(lines, leanings, stop - 1):
        stop -= 1
    last_question = max((at for at in range(stop) if closes(lines[at]) and leanings[at] < 0), default=-1)
    best, best_lean, lean = None, least - 1, 0
    for at in range(stop - 1, last_question, -1):
        lean += leanings[at]
        if lean >= max(best_lean, least) and _starts_paragraph(lines, at) and (at or not _opens_as_report(lines)):
            best, best_lean = at, lean
    if best is None:
        return _explanation(lines[:stop], last_question + 1) if least == 1 else None
    return _past_remarks(lines, leanings, best)


def _opens_as_report(lines: list[Line]) -> bool:
    """Whether the text starts with its writer's own trouble, so that it is no answer from the first line on."""
    return any(asking(line) > advice(line) for line in lines[:2])


def _advised_before(lines: list[Line], leanings: list[int], at: int) -> bool:
    """Whether the question was put, and then answered, above that line."""
    asked = next((place for place in range(at - 1, -1, -1) if closes(lines[place]) or lines[place].is_error), None)
    if asked is None and at > 4:
        asked = next((place for place in range(at - 1, -1, -1) if leanings[place] < 0), None)
    return asked is not None and sum(leanings[asked + 1 : at]) >= 2 and min(leanings[asked + 1 : at]) >= -2


def _past_remarks(lines: list[Line], leanings: list[int], at: int) -> int:
    """A short remark between the error and the first explanation, such as "The firewall is off", is the asker's."""
    after_output = at > 0 and not closes(lines[at - 1]) and not any(map(closes, lines[max(0, at - 3) : at]))
    remark = after_output and not leanings[at] and lines[at].size < 9 and not lines[at].announces
    return at + 1 if remark and at + 1 < len(lines) and _starts_paragraph(lines, at + 1) else at


def _explanation(lines: list[Line], earliest: int) -> int | None:
    """Without a word of advice, an impersonal explanation that leads to code, after the error, is still an answer."""
    asked = max((at for at, line in enumerate(lines) if asking(line) or _is_output(lines, at)), default=len(lines))
    at = next((at for at in range(max(earliest, asked + 1), len(lines)) if _starts_paragraph(lines, at)), len(lines))
    rest = lines[at:]
    if not rest or not any(lines[place].troubled or _is_output(lines, place) for place in range(at)):
        return None
    lead_in = next(
        (place for place, line in enumerate(rest) if line.is_code or (place and rest[place - 1].announces)), 0
    )
    explains = sum(line.size for line in rest[:lead_in]) >= (10 if at == earliest else 12)
    if not explains or any(line.is_code and line.troubled for line in rest):
        return None
    return _past_remarks(lines, [0] * len(lines), at)


def _is_output(lines: list[Line], at: int) -> bool:
    line, before = lines[at], lines[at - 1]
    foreign = line.text.isascii() and not before.text.isascii() and before.is_text and not line.is_code
    fragment = line.kind is Kind.UNSURE and not (line.text[0].isupper() or line.ends_sentence) and line.size > 3
    return line.is_error or (
        at > 0
        and ((line.troubled and (before.announces or fragment)) or (foreign and line.size > 3 and not before.announces))
    )


def _starts_paragraph(lines: list[Line], at: int) -> bool:
    line = lines[at]
    if not (
        line.kind is Kind.PROSE or (line.is_text and line.size > 5 and (line.ends_sentence or advice(line)))
    ) or _is_output(lines, at):
        return False
    if re.match(r"\d{1,2}[.)] |[-*•,，(（]", line.text):
        return False
    return at == 0 or (not lines[at - 1].text.endswith((":", "：")) and (line.spaced or not line.text[0].islower()))
