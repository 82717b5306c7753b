"""What the commands share."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fixbase.kb.exceptions import FixbaseError

if TYPE_CHECKING:
    from fixbase.kb.knowledge_base import KnowledgeBase

KbOption = Annotated[
    Path | None,
    typer.Option("--kb", envvar="FIXBASE_KB", metavar="DIR", help="The knowledge base's folder. Default: your own."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text's encoding, such as utf-8 or cp850. Default: detected.")
]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def open_kb(folder: Path | None, *, starter: bool = True) -> Iterator["KnowledgeBase"]:
    """With progress and messages on stderr."""
    from fixbase.api.cli.progress import TerminalProgress
    from fixbase.api.opening import open_knowledge_base

    with closing(TerminalProgress()) as progress, open_knowledge_base(folder, progress, starter=starter) as kb:
        yield kb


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


def print_json(value: Any, *, indent: bool = True) -> None:
    import orjson

    text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode()
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
