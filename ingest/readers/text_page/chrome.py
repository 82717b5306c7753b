"""Deciding which lines are the site's, from their neighbours and from what repeats."""

from collections import Counter
from itertools import groupby, pairwise, takewhile

from fixbase.ingest.readers.text_page.lines import CODE_SIGNS, Kind, Line
from fixbase.ingest.readers.text_page.seen import Seen
from fixbase.ingest.readers.text_page.vocabulary import BYLINES, DATE, MARKERS, NUMBER, Role
from fixbase.ingest.readers.text_page.voice import advice, asking

_ANCHORS = BYLINES | MARKERS | {Role.DATE, Role.POSITION, Role.RE, Role.SCORE, Role.NUMBER}
_EVERYDAY = frozenset({Role.ACTION, Role.MENU, Role.FIELD, Role.RANK, Role.BY, Role.EDITED, Role.ASKER, Role.REPEATED})
_DATA = frozenset({Role.DATE, Role.ORNAMENT, Role.MENU, Role.FIELD, Role.RANK, Role.NUMBER, Role.BY})
_ALONE = MARKERS | {Role.QUESTION, Role.SNIPPET, Role.TAIL, Role.TAGS, Role.ADVERT, Role.COMMENTS, Role.POSITION, Role.INTERJECTION}


def mark_chrome(lines: list[Line], start: int) -> list[Line]:
    """Sets `chrome` on each line, and returns the lines of the thread. All before `start` is the page's head."""
    _read_ways(lines)
    _read_tables(lines)
    _read_numbers(lines)
    _read_quote_intros(lines)
    _read_repeats(lines)
    for line in lines[:start]:
        line.chrome = True
    shapes = Counter(line.shape for line in lines if line.roles)
    at = start
    for candidate, run in groupby(lines[start:], lambda line: bool(line.roles) or line.is_label):
        group = list(run)
        stop = at + len(group)
        footer = stop == len(lines) and any(line.says(Role.MENU, Role.ACTION, Role.REPEATED) and line.size > 2 for line in group)
        if candidate and (at == start > 0 or footer or _is_chrome(group, shapes)):
            _mark(group, lines[at - 1] if at else None, lines[stop] if stop < len(lines) else None, shapes)
        at = stop
    lines = _without_tail(lines)
    _absorb_blurbs(lines)
    _absorb_asides(lines)
    return lines


def _read_ways(lines: list[Line]) -> None:
    marked = any(line.says(Role.ANSWER, Role.ANSWERS, Role.ANSWERED, Role.ACCEPTED, Role.POSITION, Role.RE) for line in lines)
    marked = marked or sum(line.says(Role.DATE) for line in lines) > 2
    for line in lines:
        if line.says(Role.WAY):
            line.roles = set() if marked or line.name else {Role.ANSWER}
            line.certain, line.is_label = not marked, False


def _read_tables(lines: list[Line]) -> None:
    """Dates and numbers are data where rows of one form follow each other, or where code announces or surrounds them."""
    data = []
    for before, line, after in zip(lines, lines[1:], lines[2:] + lines[-1:], strict=False):
        if not line.roles or not line.roles <= _DATA:
            continue
        row = line.numbered and len(line.tokens) > 1 and any(other is not line and _form(other) == _form(line) for other in (before, after))
        in_code = before.is_code and not before.roles and not before.is_label and not line.spaced and after.is_code and not after.spaced and not after.is_label
        announced = before.announces and not before.roles and not line.says(Role.NUMBER)
        if row or (in_code and not line.says(Role.NUMBER)) or (announced and not line.certain):
            data.append(line)
    for line in data:
        line.roles, line.kind, line.certain, line.is_label = set(), Kind.CODE, False, False


def _form(line: Line) -> list[str]:
    return [token.word if token.word in (NUMBER, DATE) else "" for token in line.tokens]


def _read_numbers(lines: list[Line]) -> None:
    """A bare number is a post's number, a vote, or program output."""
    numbers = []
    for at, line in enumerate(lines):
        if line.roles == {Role.NUMBER}:
            before, after = lines[max(at - 1, 0)], lines[min(at + 1, len(lines) - 1)]
            announced = before.text.endswith((":", "：")) and not before.roles
            amid_code = before.is_code and after.is_code and not (line.spaced or after.spaced or after.is_label)
            indented = line.raw.startswith("  ") and not (after.is_name or after.says(Role.DATE))
            if indented or announced or amid_code:
                line.roles, line.kind = set(), Kind.CODE
            elif not (before.says(Role.NUMBER) and before is not line and before.value == (line.value or 0) - 1):
                numbers.append((line, after))
    rising: list[Line] = []
    for line, after in numbers:
        last = (rising[-1].value or 0) if rising else 0
        if 0 < (line.value or 0) - last <= (4 if rising else 2) and not after.says(Role.NUMBER):
            rising.append(line)
    voted = any(line.says(Role.ANSWERS, Role.ANSWERED) and line.certain for line in lines)
    if len(rising) >= 2 and len(rising) * 2 > len(numbers) and not voted:
        for line in rising:
            line.roles, line.certain, line.shape = {Role.POSITION}, True, "position"
    elif len(numbers) >= 2 and not any(line.says(Role.ANSWERED, Role.POSITION) or (line.says(Role.ANSWER) and line.numbered) for line in lines):
        for line, after in numbers:
            line.certain = after.kind is Kind.PROSE and after.size > 5


def _read_quote_intros(lines: list[Line]) -> None:
    """ "Ann wrote:" opens a quote if old text follows, and a post if new text does."""
    seen = Seen()
    for at, (line, after) in enumerate(pairwise(lines)):
        if line.says(Role.QUOTE) and (line.name or line.says(Role.DATE)):
            quoting = after.kind is Kind.QUOTED or seen.holds(after)
            under_header = any(other.says(Role.DATE, Role.RE, Role.POSITION) for other in lines[max(at - 2, 0) : at])
            line.roles = {Role.QUOTE} if quoting or under_header else line.roles - {Role.QUOTE} | {Role.BY}
            line.certain = True
        elif line.says(Role.DATE) and after.roles == {Role.QUOTE} and after.text.islower():
            line.roles = {Role.QUOTE}  # wrapped by the mail program
        seen.add(line)


def _read_repeats(lines: list[Line]) -> None:
    """Unknown buttons and mottoes give themselves away by standing beside known chrome again and again."""
    places: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        if not line.roles and line.is_text and line.tokens and line.size <= 25 and not line.announces and not CODE_SIGNS.search(line.text):
            places.setdefault(line.shape, []).append(at)
    repeated = [found for found in places.values() if len(found) > 1]
    for _ in range(3):
        for found in repeated:
            line = lines[found[0]]
            spoken = advice(line) or asking(line) or line.troubled
            if len(found) == 2 and (spoken or line.size > 10):
                continue
            near = [[other.roles for other in lines[max(at - 1, 0) : at + 2] if other is not lines[at]] for at in found]
            lonely = sum(not any(roles) and not (line.is_label and at + 2 < len(lines) and lines[at + 1].is_name and lines[at + 2].roles) for at, roles in zip(found, near, strict=True))
            if lonely <= (len(found) > 2 and not spoken) and not any(Role.QUOTE in roles[0] for roles in near):
                for at in found:
                    lines[at].roles = {Role.REPEATED}


def _is_chrome(group: list[Line], shapes: Counter[str]) -> bool:
    """Everyday words count as chrome only in company, or where the page repeats them."""
    known = [line for line in group if line.roles - {Role.FIELD, Role.RULE, Role.ORNAMENT}]
    if not known:
        return len(group) == 1 and group[0].says(Role.RULE)
    if all(line.raw.startswith("    ") and not line.says(Role.DATE) for line in known):
        return False
    if any(line.certain and not line.roles <= _EVERYDAY for line in known) or any(line.roles & _ALONE for line in known):
        return True
    for line in known:
        repeated = shapes[line.shape] > 1
        if line.says(Role.DATE) and (repeated or (len(group) > 1 and not line.is_code)):
            return True
        if line.says(Role.ACTION, Role.BY, Role.QUOTE, Role.REPEATED) and repeated and not line.is_code and not line.numbered:
            return True
        if line.certain and (line.name or line.size >= 3 or len(group) > 1 or (repeated and not line.numbered)):
            return True
    return len({line.shape for line in group if line.roles - {Role.RULE, Role.ORNAMENT} and not line.is_code}) >= 2


def _mark(group: list[Line], before: Line | None, after: Line | None, shapes: Counter[str]) -> None:
    first, stop = 0, len(group)
    if before and not before.chrome and (before.announces or before.text.endswith(",")):
        first = 0 if group[0].certain or group[0].roles & _ALONE else 1
    while first < stop and _is_of_post(group[first], before, shapes):
        first += 1
    while first < stop and _is_of_post(group[stop - 1], after, shapes):
        stop -= 1
    inside_post = all(line.roles <= {Role.SNIPPET, Role.QUOTE, Role.RULE, Role.UNQUOTE} for line in group)
    for at in range(first, stop):
        line = group[at]
        framed = 0 < at < len(group) - 1 and group[at - 1].says(Role.DATE, Role.RE) and group[at + 1].says(Role.ACTION)
        line.chrome = bool(line.roles) or not (inside_post or (framed and not line.is_name))


def _is_of_post(line: Line, neighbour: Line | None, shapes: Counter[str]) -> bool:
    """A short line at the edge of the chrome may belong to the post beside it."""
    if neighbour is None or neighbour.chrome or line.certain:
        return False
    if line.roles == {Role.FIELD}:
        return shapes[line.shape] == 1 and ":" in line.text and (neighbour.is_code or line.is_code)
    keyword = neighbour.is_code and line.text.islower() and line.text.isalpha() and len(line.text) < 5
    return not line.roles and (keyword or not line.is_name)


def _without_tail(lines: list[Line]) -> list[Line]:
    """Drops "Related questions" and the like, up to the next real post if there is one."""
    kept: list[Line] = []
    held: list[Line] = []
    begun = skipping = False
    stop = 0
    for chrome, group in [(chrome, list(run)) for chrome, run in groupby(lines, lambda line: line.chrome)]:
        stop += len(group)
        if chrome:
            ends = [at for at, line in enumerate(group) if line.says(Role.TAIL, Role.ENDING)] if begun else []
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
    """A writer's own "Related:" is followed by links or code."""
    own = list(takewhile(lambda line: not line.chrome, following))
    return any("://" in line.text or (line.is_code and not line.is_error and line.text.endswith((";", "{", "}"))) for line in own)


def _resumes(gap: list[Line], content: list[Line], kept: list[Line]) -> bool:
    marked = any(line.roles & MARKERS for line in gap)
    known = {line.shape for line in kept[-200:] if line.chrome and line.roles & _ANCHORS and line.certain}
    if not marked and not any(line.shape in known for line in gap):
        return False
    if any(line.says(Role.ANSWER, Role.ACCEPTED, Role.POSITION, Role.RE) for line in gap):
        return content[0].size > 4
    return (
        not asking(content[0])
        and (content[0].text.endswith((".", "。", ":", "：")) or len(content) > 1 and content[1].is_code)
        and not content[0].text.endswith("...")
    )


def _absorb_blurbs(lines: list[Line]) -> None:
    """A job title or motto amid one header is no post: the chrome on its two sides holds no part twice."""
    runs = [list(run) for _, run in groupby(lines, lambda line: line.chrome)]
    for before, blurb, after in zip(runs[2:], runs[3:], runs[4:], strict=False):  # the first text is the question
        below = next((line for line in after if line.roles - {Role.ORNAMENT, Role.NUMBER}), None)
        if blurb[0].chrome or len(blurb) > 2 or below is None or not all(map(_is_blurb, blurb)):
            continue
        twice = {line.shape for line in before[-8:] if line.roles & _ANCHORS} & {line.shape for line in after}
        header_ended = before[-1].says(Role.DATE, Role.RE, Role.POSITION, Role.QUOTE, Role.SNIPPET, *MARKERS)
        profile_follows = below.says(Role.FIELD, Role.RANK) and (below is after[0] or not header_ended)
        date_follows = not header_ended and below.says(Role.DATE, Role.MENU) and not below.says(Role.ANSWERED, Role.ASKED, *MARKERS) and any(line.is_name or line.name for line in before[-3:])
        if not twice and (profile_follows or date_follows):
            for line in blurb:
                line.chrome = True


def _is_blurb(line: Line) -> bool:
    plain = line.is_text and line.size <= 14 and len(line.speech) <= 3 and not advice(line) and not line.troubled
    return plain and (not line.ends_sentence or (line.text.endswith("...") and line.size <= 4))


def _absorb_asides(lines: list[Line]) -> None:
    """The asker's words inside an answer, and a tag's description under the question."""
    interjected = False
    for at, line in enumerate(lines):
        if line.chrome:
            interjected = line.says(Role.INTERJECTION)
        line.chrome = line.chrome or interjected
        if line.says(Role.CARD) and at >= 2 and lines[at - 1].is_text and lines[at - 2].is_text:
            name, description = lines[at - 2 : at]
            if name.size <= 8 and not name.ends_sentence and not name.speech and not asking(description):
                name.chrome = description.chrome = True
