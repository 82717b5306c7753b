"""A reply or a record as the command line prints it. A server lays it out here for its clients too."""

from collections.abc import Sequence
from dataclasses import replace

from fixbase.api.client.printing import Layout, Printed
from fixbase.api.reply.document import Block, Paragraph, Span
from fixbase.api.reply.github import annotations
from fixbase.api.reply.layout import blocks_of, within
from fixbase.api.reply.markup import as_markdown, as_text
from fixbase.api.reply.model import Reply
from fixbase.api.reply.record_parts import counted
from fixbase.api.reply.record_view import record_blocks
from fixbase.api.reply.terminal import styled_spans
from fixbase.kb.records import Record
from fixbase.kb.results import SearchReply

_SCREENFUL = 4000
_MAX_COMMENT = 60_000  # GitHub takes 65,536 characters


def printed_reply(found: SearchReply, layout: Layout, portal_url: str | None, show_command: str = "") -> Printed:
    errors = [each.model_copy(update={"line": each.line + layout.first_line - 1}) for each in found.errors]
    found = found.model_copy(update={"errors": errors})
    reply = Reply.of(found, portal_url, sure_only=layout.sure_only or layout.format == "github")
    reply = replace(reply, show_command=show_command or reply.show_command)
    if layout.format == "markdown":
        return Printed([(within(reply, as_markdown, _MAX_COMMENT), "")])
    if layout.format == "github":
        return Printed([(annotations(reply, None), "")], within(reply, as_markdown, _MAX_COMMENT))
    blocks = blocks_of(reply, _SCREENFUL) if layout.columns else blocks_of(reply)
    if reply.weak and not layout.sure_only and not reply.is_match:
        weak = counted(len(reply.weak), "weak result")
        blocks.append(Paragraph([Span(f"{weak} left out. --json lists all.")], "note"))
    return Printed(_spans(blocks, layout))


def printed_record(record: Record, layout: Layout) -> Printed:
    return Printed([*_spans(record_blocks(record), layout), ("\n", "")])


def _spans(blocks: Sequence[Block], layout: Layout) -> list[tuple[str, str]]:
    return styled_spans(blocks, layout.columns) if layout.columns else [(as_text(blocks), "")]
