"""Marks the chrome (the site's own lines: menus, bylines, buttons), and finds where the thread ends."""

from collections import Counter
from itertools import groupby, takewhile

from fixbase.ingest.readers.text_page.context import read_in_context
from fixbase.ingest.readers.text_page.lines import Line
from fixbase.ingest.readers.text_page.vocabulary import BYLINES, MARKERS, UNSPACED, Cue
from fixbase.ingest.readers.text_page.voice import advice, asking

_ANCHORS = BYLINES | MARKERS | {Cue.DATE, Cue.POSITION, Cue.RE, Cue.SCORE, Cue.NUMBER}
_EVERYDAY = frozenset({Cue.ACTION, Cue.MENU, Cue.FIELD, Cue.RANK, Cue.BY, Cue.EDITED, Cue.ASKER, Cue.REPEATED})
_ALONE = MARKERS | {
    Cue.QUESTION,
    Cue.SNIPPET,
    Cue.TAIL,
    Cue.TAGS,
    Cue.ADVERT,
    Cue.COMMENTS,
    Cue.POSITION,
    Cue.INTERJECTION,
}


def mark_chrome(lines: list[Line], start: int) -> list[Line]:
    """Sets `chrome` on each line, and returns the lines of the thread. All before `start` is the page's head."""
    read_in_context(lines)
    for line in lines[:start]:
        line.chrome = True
    shapes = Counter(line.shape for line in lines if line.roles)
    at = start
    for candidate, run in groupby(lines[start:], lambda line: bool(line.roles) or line.is_label):
        group = list(run)
        stop = at + len(group)
        footer = stop == len(lines) and any(
            line.says(Cue.MENU, Cue.ACTION, Cue.REPEATED) and line.size > 2 for line in group
        )
        if candidate and (at == start > 0 or footer or _is_chrome(group, shapes)):
            _mark(group, lines[at - 1] if at else None, lines[stop] if stop < len(lines) else None, shapes)
        at = stop
    lines = _without_tail(lines)
    _absorb_asides(lines)
    return lines


def _is_chrome(group: list[Line], shapes: Counter[str]) -> bool:
    """Whether a run of short lines is the site's. "Reply" over "Share" is; a single "Reply" amid a post is not."""
    if any(not line.text for line in group):  # implied by a line that was split
        return True
    known = [line for line in group if line.roles - {Cue.FIELD, Cue.RULE, Cue.ORNAMENT}]
    if not known:
        return len(group) == 1 and group[0].says(Cue.RULE)
    if all(line.raw.startswith("    ") and not line.says(Cue.DATE) for line in known):
        return False
    if any(line.certain and not line.roles <= _EVERYDAY for line in known) or any(
        line.roles & _ALONE for line in known
    ):
        return True
    for line in known:
        repeated = shapes[line.shape] > 1
        if line.says(Cue.DATE) and (repeated or (len(group) > 1 and not line.is_code)):
            return True
        if (
            line.says(Cue.ACTION, Cue.BY, Cue.QUOTE, Cue.REPEATED)
            and repeated
            and (line.name or not (line.is_code or line.numbered))
        ):
            return True
        if line.certain and (line.name or line.size >= 3 or len(group) > 1 or (repeated and not line.numbered)):
            return True
    return len({line.shape for line in group if line.roles - {Cue.RULE, Cue.ORNAMENT} and not line.is_code}) >= 2


def _mark(group: list[Line], before: Line | None, after: Line | None, shapes: Counter[str]) -> None:
    first, stop = 0, len(group)
    if before and not before.chrome and (before.announces or before.text.endswith(",")):
        first = 0 if group[0].certain or group[0].roles & _ALONE else 1
    while first < stop and _is_of_post(group[first], before, shapes):
        first += 1
    while first < stop and _is_of_post(group[stop - 1], after, shapes):
        stop -= 1
    inside_post = all(line.roles <= {Cue.SNIPPET, Cue.QUOTE, Cue.RULE, Cue.UNQUOTE} for line in group)
    for at in range(first, stop):
        line = group[at]
        framed = 0 < at < len(group) - 1 and group[at - 1].says(Cue.DATE, Cue.RE) and group[at + 1].says(Cue.ACTION)
        line.chrome = bool(line.roles) or not (inside_post or (framed and not line.is_name))


def _is_of_post(line: Line, neighbour: Line | None, shapes: Counter[str]) -> bool:
    """Whether a short line between chrome and a post belongs to the post. "end" under code does; "Ann Lee" does not."""
    if neighbour is None or neighbour.chrome or line.certain:
        return False
    if line.roles == {Cue.FIELD}:
        return shapes[line.shape] == 1 and ":" in line.text and (neighbour.is_code or line.is_code)
    keyword = neighbour.is_code and line.text.islower() and line.text.isalpha() and len(line.text) < 5
    leads_in = neighbour.is_code and line.size > 3 and bool(UNSPACED.search(line.text)) and " " not in line.text
    return not line.roles and (keyword or leads_in or not line.is_name)


def _without_tail(lines: list[Line]) -> list[Line]:
    """Drops "Related questions" and the like, up to the next real post if there is one."""
    kept: list[Line] = []
    held: list[Line] = []
    begun = skipping = False
    stop = 0
    for chrome, group in [(chrome, list(run)) for chrome, run in groupby(lines, lambda line: line.chrome)]:
        stop += len(group)
        if chrome:
            ends = [at for at, line in enumerate(group) if line.says(Cue.TAIL, Cue.ENDING)] if begun else []
            if ends and len(group) == 1 and not skipping and _goes_on(lines[stop : stop + 12]):
                group[0].chrome, ends = False, []
            if not skipping:
                kept += group[: ends[0]] if ends else group
            held = group[ends[-1] + 1 :] if ends else group if skipping else []
            skipping = skipping or bool(ends)
        elif not skipping or _resumes(held, group, kept):
            kept += held + group
            begun, skipping, held = begun or any(line.size > 4 for line in group), False, []
    return kept


def _goes_on(following: list[Line]) -> bool:
    """Whether the post goes on after a "Related:" line. If a link or source code follows, the writer wrote it."""
    own = list(takewhile(lambda line: not line.chrome, following))
    return any(
        "://" in line.text or (line.is_code and not line.is_error and line.text.endswith((";", "{", "}")))
        for line in own
    )


def _resumes(gap: list[Line], content: list[Line], kept: list[Line]) -> bool:
    """Whether the thread resumes after "Related questions". "Answer 2" over a sentence: yes. "Why is my build…": no."""
    if any(line.says(Cue.ANSWER, Cue.ACCEPTED, Cue.POSITION, Cue.RE) for line in gap):
        return any(line.size > 4 for line in content)
    known = {line.shape for line in kept[-200:] if line.chrome and line.certain and line.roles & _ANCHORS}
    if not any(line.roles & MARKERS or line.shape in known for line in gap):
        return False
    opening = content[:3]
    if (
        any(line.text.endswith(("...", "…")) for line in opening)
        or sum(asking(line) - advice(line) for line in opening) > 0
    ):
        return False
    return any(line.ends_sentence or line.is_code for line in opening)


def _absorb_asides(lines: list[Line]) -> None:
    """Marks as chrome the asker's remarks that a site prints inside an answer, and a tag's description card."""
    interjected = False
    for at, line in enumerate(lines):
        if line.chrome:
            interjected = line.says(Cue.INTERJECTION)
        line.chrome = line.chrome or interjected
        if line.says(Cue.CARD) and at >= 2 and lines[at - 1].is_text and lines[at - 2].is_text:
            name, description = lines[at - 2 : at]
            if name.size <= 8 and not name.ends_sentence and not name.speech and not asking(description):
                name.chrome = description.chrome = True
