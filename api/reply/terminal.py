"""Lays out blocks for a terminal, in colour."""

import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fixbase.api.reply.document import Block, Code, Paragraph
from fixbase.api.reply.markup import spaced, visible_address
from fixbase.api.reply.safety import without_runner_commands

if TYPE_CHECKING:
    from rich.text import Text

_ROLES = {"match": "green", "advice": "blue", "unsure": "yellow", "warning": "red", "note": "dim"}
_STYLES = {"plain": "", "strong": "bold", "code": "cyan"}
_STYLE = re.compile(r"\x1b\[([\d;]*)m")
_MAX_WIDTH = 110
_MAX_HIGHLIGHTED = 5000  # some lexers take more than linear time
_MAX_HIGHLIGHTED_LINE = 400


def styled_spans(blocks: Sequence[Block], columns: int) -> list[tuple[str, str]]:
    """Pieces of text, each with its style's code, such as "1;32". The client writes the escape sequences itself."""
    from rich.console import Console

    written = io.StringIO()
    # A server's own environment and platform say nothing of its client's terminal.
    plain: dict[str, Any] = {"no_color": False, "legacy_windows": False, "force_jupyter": False, "highlight": False}
    console = Console(file=written, force_terminal=True, color_system="standard", width=columns, height=25, **plain)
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
    pieces = ["", *_STYLE.split(written.getvalue())]
    return [(text, "" if code == "0" else code) for code, text in zip(pieces[::2], pieces[1::2], strict=True) if text]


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
