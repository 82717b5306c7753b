"""Finds a fix that the asker edited into the question."""

import re

from fixbase.ingest.normalise.blocks import Block
from fixbase.ingest.normalise.cues import Lexicon, tokens
from fixbase.ingest.normalise.sentences import PostCues

_LINES_TRIED = 20
# A short label that opens a line: "EDIT 2:", "**Solution**", "## Solved", "[Update]".
_LABEL = re.compile(r"^[#*_\[(【 \ufdd1-]{0,8}+([^\W\d_][^\n:：\]】*.,，!(（-]{0,24}+)(?:[:：\]】*.,，!(（-]|$)", re.M)


def split_off_fix(blocks: list[Block], lexicon: Lexicon, *, on_tracker: bool) -> tuple[list[Block], list[Block], bool]:
    """The question, the fix inside it (often none), and whether the asker says that it solved the problem."""
    labels = _labels(blocks, lexicon)[:_LINES_TRIED]
    for number, (place, offset, cues) in enumerate(labels):
        before, section = _cut(blocks, place, offset)
        after: list[Block] = []
        if not before:
            length = _opening_note_length(section)
            section, after = section[:length], section[length:]
        elif end := _section_end(labels[number + 1 :], place, section):
            section, after = section[:end], section[end:]
        if (before or after) and (verdict := _verdict(cues, PostCues(section, lexicon), on_tracker)):
            return before + after, section, verdict == "solved"
    return blocks, [], False


def _labels(blocks: list[Block], lexicon: Lexicon) -> list[tuple[int, int, set[str]]]:
    labels = []
    for place, block in enumerate(blocks):
        if block.kind == "prose":
            for label in _LABEL.finditer(block.text):
                cues = lexicon.whole_label(label[1].rstrip(" #0123456789/"))
                if "edit" in cues:  # "EDIT: solution"
                    cues = cues | lexicon.label(tokens(block.text[label.end() : label.end() + 40]))[0] - {"edit"}
                if "edit" in cues or "fix_heading" in cues:
                    labels.append((place, label.start(), cues))
    return labels


def _cut(blocks: list[Block], place: int, offset: int) -> tuple[list[Block], list[Block]]:
    head, tail = blocks[place].text[:offset].rstrip(), blocks[place].text[offset:]
    return blocks[:place] + ([Block("prose", head)] if head else []), [Block("prose", tail), *blocks[place + 1 :]]


def _opening_note_length(section: list[Block]) -> int:
    """A note put above the question is one paragraph, with its heading and its code."""
    length = 2 if len(section[0].text) < 16 else 1
    while length < len(section) and section[length].kind == "code":
        length += 1
    return length


def _section_end(later: list[tuple[int, int, set[str]]], place: int, section: list[Block]) -> int | None:
    ends = [other - place for other, _, cues in later if other > place + 1 and "edit" in cues]
    if section[0].text.startswith("#"):
        ends += [number for number, block in enumerate(section) if number and block.text.startswith("#")]
    return min(ends, default=None)


def _verdict(label: set[str], reading: PostCues, on_tracker: bool) -> str | None:
    if not (reading.has_code or reading.size >= 6):
        return None
    opening = {cue for sentence in reading.sentences[:3] for cue in sentence.cues}
    if reading.ends_well and not reading.sentences[-1].asks:
        if "solved" in opening or ("works" in opening and ("thanks" in opening or "fix_heading" in label)):
            return "solved"
    elif reading.asks or not reading.cues.isdisjoint(("fails", "me_too")):
        return None
    if "fix_heading" not in label:
        return None
    if on_tracker and "workaround" not in opening and "status" not in label:
        return None  # under "Solution", a bug report proposes a change to the product
    # A bare "Solution:" over code is as often the asker's attempt at an exercise.
    explains = reading.size >= 4 and not reading.asks
    return ("solved" if "status" in label else "offered") if explains or "status" in label else None
