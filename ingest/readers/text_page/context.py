"""Corrects the classification of single lines, using their neighbours and the whole page."""

import re
from collections import Counter
from itertools import pairwise

from fixbase.ingest.readers.text_page.lines import Line, LineKind, is_name
from fixbase.ingest.readers.text_page.seen import Seen
from fixbase.ingest.readers.text_page.vocabulary import DATE, NUMBER, Cue, find_phrases
from fixbase.ingest.readers.text_page.voice import advice, asking
from fixbase.kb.failures.guessing import leads_into_message
from fixbase.kb.failures.lines import SYNTAX

_DATA = frozenset({Cue.DATE, Cue.ORNAMENT, Cue.MENU, Cue.FIELD, Cue.RANK, Cue.NUMBER, Cue.BY})
_REPLYING = frozenset({Cue.ANSWER, Cue.RE})


def read_in_context(lines: list[Line]) -> None:
    _read_ways(lines)
    _read_headings(lines)
    _read_speakers(lines)
    _read_run_ons(lines)
    _read_tables(lines)
    _read_field_values(lines)
    _read_numbers(lines)
    _read_quote_intros(lines)
    _read_repeats(lines)


def _read_ways(lines: list[Line]) -> None:
    """ "Method 2" starts an answer on a page with no other marks of answers. Elsewhere it is the writer's heading."""
    marked = any(line.says(Cue.ANSWER, Cue.ANSWERS, Cue.ANSWERED, Cue.ACCEPTED, Cue.POSITION, Cue.RE) for line in lines)
    marked = marked or sum(line.says(Cue.DATE) for line in lines) > 2
    for line in lines:
        if line.says(Cue.WAY):
            line.roles = set() if marked or line.name else {Cue.ANSWER}
            line.certain, line.is_label = not marked, False


def _read_headings(lines: list[Line]) -> None:
    """Takes a short heading that is partly a word for an answer, such as "Working solution", for an answer's start."""
    for line, after in pairwise(lines[2:]):
        if line.says(Cue.ANSWER, Cue.ANSWERS, Cue.ANSWERED, Cue.ACCEPTED, Cue.POSITION, Cue.RE, Cue.DATE):
            return
        if line.spaced and after.spaced and line.size <= 4 and line.is_text and not (line.roles or line.troubled):
            known = [phrase for phrase in find_phrases(line.tokens) if Cue.ANSWER in phrase.roles]
            length = sum(line.tokens[phrase.stop - 1].end - line.tokens[phrase.first].start for phrase in known)
            if length * 3 >= len(line.text) and not (line.announces or asking(line) > 2 or line.text.endswith(".")):
                line.roles, line.certain, line.shape = {Cue.ANSWER}, True, "heading"


def _read_speakers(lines: list[Line]) -> None:
    """On a page with no other marks, "ann_7:" or a repeated "A reader replies:" on a line of its own opens a post."""
    if any(line.says(Cue.ANSWER, Cue.ANSWERED, Cue.ACCEPTED, Cue.POSITION, Cue.RE) for line in lines):
        return
    heads = [
        line
        for line, after in pairwise(lines)
        if line.announces
        and line.size <= 6
        and not (line.roles or line.raw.startswith(" "))
        and after.kind is LineKind.PROSE
    ]
    counts = Counter(line.text for line in heads)
    names = [line for line in heads if is_name(line.text[:-1])]
    handles = sum(bool(re.search(r"[\d_]", line.text)) and " " not in line.text for line in names)
    for line in heads:
        if counts[line.text] > 1 and any(phrase.roles & _REPLYING for phrase in find_phrases(line.tokens)):
            line.roles, line.certain = {Cue.ANSWER}, True
        elif handles >= 2 and is_name(line.text[:-1]):
            line.roles, line.name, line.shape, line.certain = {Cue.BY}, line.text[:-1], "speaker", True


def _read_run_ons(lines: list[Line]) -> None:
    """Unmarks a line that looks like a menu but completes a sentence, as the line after "the client prints" does."""
    for before, line in pairwise(lines):
        if (
            before.roles | line.roles <= {Cue.MENU}
            and before.size > 3
            and not before.announces
            and leads_into_message(before.text)
        ):
            before.roles, before.is_label, line.roles, line.is_label = set(), False, set(), False


def _read_tables(lines: list[Line]) -> None:
    """Marks dates and numbers as code where they are data: "2024-01-05 17" above "2024-01-06 21" is no byline."""
    data = []
    for before, line, after in zip(lines, lines[1:], lines[2:] + lines[-1:], strict=False):
        if not line.roles or not line.roles <= _DATA:
            continue
        row = (
            line.numbered
            and len(line.tokens) > 1
            and any(
                other is not line and _form(other) == _form(line) and other.shape == line.shape
                for other in (before, after)
            )
        )
        in_code = (
            before.is_code
            and not before.roles
            and not before.is_label
            and not line.spaced
            and after.is_code
            and not after.spaced
            and not after.is_label
        )
        announced = before.announces and not before.roles and not line.says(Cue.NUMBER)
        if row or (in_code and not line.says(Cue.NUMBER)) or (announced and not line.certain):
            data.append(line)
    for line in data:
        line.roles, line.kind, line.certain, line.is_label = set(), LineKind.CODE, False, False


def _form(line: Line) -> list[str]:
    return [token.word if token.word in (NUMBER, DATE) else "" for token in line.tokens]


def _read_field_values(lines: list[Line]) -> None:
    """A date or number under a bare "Joined" or "Posts" is neither the post's date nor its score."""
    for label, value in pairwise(lines):
        bare = label.roles == {Cue.FIELD} and label.size <= 2 and not label.numbered and not label.text.count(": ")
        if bare and not value.name and value.roles in ({Cue.DATE}, {Cue.NUMBER}):
            value.roles = {Cue.FIELD}


def _read_numbers(lines: list[Line]) -> None:
    """Decides what lines of one number are. 1, 2, 3 down the page number the posts; one amid code is output."""
    numbers = []
    for at, line in enumerate(lines):
        if line.roles == {Cue.NUMBER}:
            before, after = lines[max(at - 1, 0)], lines[min(at + 1, len(lines) - 1)]
            announced = before.text.endswith((":", "：")) and not before.roles
            amid_code = before.is_code and after.is_code and not (line.spaced or after.spaced or after.is_label)
            indented = line.raw.startswith("  ") and not (after.is_name or after.says(Cue.DATE))
            if indented or announced or amid_code:
                line.roles, line.kind = set(), LineKind.CODE
            elif not (before.says(Cue.NUMBER) and before is not line and before.value == (line.value or 0) - 1):
                numbers.append((line, after))
    labels = [pair for pair in pairwise(lines) if pair[0].says(Cue.ANSWER) and not pair[0].says(Cue.ACTION)]
    if len(labels) == 1 and labels[0][1].says(Cue.NUMBER) and len(numbers) > 1 and not labels[0][0].numbered:
        labels[0][0].roles, labels[0][0].certain = {Cue.ANSWERS}, True  # one "Answer:" above votes heads them all
    rising: list[Line] = []
    for line, after in numbers:
        last = (rising[-1].value or 0) if rising else 0
        if 0 < (line.value or 0) - last <= (4 if rising else 2) and not after.says(Cue.NUMBER):
            rising.append(line)
    voted = any(line.says(Cue.ANSWERS, Cue.ANSWERED) and line.certain for line in lines)
    if len(rising) >= 2 and len(rising) * 2 > len(numbers) and not voted:
        for line in rising:
            line.roles, line.certain, line.shape = {Cue.POSITION}, True, "position"
    elif len(numbers) >= 2 and not any(
        line.says(Cue.ANSWERED, Cue.POSITION) or (line.says(Cue.ANSWER) and line.numbered) for line in lines
    ):
        for line, after in numbers:
            line.certain = after.kind is LineKind.PROSE and after.size > 5


def _read_quote_intros(lines: list[Line]) -> None:
    """ "Ann wrote:" opens a quote if old text follows, and a post if new text does."""
    seen = Seen()
    for at, (line, after) in enumerate(pairwise(lines)):
        if line.says(Cue.QUOTE) and (line.name or line.says(Cue.DATE)):
            quoting = after.kind is LineKind.QUOTED or seen.holds(after)
            under_header = any(other.says(Cue.DATE, Cue.RE, Cue.POSITION) for other in lines[max(at - 2, 0) : at])
            line.roles = {Cue.QUOTE} if quoting or under_header else line.roles - {Cue.QUOTE} | {Cue.BY}
            line.certain = True
        elif line.says(Cue.DATE) and after.roles == {Cue.QUOTE} and after.text.islower():
            line.roles = {Cue.QUOTE}  # wrapped by the mail program
        seen.add(line)


def _read_repeats(lines: list[Line]) -> None:
    """Marks an unknown line as chrome if it recurs beside known chrome, as "Tip me" would under each "Reply"."""
    places: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        if (
            not line.roles
            and line.is_text
            and line.tokens
            and line.size <= 25
            and not line.announces
            and not SYNTAX.search(line.text)
        ):
            places.setdefault(line.shape, []).append(at)
    repeated = [found for found in places.values() if len(found) > 1]
    for _ in range(3):
        for found in repeated:
            line = lines[found[0]]
            spoken = advice(line) or asking(line) or line.troubled
            if len(found) == 2 and (spoken or line.size > 10):
                continue
            near = [[other.roles for other in lines[max(at - 1, 0) : at + 2] if other is not lines[at]] for at in found]
            lonely = sum(
                not any(roles)
                and not (line.is_label and at + 2 < len(lines) and lines[at + 1].is_name and lines[at + 2].roles)
                for at, roles in zip(found, near, strict=True)
            )
            if lonely <= (len(found) > 2 and not spoken) and not any(Cue.QUOTE in roles[0] for roles in near):
                for at in found:
                    lines[at].roles = {Cue.REPEATED}
