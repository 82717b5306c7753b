"""Writes blocks as Markdown or as plain text."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from fixbase.api.reply.document import Block, Code, Paragraph, Span
from fixbase.api.reply.safety import without_broadcasts, without_runner_commands
from fixbase.kb.text.strings import fence_for

_SPECIAL = re.compile(r"[\\`*\[\]<>~|$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w{1,32};)|!$")
# A slash that starts a line is a quick action, such as /merge, in a GitLab comment.
_LINE_START = re.compile(r"(?m)^ *+(\d{0,9}+)((?<=\d)[.)](?= |$)|(?<!\d)[-+=#/:])")
_MENTION = re.compile(r"((?<![A-Za-z0-9/])@\w(?:[./@-]*+\w)*+)")


def as_markdown(blocks: Sequence[Block]) -> str:
    return without_broadcasts(without_runner_commands(_joined(blocks, _markdown_block)))


def as_text(blocks: Sequence[Block]) -> str:
    return without_broadcasts(without_runner_commands(_joined(blocks, _text_block)))


def _joined(blocks: Sequence[Block], write: Callable[[Block], str]) -> str:
    return "".join(("\n" if gap else "") + write(block) + "\n" for gap, block in spaced(blocks))


def spaced(blocks: Sequence[Block]) -> Iterator[tuple[bool, Block]]:
    """Each block, and whether an empty line goes before it. Items of a list have none between them."""
    was_item = False
    for number, block in enumerate(blocks):
        is_item = isinstance(block, Paragraph) and block.marker not in ("", "> ")
        yield bool(number) and not (was_item and is_item), block
        was_item = is_item


def around(text: str, before: str, after: str) -> str:
    """Keeps spaces outside the marks, where Markdown needs them: " a " gives " **a** "."""
    words = text.strip()
    return text.replace(words, before + words + after, 1) if words else text


def visible_address(span: Span) -> str:
    """A link's address, to print after its words in plain text."""
    return f" <{span.url}>" if span.url and span.url != span.text else ""


def _markdown_paragraph(paragraph: Paragraph) -> str:
    pieces = [piece for span in paragraph.spans for piece in _with_mentions_as_code(span) if piece.text]
    # Two code spans that touch would read as one longer run of backticks.
    runs = groupby(pieces, lambda span: (span.style, span.url))
    text = "".join(_markdown_span(Span("".join(span.text for span in run), *kind)) for kind, run in runs)
    return paragraph.marker + _LINE_START.sub(r"\1\\\2", re.sub(r"\n\s*", "\n", text.strip()))


def _with_mentions_as_code(span: Span) -> list[Span]:
    """As code, @name notifies nobody and @scope/package can still be copied."""
    if span.style == "code":
        return [span]
    parts = _MENTION.split(span.text)
    return [Span(part, "code" if number % 2 else span.style, span.url) for number, part in enumerate(parts)]


def _markdown_block(block: Block) -> str:
    if isinstance(block, Code):
        fence = fence_for(block.text)
        return f"{fence}{block.language}\n{block.text}\n{fence}"
    return "---" if block.role == "rule" else _markdown_paragraph(block)


def _markdown_span(span: Span) -> str:
    if span.style == "code":
        fence, pad = fence_for(span.text, 1), " " * ("`" in span.text)
        text = fence + pad + span.text.replace("\n", " ") + pad + fence
    else:
        text = _SPECIAL.sub(r"\\\g<0>", span.text)
    text = around(text, "**", "**") if span.style == "strong" else text
    return f"[{text}]({span.url})" if span.url else text


def _text_block(block: Block) -> str:
    if isinstance(block, Code):
        return "\n".join(f"    {line}".rstrip() for line in block.text.split("\n"))
    if block.role == "rule":
        return "-" * 40
    spans = (f"`{span.text}`" if span.style == "code" else span.text for span in block.spans)
    return block.marker + "".join(text + visible_address(span) for text, span in zip(spans, block.spans, strict=True))
