"""What the commands share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fixbase.api.client.printing import escaped
from fixbase.api.client.printing import printable as printable
from fixbase.api.client.printing import say as say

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


@contextmanager
def open_kb(folder: Path | None, *, starter: bool = True) -> Iterator["KnowledgeBase"]:
    """With progress and messages on stderr."""
    from fixbase.api.cli.progress import TerminalProgress
    from fixbase.api.opening import open_knowledge_base

    with closing(TerminalProgress()) as progress, open_knowledge_base(folder, progress, starter=starter) as kb:
        yield kb


def print_json(value: Any, *, indent: bool = True) -> None:
    import orjson

    text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode()
    print(escaped(text))
