"""Telling asking from advising, for pages on which nothing else marks where the answer starts."""

import re

from fixbase.ingest.normalise.mood import is_instruction
from fixbase.ingest.readers.text_page.lines import READ_CHARS, Line, LineKind
from fixbase.ingest.readers.text_page.vocabulary import UNSPACED, Cue
from fixbase.kb.failures.chat import is_personal
from fixbase.kb.failures.guessing import leads_into_message

_SENTENCE_START = re.compile(r"(?:^|[.:;!,] )$")
_SENTENCE_END = re.compile(r"[.;!](?: |$)|[。！]")


def _count(line: Line, role: Cue) -> int:
    spoken = line.kind in (LineKind.PROSE, LineKind.UNSURE)
    return sum(role in phrase.roles for phrase in line.speech) if spoken else 0


def closes(line: Line) -> bool:
    return bool(_count(line, Cue.CLOSING)) or (line.kind is LineKind.PROSE and line.text.endswith(("?", "？")))


def asking(line: Line) -> int:
    return min(_count(line, Cue.ASKING), 2) + 2 * closes(line)


def advice(line: Line) -> int:
    if line.kind not in (LineKind.PROSE, LineKind.UNSURE):
        return 0
    starts = [line.tokens[phrase.first].start for phrase in line.speech if Cue.IMPERATIVE in phrase.roles]
    orders = sum(bool(_SENTENCE_START.search(line.text[max(0, start - 2) : start])) for start in starts if start != 1)
    if not orders and line.announces and " and " in line.text and not is_personal(line.text):
        orders = is_instruction(line.text[:READ_CHARS].rpartition(" and ")[2])
    orders = orders or (line.size > 2 and any(map(is_instruction, _SENTENCE_END.split(line.text[:READ_CHARS]))))
    return min(_count(line, Cue.ADVISING) + _count(line, Cue.ALSO) + orders, 3)


def starts_another(line: Line) -> bool:
    return any(Cue.ALSO in phrase.roles and phrase.first == 0 for phrase in line.speech)


def answer_start(lines: list[Line], least: int) -> int | None:
    """The line where asking turns into advice of weight `least`: "Try a clean build." after "Any ideas?"."""
    leanings = [_leaning(line) for line in lines]
    stop = len(lines)
    if stop > 3 and leanings[-1] < 0 and _advised_before(lines, leanings, stop - 1):
        stop -= 1
    earliest = 1 + max((at for at in range(stop) if closes(lines[at]) and leanings[at] < 0), default=-1)
    earliest = earliest or int(any(map(asking, lines[:1])) or min(leanings[:2], default=0) < 0)
    best, best_lean, lean = None, least - 0.5, 0.0
    for at in range(stop - 1, earliest - 1, -1):
        lean += leanings[at]
        if lean >= best_lean and _starts_paragraph(lines, at):
            best, best_lean = at, lean
    if best is None and least == 1:
        best = _explanation(lines[:stop], earliest)
    return best if best is None else _past_remark(lines, best)


def _leaning(line: Line) -> float:
    """Positive for advice ("Try a reboot."), negative for asking, and -0.5 for other lines in the first person."""
    leaning = advice(line) - asking(line)
    return leaning or (-0.5 if line.kind is LineKind.PROSE and is_personal(line.text) else 0)


def _advised_before(lines: list[Line], leanings: list[float], at: int) -> bool:
    """Whether the question was put, and then answered, above that line."""
    asked = next((place for place in range(at - 1, -1, -1) if closes(lines[place]) or lines[place].is_error), None)
    return asked is not None and sum(leanings[asked + 1 : at]) >= 2


def _past_remark(lines: list[Line], at: int) -> int:
    """Moves the answer's start past a short remark under the error, such as "The firewall is off": the asker wrote
    it."""
    line = lines[at]
    after_output = at > 0 and not any(map(closes, lines[max(0, at - 3) : at]))
    remark = after_output and not (advice(line) or line.announces) and line.size < (14 if line.troubled else 9)
    return at + 1 if remark and at + 1 < len(lines) and _starts_paragraph(lines, at + 1) else at


def _explanation(lines: list[Line], earliest: int) -> int | None:
    """Finds an answer that has no word of advice: after the error, "The key moved in version 2, so it is now:" and
    code."""
    shown = max((at for at in range(len(lines)) if _is_output(lines, at)), default=None)
    if shown is None:
        return None
    opening = (at for at in range(max(earliest, shown + 1), len(lines)) if _leaning(lines[at]) >= 0)
    at = next((at for at in opening if _starts_paragraph(lines, at)), len(lines))
    rest = lines[at:]
    code = (place for place, line in enumerate(rest) if line.is_code or (place and rest[place - 1].announces))
    lead_in = rest[: next(code, 0)]
    explains = sum(line.size for line in lead_in) >= 10 and min(map(_leaning, lead_in)) >= 0
    troubled = any(line.is_code and line.troubled for line in rest)
    return at if explains and not troubled and sum(map(_leaning, rest)) >= -1 else None


def _is_output(lines: list[Line], at: int) -> bool:
    line, before = lines[at], lines[at - 1]
    if line.is_error or not at:
        return line.is_error
    if line.troubled and (before.announces or leads_into_message(before.text)):
        return True
    if line.size <= 3 or (line.is_code and not line.speech):
        return False
    fragment = line.kind is LineKind.UNSURE and not (line.text[0].isupper() or line.ends_sentence)
    foreign = line.text.isascii() and before.is_text and not (before.text.isascii() or before.announces)
    foreign = foreign and bool(UNSPACED.search(before.text) or not before.ends_sentence)
    return foreign or (fragment and line.troubled)


def _starts_paragraph(lines: list[Line], at: int) -> bool:
    line = lines[at]
    spoken = line.kind is LineKind.PROSE or (line.is_text and line.size > 5 and (line.ends_sentence or advice(line)))
    if not spoken or _is_output(lines, at) or re.match(r"\d{1,2}[.)] |[-*•,，(（]", line.text):
        return False
    return at == 0 or (not lines[at - 1].announces and (line.spaced or not line.text[0].islower()))
