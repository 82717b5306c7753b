"""Writing a post as Markdown: prose as it was written, and code in fences."""

import re
from itertools import groupby

from fixbase.ingest.readers.note_outline import fenced
from fixbase.ingest.readers.text_page.lines import Line, LineKind
from fixbase.ingest.readers.text_page.vocabulary import Cue

_LISTED = re.compile(r"[-*•（]|\([^ -~]|\d{1,2}[.)] |https?://")


def to_markdown(lines: list[Line]) -> str:
    _settle(lines)
    _unbullet(lines)
    blocks = []
    for kind, run in groupby((line for line in lines if not line.chrome), _block_kind):
        group = list(run)
        rows = [row for at, line in enumerate(group) for row in (*(line.blanks if at else ()), line.raw)]
        text = "\n".join(rows)
        if kind is LineKind.CODE:
            text = fenced(text)
        elif kind is LineKind.PROSE:
            text = "\n".join(row.lstrip() if row.startswith(("    ", "\t")) else row for row in rows)
        blocks.append(text)
    return "\n\n".join(blocks)


def _unbullet(lines: list[Line]) -> None:
    """Some boards lay code out as a list, with a "copy" button under it."""
    listed = False
    for line in reversed(lines):
        listed = line.says(Cue.SNIPPET) if line.chrome else listed and line.text.startswith("• ")
        if listed and not line.chrome:
            line.raw, line.kind = line.raw.lstrip().removeprefix("• "), LineKind.CODE


def _block_kind(line: Line) -> LineKind:
    return LineKind.PROSE if line.kind is LineKind.UNSURE else line.kind


def _settle(lines: list[Line]) -> None:
    """Decides which unsure lines are code: one between two lines of code, or "access denied" under "It fails with:"."""
    depth = 0
    latin = [line.text.isascii() for line in lines if line.is_text and not line.chrome and line.size > 2]
    mostly_foreign = 0 < sum(latin) <= 2 and sum(latin) < len(latin) - 1
    for at, line in enumerate(lines[1:], 1):
        before, after = lines[at - 1], lines[at + 1] if at + 1 < len(lines) else None
        depth = max(0, depth + before.text.count("{") - before.text.count("}")) if before.is_code else 0
        if line.kind is LineKind.QUOTED and before.kind is LineKind.CODE and not line.spaced and not before.chrome:
            line.kind = LineKind.CODE  # as Gradle and npm print
        if line.chrome or not line.is_text:
            continue
        if before.chrome:
            found = before.says(Cue.SNIPPET) and before.announces and not _is_personal(line)
        elif before.kind is LineKind.CODE:
            found = _continues_code(before, line, after, depth)
        else:
            found = _is_announced(before, line, mostly_foreign)
        if found:
            line.kind = LineKind.CODE
    for line, after in zip(lines[-2::-1], lines[::-1], strict=False):
        if line.kind is LineKind.UNSURE and after.kind is LineKind.CODE and not after.spaced and not after.chrome:
            heading = (line.announces and not after.raw.startswith(" ")) or not line.text.isascii()
            heading = heading or (len(line.tokens) > 3 and line.text.replace(" ", "").isalpha())
            line.kind = line.kind if heading or line.speech else LineKind.CODE


def _is_personal(line: Line) -> bool:
    return any(phrase.roles - {Cue.COMMON, Cue.IMPERATIVE} for phrase in line.speech) or line.text.endswith(("?", "？"))


def _continues_code(before: Line, line: Line, after: Line | None, depth: int) -> bool:
    """Whether a line under code is code too. An indented line or "# comment" is; "Any ideas?" is not."""
    goes_on = after is not None and after.kind is LineKind.CODE and not after.spaced
    if line.raw.startswith((" ", "\t")) and line.text.isascii() and (depth or not line.spaced):
        return True
    if line.text.startswith(("#", "//", "--", ";")):
        return goes_on or not line.spaced
    if line.kind is not LineKind.UNSURE or (line.spaced and not (depth and goes_on and not line.announces)):
        return False
    if _is_personal(line) or (line.announces and line.speech) or (line.speech and not line.text.isascii()):
        return depth > 0
    return goes_on or not line.speech or before.is_error


def _is_announced(before: Line, line: Line, mostly_foreign: bool) -> bool:
    """Whether the line above introduces this one as output: "Connection failed" under "I get this error:"."""
    if not before.is_text or line.announces or _LISTED.match(line.text):
        return False
    if mostly_foreign and line.text.isascii() and not before.text.isascii() and line.size > 2:
        return True
    if before.announces:
        printed = line.troubled and (line.text.isascii() or before.troubled or line.text[0] in "'\"")
        return (printed or before.troubled or bool(re.match(r"\S+: ", line.text))) and not _is_personal(line)
    # "... and then I get", with the message on a line of its own. A wrapped sentence goes on in lower case.
    message = line.troubled and bool(re.match(r"[A-Z(\[]|\S+: ", line.text)) and not _is_personal(line)
    return message and before.kind is LineKind.PROSE and before.text[-1].isalpha() and bool(before.speech)
