"""All that the commands print. No text from a record or a server can steer the terminal."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TextIO

from fixbase.kb.exceptions import FixbaseError

FAILED = 2
LAYOUT_HEADER = "Fixbase-Layout"

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLE_CODE = re.compile("[1-4]|[39][0-7]")  # bold, dim, italic, underlined and the 16 colours


class Layout(NamedTuple):
    """How an answer is to be laid out. A server gets it as JSON in LAYOUT_HEADER."""

    format: str = "text"  # or markdown, or github
    columns: int = 0  # of the terminal, if it is for one
    sure_only: bool = False  # where nobody asked, a record that is only related gets no more than a line
    first_line: int = 1  # the number that the log's first line is shown with


class Printed(NamedTuple):
    spans: list[tuple[str, str]]  # text, and its style as in ESC [ 1;32 m
    summary: str = ""  # for a GitHub job


def layout_for(stream: TextIO, form: str = "text", *, sure_only: bool = False, first_line: int = 1) -> Layout:
    columns = 0
    if stream.isatty():
        with suppress(OSError, ValueError):
            columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(stream.fileno()).columns)
        columns = columns if columns > 0 else 80
    return Layout(form, columns, sure_only, first_line)


def write(printed: Printed, stream: TextIO) -> None:
    in_colour = _shows_colour(stream)
    with _until_closed(stream):
        stream.write("".join(_styled(printable(text), style if in_colour else "") for text, style in printed.spans))
    if printed.summary and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"\n{printable(printed.summary)}")


def write_json(value: Any) -> None:
    with _until_closed(sys.stdout):
        print(escaped(json.dumps(value, indent=2, ensure_ascii=False)))


def escaped(json_text: str) -> str:
    """JSON that means the same, without the characters by which it could steer a terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def printable(text: str) -> str:
    """Without the characters by which text could steer a terminal."""
    return _CONTROL.sub("", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def explain(error: Exception) -> str:
    from fixbase.kb.text.redaction import redact

    if isinstance(error, FixbaseError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        message = f"{error.strerror}{place}. Check the path, its permissions and the free space, then try again."
    elif isinstance(error, MemoryError):
        message = "There is not enough memory. Close other programs, or split the input."
    else:
        message = f"An unexpected {type(error).__name__}: {error}. FIXBASE_DEBUG=1 shows where it came from."
    return printable(redact(message))


@contextmanager
def as_a_command() -> Iterator[None]:
    """Pipes and files get UTF-8, and a failure gets one sentence and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        yield
    except Exception as error:
        if os.environ.get("FIXBASE_DEBUG"):
            raise
        print(f"fixbase: {explain(error)}", file=sys.stderr)
        sys.exit(FAILED)


def _shows_colour(stream: TextIO) -> bool:
    # The old Windows console would print the codes, and sets neither of these.
    terminal = os.environ.get("TERM") or os.environ.get("WT_SESSION") or "dumb"
    return stream.isatty() and terminal not in ("dumb", "unknown") and not os.environ.get("NO_COLOR")


def _styled(text: str, style: str) -> str:
    codes = style.split(";")
    return f"\x1b[{style}m{text}\x1b[0m" if all(map(_STYLE_CODE.fullmatch, codes)) else text


@contextmanager
def _until_closed(stream: TextIO) -> Iterator[None]:
    """A reader such as `head` may leave early. The exit status still gives the verdict."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or the flush at exit would fail again
