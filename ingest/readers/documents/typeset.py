"""What Word and PDF share: they say how text looks, and seldom what it is."""

import re

from fixbase.ingest.readers.note_outline import is_vague, role_of, split_at_code

_CODE_FONT = re.compile(r"mono|courier|consolas|menlo|monaco|lucida ?console|code|cmtt|typewriter", re.IGNORECASE)
_SHORT_LINE = re.compile(r"^[^\W\d][\w '-]{1,30}$", re.MULTILINE)


def is_code_font(name: str) -> bool:
    return bool(_CODE_FONT.search(name))


def with_labels(markdown: str) -> str:
    """A line that says only "Fix" becomes the label "**Fix**", though its writer gave it no heading style."""

    def label(line: re.Match[str]) -> str:
        return f"**{line[0]}**" if line[0][0].isupper() and role_of(line[0]) and not is_vague(line[0]) else line[0]

    return "\n".join(_SHORT_LINE.sub(label, text) if code is None else text for text, code in split_at_code(markdown))
