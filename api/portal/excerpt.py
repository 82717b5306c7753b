"""The parts of a paste that a page may show: cleaned, and with secrets taken out."""

import re
from typing import NamedTuple

from fixbase.kb.results import FoundError
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.text.redaction import redact

_AROUND = 2
_MAX_FAILURE_LINES = 6
_REDACTED_AROUND = 150  # a private key's header may lie this many lines above what is shown
_MAX_LINE_READ = 8000
_MAX_LINE_SHOWN = 400
_KEY_MATERIAL = re.compile(r"\s*+[A-Za-z0-9+/]{60,}+={0,2}\s*+")


class Line(NamedTuple):
    number: int
    text: str
    is_failure: bool


def safe_text(paste: str) -> str:
    """Cleaned first, as a colour code in the middle of a secret would hide it. Every line keeps its number."""
    lines = redact(clean_paste(paste)).split("\n")
    return "\n".join("[REDACTED]" if _KEY_MATERIAL.fullmatch(line) else line for line in lines)


def in_context(paste: str, error: FoundError) -> list[Line]:
    first = max(1, error.line - _REDACTED_AROUND)
    last = error.line + _MAX_FAILURE_LINES + _AROUND
    nearby = paste.split("\n", last + _REDACTED_AROUND)[first - 1 : last + _REDACTED_AROUND]
    lines = dict(enumerate(safe_text("\n".join(line[:_MAX_LINE_READ] for line in nearby)).split("\n"), first))
    if len(lines.get(error.line, "")) > _MAX_LINE_SHOWN or not lines.get(error.line, "").strip():
        lines[error.line] = error.text.partition("\n")[0]
    message = "".join(error.text.split())
    failing = {error.line} | {
        number
        for number in range(error.line, error.line + _MAX_FAILURE_LINES)
        if (squeezed := "".join(lines.get(number, "").split())) and squeezed in message
    }
    shown = [
        Line(number, _shortened(lines[number]), error.line <= number <= max(failing))
        for number in range(error.line - _AROUND, max(failing) + _AROUND + 1)
        if number in lines
    ]
    return [line for line in shown if line.text.strip()]


def _shortened(line: str) -> str:
    return line if len(line) <= _MAX_LINE_SHOWN else f"{line[:_MAX_LINE_SHOWN]}…"
