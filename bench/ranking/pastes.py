"""Cuts a raw forum thread into numbered blocks, so that a label needs only an id and a number.

`graded_pairs.jsonl` names its pastes this way. Nothing here uses fixbase's own normaliser,
because a change to that must not renumber the blocks.
"""

import html
import re
import textwrap
from collections.abc import Mapping
from typing import Any

_CODE = {
    "html": re.compile(r"<pre\b[^>]*>(?P<code>.*?)</pre>", re.S),
    "markdown": re.compile(
        r"^[ \t]*(?P<fence>`{3,}|~{3,})[^\n`]*\n(?P<code>.*?)(?:(?P=fence)|\Z)"
        r"|(?:\A|(?<=\n\n))(?P<indented>(?:(?: {4}|\t)[^\n]*(?:\n+|\Z))+)",
        re.S | re.M,
    ),
    "text": re.compile(r"\{(?P<macro>code|noformat)(?::[^}]*)?\}(?P<code>.*?)\{(?P=macro)\}", re.S),
}
_PARAGRAPH_END = re.compile(r"</(?:p|li|blockquote|h\d)>")
_LINE_BREAK = re.compile(r"<br\s*/?>\n?")
_TAG = re.compile(r"<[^>]+>")


def blocks_of(thread: Mapping[str, Any]) -> list[str]:
    """The code blocks of a thread's question, in order, and then its prose paragraphs.

    `<p>It fails:</p><pre>a &lt; b</pre>` gives `["a < b", "It fails:"]`.
    """
    body = thread["body"].replace("\r\n", "\n")
    pattern = _CODE[thread["format"]]
    code = [
        found["code"] or textwrap.dedent(found.groupdict().get("indented") or "") for found in pattern.finditer(body)
    ]
    prose = pattern.sub("\n\n", body)
    if thread["format"] == "html":
        code = [_without_markup(block) for block in code]
        prose = _without_markup(_PARAGRAPH_END.sub("\n\n", prose))
    blocks = [*code, *re.split(r"\n\s*\n", prose)]
    return [block.strip("\n").rstrip() for block in blocks if block.strip()]


def paste_of(thread: Mapping[str, Any], block: int) -> str:
    """The text of one block of `blocks_of`, counted from 0."""
    return blocks_of(thread)[block]


def _without_markup(markup: str) -> str:
    return html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", markup)))
