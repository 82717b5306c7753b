"""The few kinds of block that every place can show. A post is parsed into them, so none of its markup passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from fixbase.api.reply.safety import inert, web_address

Style = Literal["plain", "strong", "code"]
Role = Literal["body", "match", "advice", "unsure", "warning", "note", "rule"]


@dataclass
class Span:
    text: str
    style: Style = "plain"
    url: str | None = None

    def __post_init__(self) -> None:
        self.text, self.url = inert(self.text), web_address(self.url)


@dataclass
class Paragraph:
    spans: Sequence[Span]
    role: Role = "body"
    marker: str = ""  # of a list item or a quotation, with its indentation

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass
class Code:
    text: str
    language: str = ""

    def __post_init__(self) -> None:
        self.text = inert(self.text).strip("\n")
        self.language = self.language if self.language.isascii() and self.language.isalnum() else ""


Block = Paragraph | Code
RULE = Paragraph((), "rule")


def one_line(text: str, length: int) -> str:
    line = " ".join(inert(text[: 20 * length]).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def parse(markdown: str) -> list[Block]:
    source = inert(markdown)
    lines = source.split("\n")
    blocks: list[Block] = []
    lists, quotes, marker, is_heading, in_table = 0, 0, "", False, False
    for token in _parser().parse(source):
        if token.tag == "table":
            in_table = token.nesting == 1
            if token.map:  # only a fixed-width font keeps its columns everywhere
                blocks.append(Code("\n".join(lines[slice(*token.map)])))
        elif token.tag in ("ul", "ol"):
            lists += token.nesting
        elif token.tag == "blockquote":
            quotes += token.nesting
        elif token.type == "list_item_open":
            marker = "  " * min(lists - 1, 1) + (f"{token.info}. " if token.info else "- ")
        elif token.type.startswith("heading"):
            is_heading = token.nesting == 1
        elif token.type in ("fence", "code_block"):
            blocks.append(Code(token.content, token.info.strip().partition(" ")[0][:20]))
        elif token.type == "inline" and not in_table:
            spans = list(_spans(token.children or (), is_heading))
            blocks.append(Paragraph(spans, marker=marker or ("> " if quotes else "")))
            marker = ""
    return [block for block in blocks if block.text.strip()]


def beginning(blocks: Sequence[Block], room: int) -> list[Block]:
    """As much as fits in `room` characters. Half a command can do harm, so code is cut only between commands."""
    kept: list[Block] = []
    for block in blocks:
        if len(block.text) > room:
            part = _first_commands(block, room) if isinstance(block, Code) else _first_words(block, room)
            return [*kept, part] if part.text.strip(" …\n") else kept
        kept.append(block)
        room -= len(block.text)
    return kept


def _first_commands(code: Code, room: int) -> Code:
    lines = code.text[:room].split("\n")[:-1]
    while lines and lines[-1].rstrip().endswith(("\\", "|", "&&", "`", "^")):
        lines.pop()
    return replace(code, text="\n".join([*lines, "…"]))


def _first_words(paragraph: Paragraph, room: int) -> Paragraph:
    kept: list[Span] = []
    for span in paragraph.spans:
        if len(span.text) > room:
            if span.style != "code":
                start = span.text[:room]
                kept.append(replace(span, text=start.rpartition(" ")[0] if " " in start or start.isascii() else start))
            break
        kept.append(span)
        room -= len(span.text)
    return replace(paragraph, spans=[*kept, Span(" …")])


def _spans(tokens: Sequence[Token], is_strong: bool) -> Iterator[Span]:
    url: str | None = None
    strength = int(is_strong)
    for token in tokens:
        if token.tag == "a":
            url = str(token.attrs["href"]) if token.nesting == 1 else None
        elif token.tag == "strong":
            strength += token.nesting
        elif token.type == "image":
            yield Span(token.content or "image", url=url or str(token.attrs["src"]))
        elif token.type == "code_inline":
            yield Span(token.content, "code", url)
        elif token.tag == "br":
            yield Span("\n")
        elif token.content:
            yield Span(token.content, "strong" if strength else "plain", url)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")
