"""Writes blocks to a terminal in colour, and to a pipe or a file as plain text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from fixbase.api.reply.document import Block, Code, Paragraph
from fixbase.api.reply.markup import as_text, spaced, visible_address
from fixbase.api.reply.safety import without_runner_commands

if TYPE_CHECKING:
    from rich.text import Text

_ROLES = {"match": "green", "advice": "blue", "unsure": "yellow", "warning": "red", "note": "dim"}
_STYLES = {"plain": "", "strong": "bold", "code": "cyan"}
_MAX_WIDTH = 110
_MAX_HIGHLIGHTED = 5000  # some lexers take more than linear time
_MAX_HIGHLIGHTED_LINE = 400


def show(blocks: Sequence[Block], stream: TextIO) -> None:
    if not stream.isatty():
        stream.write(as_text(blocks))
        return
    from rich.console import Console

    console = Console(file=stream, highlight=False)
    for gap, block in spaced(blocks):
        if gap:
            console.line()
        if isinstance(block, Code):  # neither indented nor wrapped, so that it can be copied as it is
            console.print(_highlighted(block), soft_wrap=True)
        elif block.role == "rule":
            console.rule(style="dim")
        else:
            # Wrapping would break an address or a command, and could bring a runner's :: to the start of a line.
            keep_whole = "::" in block.text or any(span.url or span.style == "code" for span in block.spans)
            console.print(_styled(block), soft_wrap=keep_whole, width=min(console.width, _MAX_WIDTH))


def _styled(paragraph: Paragraph) -> "Text":
    from rich.text import Text

    text = Text(paragraph.marker, style=_ROLES.get(paragraph.role, ""))
    for span in paragraph.spans:
        text.append(span.text, _STYLES[span.style])
        text.append(visible_address(span), "dim")
    harmless = without_runner_commands(text.plain)
    return text if harmless == text.plain else Text(harmless, text.style)


def _highlighted(code: Code) -> "Text":
    from rich.syntax import Syntax
    from rich.text import Text

    source = without_runner_commands(code.text)
    is_long = len(source) > _MAX_HIGHLIGHTED or max(map(len, source.split("\n"))) > _MAX_HIGHLIGHTED_LINE
    if not code.language or is_long:
        return Text(source, _STYLES["code"])
    # The theme uses the terminal's own colours, which suit a light background as well as a dark one.
    text = Syntax("", code.language, theme="ansi_dark").highlight(source)
    text.rstrip()
    text.justify, text.style = "default", _STYLES["code"]
    return text
