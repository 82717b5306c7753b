"""Writing a post as Markdown: prose as it was written, and code in fences."""

import re
from itertools import groupby

from fixbase.ingest.readers.text_page.code import is_error, tells_of_trouble
from fixbase.ingest.readers.text_page.lines import Kind, Line
from fixbase.ingest.readers.text_page.vocabulary import Role


def to_markdown(lines: list[Line]) -> str:
    _settle(lines)
    _unbullet(lines)
    blocks = []
    for kind, run in groupby((line for line in lines if not line.chrome), _block_kind):
        group = list(run)
        rows = [row for at, line in enumerate(group) for row in (*(line.blanks if at else ()), line.raw)]
        text = "\n".join(rows)
        if kind is Kind.CODE:
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall(r"`{3,}", text))])
            text = f"{fence}\n{text}\n{fence}"
        elif kind is Kind.PROSE:
            text = "\n".join(row.lstrip() if row.startswith(("    ", "\t")) else row for row in rows)
        blocks.append(text)
    return "\n\n".join(blocks)


def _unbullet(lines: list[Line]) -> None:
    """Some boards lay code out as a list, with a "copy" button under it."""
    listed = False
    for line in reversed(lines):
        listed = line.says(Role.SNIPPET) if line.chrome else listed and line.text.startswith("• ")
        if listed and not line.chrome:
            line.raw, line.kind = line.raw.lstrip().removeprefix("• "), Kind.CODE


def _block_kind(line: Line) -> Kind:
    return Kind.PROSE if line.kind is Kind.UNSURE else line.kind


def _settle(lines: list[Line]) -> None:
    """Lines that could be either go with the code around them, or are code because a colon announces them."""
    depth = 0
    for at, line in enumerate(lines):
        before = lines[at - 1] if at else None
        after = lines[at + 1] if at + 1 < len(lines) else None
        if line.chrome or line.kind in (Kind.FENCED, Kind.QUOTED):
            continue
        if before and line.kind is not Kind.CODE and _follows_as_code(before, line, after, depth):
            line.kind = Kind.CODE
        depth = max(0, depth + line.text.count("{") - line.text.count("}")) if line.is_code else 0
    for line, after in zip(lines[-2::-1], lines[::-1], strict=False):
        if line.kind is Kind.UNSURE and after.kind is Kind.CODE and not after.spaced and not after.chrome:
            heading = line.text.endswith((":", "：")) and not after.raw.startswith(" ")
            line.kind = line.kind if heading or line.speech else Kind.CODE


def _follows_as_code(before: Line, line: Line, after: Line | None, depth: int) -> bool:
    if before.chrome:
        return before.says(Role.SNIPPET) and before.text.endswith(":") and line.kind is Kind.UNSURE
    personal = any(phrase.roles - {Role.COMMON} for phrase in line.speech) or line.text.endswith(("?", "？"))
    if before.kind is Kind.CODE:
        comment = line.text.startswith(("#", "//", "--", "*", ";"))
        goes_on = after is not None and after.kind is Kind.CODE and not after.spaced
        if line.raw.startswith((" ", "\t")) and line.text.isascii() and (depth or not line.spaced):
            return True
        if comment and (goes_on or not line.spaced):
            return True
        if line.kind is Kind.UNSURE and not line.spaced:
            return (
                bool(depth)
                or not (personal or (line.text.endswith(":") and line.speech))
                and (goes_on or not line.speech or is_error(before.text))
            )
        return line.kind is Kind.UNSURE and depth > 0 and goes_on and not line.text.endswith(":")
    if not before.text.endswith((":", "：")) or re.match(r"[-*•(（]|\d{1,2}[.)] |https?://", line.text):
        return False
    return not personal and not line.text.endswith((":", "：")) and tells_of_trouble(line.text) and line.text.isascii()
