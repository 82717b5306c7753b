"""Jira and Confluence wiki markup to Markdown."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from fixbase.ingest.normalise import markdown_writer
from fixbase.ingest.normalise.from_html import html_to_markdown
from fixbase.ingest.normalise.from_text import fence_code

SIGNS = re.compile(r"\{(?:code|noformat|quote|html|panel|color)[:}]|\nh[1-6]\.|\nbq\. |\[~[\w.:@-]|\|https?://|\n\|\|")

_MACRO = re.compile(r"\{(code|noformat|html|quote)(?::([^{}\n]{0,300}))?\}", re.I)
_DECORATION = re.compile(
    r"\{(?:color|panel|anchor|info|note|tip|warning)(?::[^{}\n]{0,200})?\}|\{(?=[*_]\})|(?<=\{[*_])\}"
)
_LINE_MARKUP = re.compile(r"^ *(?:h[1-6]\.|bq\. |[*#-]{1,6} |\|)|\[~|\|https?://|\{\{")
_LINE = re.compile(r" *+(?:h([1-6])\. *|(bq)\. +|([*#]{1,6}|-) +|(-{4,}$))")
_MAY_HOLD_MARKUP = re.compile(r"[{\[!*_\\]|://")
_INLINE = re.compile(
    r"""\{\{(?P<code>[^\n]{1,200}?)\}\}(?!\})
    | \[~(?:accountid:)?(?P<user>[^\[\]\n]{1,100})\]
    | \[(?:(?P<label>[^\[\]|\n]{0,300})\|)?(?P<url>(?:https?://|mailto:|/)[^\[\]|\s]{1,2000})(?:\|[^\[\]\n]{0,100})?\]
    | \[\^(?P<file>[^\[\]\n]{1,200})\]
    | !(?P<image>[^!|\s][^!|\n]{0,300}\.(?i:png|jpe?g|gif))(?:\|[^!\n]{0,100})?!
    | (?P<bare>https?://[^\s<>\[\]|]*[^\s<>\[\]|.,;:!?)*])
    | \*(?<![\w*]\*)(?P<bold>[^\s*](?:[^*\n]{0,300}[^\s*])?)\*(?![\w*])
    | _(?<!\w_)(?P<italic>[^\s_](?:[^_\n]{0,300}[^\s_])?)_(?!\w)
    | \\(?P<escaped>[\[\]{}!|-])""",
    re.X,
)
_CELL_BORDER = re.compile(r"\|++(?!https?://)")


def jira_to_markdown(text: str, base: str | None) -> str:
    return "\n\n".join(filter(None, _blocks(text, base)))


def _blocks(text: str, base: str | None) -> Iterator[str]:
    position = 0
    while opening := _MACRO.search(text, position):
        yield from _wiki_text(text[position : opening.start()], base)
        name = opening[1].lower()
        closing = re.compile(rf"\{{{name}\}}", re.I).search(text, opening.end())
        content = text[opening.end() : closing.start() if closing else None]
        position = closing.end() if closing else len(text)
        if name == "html":
            yield html_to_markdown(content, base)
        elif name == "quote":
            quoted = "\n\n".join(filter(None, _blocks(re.sub(r"(?i)\{quote:", "{", content), base)))
            yield quoted if quoted.startswith("```") or not quoted else markdown_writer.quote(quoted)
        else:
            yield markdown_writer.code_block(content, _language(opening[2] or ""))
    yield from _wiki_text(text[position:], base)


def _language(parameters: str) -> str:
    named = re.search(r"(?:^|\||lang(?:uage)?=)([\w+#-]+)(?:\||$)", parameters)
    return named[1].lower() if named and named[1] != "none" else ""


def _wiki_text(text: str, base: str | None) -> Iterator[str]:
    if "{" in text:
        text = _DECORATION.sub("", text)
    return fence_code(text, partial(_paragraph, base=base), _LINE_MARKUP)


def _paragraph(lines: list[str], base: str | None) -> str:
    parts = []
    rows = [(_LINE.match(line), line.strip()) for line in lines]
    for kind, group in groupby(rows, lambda row: _kind(*row)):
        if kind == "table":
            cells = [_CELL_BORDER.split(line.strip("|")) for _, line in group]
            parts.append(markdown_writer.table([[_inline(cell.strip(), base) for cell in row] for row in cells]))
        elif kind == "text":
            parts.append(
                markdown_writer.paragraph(markdown_writer.LINE_BREAK.join(_inline(line, base) for _, line in group))
            )
        else:
            parts.append("\n".join(_marked_line(start, base) for start, _ in group if start))
    return "\n\n".join(parts)


def _kind(start: re.Match[str] | None, line: str) -> str:
    if start:
        return f"marker {start.lastindex}"
    return "table" if len(line) > 2 and line[0] == line[-1] == "|" else "text"


def _marked_line(start: re.Match[str], base: str | None) -> str:
    level, quote, bullets, rule = start.groups()
    content = _inline(start.string[start.end() :].strip(), base)
    if rule:
        return "---"
    if level:
        return f"{'#' * int(level)} {content}"
    if quote:
        return f"> {content}"
    return "   " * (len(bullets) - 1) + ("1. " if bullets[-1] == "#" else "- ") + content


def _inline(text: str, base: str | None) -> str:
    if not _MAY_HOLD_MARKUP.search(text):
        return markdown_writer.protect(text)
    parts, position = [], 0
    for match in _INLINE.finditer(text):
        parts += [markdown_writer.protect(text[position : match.start()]), _inline_element(match, base)]
        position = match.end()
    return "".join([*parts, markdown_writer.protect(text[position:])])


def _inline_element(match: re.Match[str], base: str | None) -> str:
    kind = match.lastgroup or ""
    content = match[kind]
    if kind == "code":
        return markdown_writer.code_span(content)
    if kind == "url":
        return markdown_writer.link(markdown_writer.protect(match["label"] or content), content, base)
    if kind == "bare":
        return content
    if kind == "image":
        return markdown_writer.link("", content, None, image=True) or f"({markdown_writer.protect(content)})"
    if kind in ("bold", "italic"):
        mark = "**" if kind == "bold" else "*"
        return mark + _inline(content, base) + mark
    return ("@" if kind == "user" else "") + markdown_writer.protect(content)
