"""Any source format to Markdown."""

import re
from collections.abc import Sequence

from fixbase.ingest.normalise import from_jira, markdown_writer
from fixbase.ingest.normalise.blocks import Block, markdown_of, split_blocks
from fixbase.ingest.normalise.from_html import html_to_markdown
from fixbase.ingest.normalise.from_markdown import tidy_markdown
from fixbase.ingest.normalise.from_text import text_to_markdown
from fixbase.ingest.threads import Thread

_HTML_START = re.compile(r"\s*+<(?:p|div|pre|h[1-6]|[uo]l|blockquote|table|html|body|span|aside|!doctype)[\s>]", re.I)
_HTML_INSIDE = re.compile(r"</(?:p|pre|code|a|b|strong|em|li)>|<br ?/?>", re.I)
_MARKDOWN = re.compile(r"`[^`\n]{1,200}`|\n(?:```|~~~|#{2,6} )|\]\(https?://|\*\*\w[^*\n]{0,200}\*\*|\n\n(?:    |> )")


def to_markdown(text: str, format: str | None = None, base_url: str | None = None) -> str:
    """Markdown from "html", "markdown", "text" or "jira" wiki markup. The format is guessed when None."""
    if format in (None, "text"):
        format = _guess_format([text], declared_text=format == "text")
    return markdown_of(to_blocks(text, format, base_url))


def to_blocks(text: str, format: str | None, base_url: str | None) -> list[Block]:
    """The blocks of a text, with the marks of `markdown_writer` still in them."""
    text = markdown_writer.clean(text)
    if format == "html":
        return split_blocks(html_to_markdown(text, base_url))
    if format == "jira":
        return split_blocks(from_jira.jira_to_markdown(text, base_url))
    if format == "text":
        return split_blocks(text_to_markdown(text))
    return tidy_markdown(text, base_url)


def format_of(thread: Thread) -> str:
    """Jira exports call their wiki markup text, so "text" is checked too."""
    if thread.format not in (None, "text"):
        return str(thread.format)
    if thread.format == "text" and "jira" in (thread.site or ""):
        return "jira"
    texts = [thread.body, *(answer.body for answer in thread.answers)]
    return _guess_format(texts, declared_text=thread.format == "text")


def _guess_format(texts: Sequence[str], *, declared_text: bool) -> str:
    whole = markdown_writer.clean("\n" + "\n".join(texts))
    fenced = "\n```" in whole
    if not declared_text and not fenced and any(_HTML_START.match(text) for text in texts[:2]) and "</" in whole:
        return "html"
    if not fenced and from_jira.SIGNS.search(whole):
        return "jira"
    if declared_text:
        return "markdown" if fenced else "text"
    if _MARKDOWN.search(whole):
        return "markdown"
    return "html" if _HTML_INSIDE.search(whole) and "\n\n" not in whole.strip() else "text"
