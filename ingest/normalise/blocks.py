"""Markdown as a list of blocks, so that rules for prose never touch code."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from fixbase.ingest.normalise.markdown_writer import as_printed, rendered
from fixbase.kb.text.strings import LINK_TARGET, ascii_letters_of

_OPENING_FENCE = re.compile(
    r"\n([ \t]{0,12}+(?:(?:[-*+]|\d{1,3}[.)]) {1,4})?)(`{3,}+(?![^`\n]*+`)|~{3,}+(?![^~\n]*+~))"
)
_QUOTED_OR_INDENTED = re.compile(r"\n[> \t]")
_WORD = re.compile(r"[^\W_]+")

Kind = Literal["prose", "quote", "code"]


class Block(NamedTuple):
    kind: Kind
    text: str


def split_blocks(markdown: str) -> list[Block]:
    """Paragraphs, quotes and code. A fence that was left open is closed."""
    blocks: list[Block] = []
    text, position = "\n" + markdown, 0
    may_have_fences = ("`" in text and "```" in text) or (
        "~" in text and "~~~" in text
    )  # one character is found sooner
    while may_have_fences and (opening := _OPENING_FENCE.search(text, position)):
        blocks += _unfenced_blocks(text[position : opening.start()])
        fence = opening[2]
        closed_at = _end_of_closing_fence(text, fence, opening.end())
        position = closed_at or len(text)
        code = text[opening.start() + 1 : position]
        if not closed_at:
            code = code.rstrip("\n") + f"\n{' ' * len(opening[1])}{fence}"
        blocks.append(Block("code", code))
    blocks += _unfenced_blocks(text[position:])
    return blocks


def _end_of_closing_fence(text: str, fence: str, position: int) -> int | None:
    """The end of the next line that holds only such a fence, or a longer one."""
    while (at := text.find(fence, position)) >= 0:
        start, end = text.rfind("\n", 0, at), text.find("\n", at)
        end = len(text) if end < 0 else end
        if start >= position and not text[start + 1 : end].strip(" \t").strip(fence[0]):
            return end
        position = end
    return None


def _unfenced_blocks(text: str) -> Iterable[Block]:
    if _QUOTED_OR_INDENTED.search(text):
        return _blocks_by_line(text)
    return [Block("prose", part.strip("\n")) for part in text.split("\n\n") if part and not part.isspace()]


def _blocks_by_line(text: str) -> Iterator[Block]:
    kind: Kind | None = None
    lines: list[str] = []
    for line in text.split("\n"):
        following: Kind | None
        if not line or line.isspace():
            following = "code" if kind == "code" else None
        elif line.startswith(("    ", "\t")):
            following = kind or "code"
        else:
            following = "quote" if line.lstrip(" ").startswith(">") else "prose"
        if following != kind:
            if kind:
                yield _block(kind, lines)
            kind, lines = following, []
        lines.append(line)
    if kind:
        yield _block(kind, lines)


def _block(kind: Kind, lines: list[str]) -> Block:
    while not lines[-1].strip():
        lines.pop()
    return Block(kind, "\n".join(lines))


def join_blocks(blocks: Iterable[Block]) -> str:
    return "\n\n".join([block.text for block in blocks])


def markdown_of(blocks: Iterable[Block]) -> str:
    return rendered(join_blocks(blocks))


def printed_of(blocks: Iterable[Block]) -> str:
    return as_printed(join_blocks(blocks))


def prose_of(blocks: Iterable[Block]) -> str:
    return "\n\n".join([block.text for block in blocks if block.kind == "prose"])


def letters(markdown: str) -> str:
    """Letters and digits alone, for comparing texts whatever their markup and spacing."""
    text = LINK_TARGET.sub("", markdown)
    return ascii_letters_of(text) if text.isascii() else "".join(_WORD.findall(text)).casefold()
