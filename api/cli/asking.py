"""What `search` and `run` share: whom they ask, and how they print the reply."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self, TextIO

import typer

from fixbase.api.cli.common import open_kb, say
from fixbase.kb.exceptions import StoreError

if TYPE_CHECKING:
    from fixbase.api.reply.model import Reply
    from fixbase.kb.filters import Filters
    from fixbase.kb.results import SearchReply

_SCREENFUL = 4000
_MAX_COMMENT = 60_000  # GitHub takes 65,536 characters


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    GITHUB = "github"


ServerOption = Annotated[
    str | None,
    typer.Option(envvar="FIXBASE_SERVER", metavar="URL", help="Ask this server, with the key in FIXBASE_KEY."),
]
FormatOption = Annotated[
    Format, typer.Option("--format", help="markdown: a comment. github: annotations and a job summary.")
]


@dataclass(frozen=True)
class Asked:
    server: str | None
    folder: Path | None

    @classmethod
    def of(cls, context: typer.Context, server: str | None, folder: Path | None) -> Self:
        """--kb on the command line overrides FIXBASE_SERVER in the environment."""
        typed = {name for name in ("server", "kb_folder") if _was_typed(context, name)}
        return cls(None if typed == {"kb_folder"} else server, folder)

    @contextmanager
    def search(self, text: str, limit: int, filters: "Filters", baseline: str | None = None) -> Iterator["SearchReply"]:
        """Print inside the block: counting the search is a write, which may wait for an ingest."""
        if self.server:
            from fixbase.api.cli.client import Client

            yield Client(self.server, os.environ.get("FIXBASE_KEY")).search(text, limit, filters, baseline)
            return
        from fixbase.api.common.searching import SearchService
        from fixbase.api.embedding_later import embed_later

        with open_kb(self.folder) as kb:
            yield SearchService(kb, interface="terminal").search(
                text, limit, filters, visible=filters.collections, baseline=baseline
            )
            with suppress(StoreError):  # a full disk must not turn an answer into a failure
                kb.save_counts()
            if self.folder is None and (news := embed_later(kb)):
                say(news)

    def print(self, found: "SearchReply", form: Format, stream: TextIO, *, sure_only: bool = False) -> None:
        from fixbase.api.reply.github import annotations
        from fixbase.api.reply.layout import within
        from fixbase.api.reply.markup import as_markdown

        reply = self._reply(found, sure_only or form is Format.GITHUB)
        if form is Format.TEXT:
            _print_text(reply, stream, mention_weak=not sure_only)
        elif form is Format.MARKDOWN:
            stream.write(within(reply, as_markdown, _MAX_COMMENT))
        else:
            stream.write(annotations(reply, None))
            if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
                with open(summary, "a", encoding="utf-8") as file:
                    file.write(f"\n{within(reply, as_markdown, _MAX_COMMENT)}")
        stream.flush()
        if found.notice:
            say(found.notice)

    def _reply(self, found: "SearchReply", sure_only: bool) -> "Reply":
        from fixbase.api.reply.model import Reply

        if self.server:
            from fixbase.api.cli.client import Client

            return Reply.of(found, Client(self.server).url, sure_only=sure_only)
        reply = Reply.of(found, os.environ.get("FIXBASE_PUBLIC_URL") or None, sure_only=sure_only)
        if self.folder is None or self.folder == Path(os.environ.get("FIXBASE_KB", "")):
            return reply
        return replace(reply, show_command=f"fixbase show --kb {shlex.quote(str(self.folder))}")


def _was_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _print_text(reply: "Reply", stream: TextIO, *, mention_weak: bool) -> None:
    from fixbase.api.reply.document import Paragraph, Span
    from fixbase.api.reply.layout import blocks_of
    from fixbase.api.reply.record_parts import counted
    from fixbase.api.reply.terminal import show

    blocks = blocks_of(reply, _SCREENFUL) if stream.isatty() else blocks_of(reply)
    if reply.weak and mention_weak and not reply.is_match:
        weak = counted(len(reply.weak), "weak result")
        blocks.append(Paragraph([Span(f"{weak} left out. --json lists all.")], "note"))
    show(blocks, stream)
