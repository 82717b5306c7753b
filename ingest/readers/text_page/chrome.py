"""Deciding which lines are the site's, from their neighbours and from what repeats."""

from collections import Counter
from itertools import groupby, pairwise

from fixbase.ingest.readers.text_page.code import tells_of_trouble
from fixbase.ingest.readers.text_page.lines import BYLINES, Kind, Line, is_name
from fixbase.ingest.readers.text_page.seen import Seen
from fixbase.ingest.readers.text_page.vocabulary import Role
from fixbase.ingest.readers.text_page.voice import advice, asking

MARKERS = frozenset({Role.ANSWER, Role.ANSWERS, Role.REPLIES, Role.ACCEPTED})
_ANCHORS = BYLINES | MARKERS | {Role.DATE, Role.POSITION, Role.RE, Role.SCORE, Role.NUMBER}
_ALONE = MARKERS | {Role.QUESTION, Role.SNIPPET, Role.TAIL, Role.TAGS, Role.ADVERT, Role.COMMENTS, Role.POSITION}


def mark_chrome(lines: list[Line], start: int) -> list[Line]:
    """Sets `chrome` on each line, and returns the lines of the thread. All before `start` is the page's head."""
    _read_numbers(lines)
    _read_quote_intros(lines)
    _read_repeats(lines)
    for line in lines[:start]:
        line.chrome = True
    shapes = Counter(line.shape for line in lines if line.roles)
    at = start
    for candidate, run in groupby(lines[start:], lambda line: bool(line.roles) or line.is_label):
        group = list(run)
        if candidate and (at == start > 0 or _is_chrome(group, shapes)):
            _mark(group, lines[at - 1] if at else None, lines[at + len(group) :][:1], shapes)
        at += len(group)
    lines = _without_tail(lines)
    _absorb_blurbs(lines)
    return lines


def _read_numbers(lines: list[Line]) -> None:
    """A bare number is a post's number, a vote, or program output."""
    numbers = []
    for at, line in enumerate(lines):
        if line.roles == {Role.NUMBER}:
            before, after = lines[max(at - 1, 0)], lines[min(at + 1, len(lines) - 1)]
            announced = before.text.endswith((":", "：")) and not before.roles
            amid_code = before.is_code and after.is_code and not (line.spaced or after.spaced or after.is_label)
            if line.raw.startswith("  ") or announced or amid_code:
                line.roles, line.kind = set(), Kind.CODE
            elif not (before.says(Role.NUMBER) and before is not line and before.value == (line.value or 0) - 1):
                numbers.append((line, after))
    rising: list[Line] = []
    for line, after in numbers:
        last = (rising[-1].value or 0) if rising else 0
        if 0 < (line.value or 0) - last <= (4 if rising else 2) and not after.says(Role.NUMBER):
            rising.append(line)
    if len(rising) >= 2 and len(rising) * 2 > len(numbers):
        for line in rising:
            line.roles, line.certain, line.shape = {Role.POSITION}, True, "position"
    elif len(numbers) >= 2:
        for line, after in numbers:
            line.certain = after.kind is Kind.PROSE and after.size > 5


def _read_quote_intros(lines: list[Line]) -> None:
    """ "Ann wrote:" opens a quote if old text follows, and a post if new text does."""
    seen = Seen()
    for at, (line, after) in enumerate(pairwise(lines)):
        if line.says(Role.QUOTE) and line.name:
            quoting = after.kind is Kind.QUOTED or seen.holds(after)
            inside = at > 0 and bool(lines[at - 1].roles) and not line.says(Role.DATE)
            line.roles = {Role.QUOTE} if quoting or inside else line.roles - {Role.QUOTE} | {Role.BY}
            line.certain = True
        elif after.roles == {Role.QUOTE} and not line.roles and after.text.islower() and line.says(Role.DATE):
            line.roles = {Role.QUOTE}
        elif line.says(Role.DATE) and after.roles == {Role.QUOTE} and after.text.islower():
            line.roles = {Role.QUOTE}  # wrapped by the mail program
        seen.add(line)


def _read_repeats(lines: list[Line]) -> None:
    """Unknown buttons and mottoes give themselves away by standing beside known chrome again and again."""
    places: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        if not line.roles and line.kind in (Kind.PROSE, Kind.UNSURE) and line.tokens and line.size <= 25:
            places.setdefault(line.shape, []).append(at)
    repeated = [found for found in places.values() if len(found) > 1]
    for _ in range(3):
        for found in repeated:
            line = lines[found[0]]
            spoken = advice(line) or asking(line) or tells_of_trouble(line.text) or line.text.endswith((":", "："))
            if len(found) == 2 and (spoken or line.size > 10):
                continue
            near = [[other.roles for other in lines[max(at - 1, 0) : at + 2] if other is not lines[at]] for at in found]
            if all(any(roles) and Role.QUOTE not in roles[0] for roles in near):
                for at in found:
                    lines[at].roles = {Role.REPEATED}


def _is_chrome(group: list[Line], shapes: Counter[str]) -> bool:
    known = [line for line in group if line.roles - {Role.FIELD, Role.RULE}]
    if any(line.certain or (line.roles & _ALONE and not line.raw.startswith("  ")) for line in known):
        return True
    if any(line.says(Role.RULE) for line in group) and len(group) == 1:
        return True
    if any(line.is_code and not line.is_label for line in known) and len(known) < 3:
        return False
    for line in known:
        if line.says(Role.DATE) and (line.name or len(group) > 1 or shapes[line.shape] > 1):
            return True
        if line.says(Role.ACTION, Role.BY, Role.QUOTE) and (shapes[line.shape] > 1 or len(group) > 1):
            return True
    return len({line.shape for line in known}) >= 2 or (bool(known) and any(line.says(Role.FIELD) for line in group))


def _mark(group: list[Line], before: Line | None, after: list[Line], shapes: Counter[str]) -> None:
    """Short lines at the edges may belong to the posts on either side."""

    def belongs(line: Line, neighbour: Line | None) -> bool:
        if neighbour is None or neighbour.chrome or line.certain:
            return True
        if line.roles == {Role.FIELD}:
            return shapes[line.shape] > 1 or not (neighbour.is_code or line.is_code)
        return bool(line.roles) or (
            is_name(line.text)
            and not (neighbour.is_code and line.text.islower() and line.text.isalpha() and len(line.text) < 5)
        )

    first, stop = 0, len(group)
    if (
        before
        and not before.chrome
        and before.text.endswith((":", "：", ","))
        and not group[0].certain
        and not group[0].roles & _ALONE
    ):
        first = 1
    while first < stop and not belongs(group[first], before):
        first += 1
    while first < stop and not belongs(group[stop - 1], after[0] if after else None):
        stop -= 1
    inside = all(line.roles <= {Role.SNIPPET, Role.QUOTE, Role.RULE, Role.UNQUOTE} for line in group)
    for at in range(first, stop):
        line = group[at]
        closed = (
            0 < at < len(group) - 1
            and group[at + 1].says(Role.ACTION, Role.LIKES)
            and not group[at + 1].says(Role.DATE)
        )
        terse_post = closed and group[at - 1].says(Role.DATE, Role.RE) and not is_name(line.text)
        line.chrome = bool(line.roles) or not (inside or terse_post)


def _without_tail(lines: list[Line]) -> list[Line]:
    """Drops "Related questions" and the like, up to the next real post if there is one."""
    kept: list[Line] = []
    held: list[Line] = []
    begun = skipping = False
    for chrome, run in groupby(lines, lambda line: line.chrome):
        group = list(run)
        if chrome:
            ends = [at for at, line in enumerate(group) if line.says(Role.TAIL, Role.ENDING)] if begun else []
            if not skipping:
                kept += group[: ends[0]] if ends else group
            held = group[ends[-1] + 1 :] if ends else group if skipping else []
            skipping = skipping or bool(ends)
        elif not skipping or _resumes(held, group, kept):
            kept += held + group
            begun, skipping, held = begun or any(line.size > 4 for line in group), False, []
    return kept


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
    for before, blurb, after in zip(runs, runs[1:], runs[2:], strict=False):
        if blurb[0].chrome or len(blurb) > 2 or not all(_is_blurb(line) for line in blurb):
            continue
        above = next((line for line in reversed(before) if line.roles), None)
        below = next((line for line in after if line.roles), None)
        if (
            not above
            or not below
            or below.says(Role.LIKES, Role.ANSWERS, Role.SNIPPET, Role.UNQUOTE)
            or above.says(Role.SNIPPET, Role.QUOTE)
        ):
            continue
        twice = {line.shape for line in before[-8:] if line.roles & _ANCHORS} & {line.shape for line in after}
        header = below.says(Role.FIELD, Role.RANK) or (not before[-1].roles and below.says(Role.DATE, Role.MENU))
        if header and not twice and not (below is not after[0] and before[-1].says(Role.DATE, Role.RE, Role.POSITION)):
            for line in blurb:
                line.chrome = True


def _is_blurb(line: Line) -> bool:
    plain = line.kind in (Kind.PROSE, Kind.UNSURE) and line.size <= 14 and not advice(line)
    return plain and not line.text.endswith(tuple(".?!:。？！：")) and not tells_of_trouble(line.text)
