"""AsciiDoc, line by line. Python's parsers for it are under the GPL, or take seconds for a short page."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.normalise.markdown_writer import rendered, table
from fixbase.ingest.readers.note_outline import fenced, role_of

_ATTRIBUTE = re.compile(r":(!?[\w-]++!?):(?: ++(.*))?")
_HEADING = re.compile(r"(={1,6}+) ++(\S.*)")
_BLOCK_OPTIONS = re.compile(r"\[(?![ x*]\])[^\n]*\]")
_ID = re.compile(r"\[\[([\w-]++)|\[#([\w-]++)|\bid=[\"']?([\w-]++)")
_VERBATIM = re.compile(r"-{4,}+|\.{4,}+|\+{4,}+|/{4,}+|```\w*+")
_SHOWS_NOTHING = re.compile(r"={4,}+|\*{4,}+|_{4,}+|--|\+|<<<|'''|(?:ifn?def|ifeval|endif|toc|image)::.*")
_LIST_ITEM = re.compile(r" *+(\*{1,5}+|\.{1,5}+|<\d{1,2}>) ++(\S.*)")
_TERM = re.compile(r"([^\s:][^:\n]{0,200}):{2,4}(?: ++(.*)|$)")
_CALLOUT = re.compile(r"(?: (?:#|//))? <\d{1,2}>$", re.MULTILINE)
_UNDERLINES = "=-~^+"
_ADMONITIONS = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_INLINE = re.compile(
    r"""`\+?(?P<code>[^`\n]{1,500}?)\+?`
    | (?:(?:link|xref):|(?=https?://))(?P<target>[^\s\[\]]{1,500}+)\[(?P<label>[^\]\n]{0,300}+)\]
    | <<(?P<id>[^,<>\n]{1,200}+)(?:,\ ?(?P<text>[^<>\n]{1,300}+))?>>
    | (?:kbd|btn|pass):\w{0,9}\[(?P<literal>[^\]\n]{0,300}+)\]
    | (?<![\w*])\*(?P<bold>[^\s*][^*\n]{0,300}+)(?<!\s)\*(?![\w*])""",
    re.VERBOSE,
)
_REFERENCE = re.compile(r"(?<![\\$])\{([\w-]{1,60})\}")
_MAX_VALUE_CHARS = 500


def convert(file: InputFile) -> tuple[str, dict[str, Any]]:
    attributes: dict[str, str] = {}
    markdown = "\n".join(_converted(_without_underlines(file.text()), attributes))
    matter = {name.removeprefix("page-"): value or "true" for name, value in attributes.items()}
    return re.sub(r"\n{3,}(?=[#*`])", "\n\n", markdown), matter


def _without_underlines(text: str) -> Iterator[str]:
    """The lines, with older pages' underlined titles written as "== Title"."""
    lines = [line.rstrip() for line in text.split("\n")]
    inside, skip = "", False
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        is_underlined = len(below) > 1 and below[0] in _UNDERLINES and not below.strip(below[0])
        if skip:
            skip = False
        elif not inside and is_underlined and line[:1].isalnum() and abs(len(line) - len(below)) < 2:
            skip = True
            yield f"{'=' * (_UNDERLINES.index(below[0]) + 1)} {line}"
        else:
            inside = ("" if line == inside else inside) if inside else line * bool(_VERBATIM.fullmatch(line))
            inside = "```" if inside.startswith("`") else inside
            yield line


def _converted(lines: Iterator[str], attributes: dict[str, str]) -> Iterator[str]:
    def filled(text: str) -> str:
        return _REFERENCE.sub(lambda name: attributes.get(name[1], name[0]), text)

    options = ""  # the [...] lines above the block that comes next
    for line in lines:
        if _BLOCK_OPTIONS.fullmatch(line):
            options += line
            yield from [f"\n**{line[1:-1].capitalize()}:**"] if line[1:-1] in _ADMONITIONS else []
            continue
        if _VERBATIM.fullmatch(line):
            code = "\n".join(takewhile(("```" if line[0] == "`" else line).__ne__, lines))
            language = re.search(r"\[source, ?([\w+-]++)", options)
            yield "" if line[0] == "/" else fenced(_CALLOUT.sub("", code), language[1] if language else "")
        elif line.startswith("//"):
            continue
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes[attribute[1].lower()] = filled(attribute[2] or "")[:_MAX_VALUE_CHARS]
        elif line.startswith("|==="):
            yield _table([filled(row) for row in takewhile(line.__ne__, lines)], options)
        elif line.startswith(".") and line[1:2].strip(" ."):
            title = _inline(filled(line[1:]))
            yield f"\n**{title}**\n"
            continue
        elif line and options.startswith(("[source", "[literal", "[listing")):
            yield fenced("\n".join([line, *takewhile(bool, lines)])) + "\n"
        else:
            yield _line(filled(line), options)
        options = ""


def _line(line: str, options: str) -> str:
    if heading := _HEADING.fullmatch(line):
        given = _ID.search(options)
        anchor = "".join(given.groups("")) if given else "_" + re.sub(r"\W+", "_", heading[2].lower()).strip("_")
        return f"\n{'#' * len(heading[1])} {_inline(heading[2])} {{#{anchor[:100]}}}\n"
    if _SHOWS_NOTHING.fullmatch(line):
        return ""
    if included := re.fullmatch(r"include::([^\[\s]++)\[.*", line):
        return f"See [{included[1]}]({included[1]})."
    if item := _LIST_ITEM.fullmatch(line):
        depth = 0 if item[1][0] == "<" else len(item[1]) - 1
        return f"{'   ' * depth}{'1.' if item[1][0] == '.' else '-'} {_inline(item[2])}"
    if line.startswith((" ", "\t")):
        return f"    {line[1:]}"
    if term := _TERM.fullmatch(line):
        return f"\n**{_inline(term[1])}{':' if role_of(term[1]) else ''}** {_inline(term[2] or '')}".rstrip()
    label, _, rest = line.partition(": ")
    return f"**{label.capitalize()}:** {_inline(rest)}" if label in _ADMONITIONS else _inline(line.removesuffix(" +"))


def _table(lines: list[str], options: str) -> str:
    """Cells may stand a row to a line, or one to a line. `cols` or the first line says how many make a row."""
    border = re.compile(r"(?:(?<!\S)[ahlms])?(?<!\\)\|")
    cells = [_inline(" ".join(cell.split())) for cell in border.split("\n".join(lines))[1:]]
    if not cells:
        return ""
    if given := re.search(r"cols=\"?(?:(\d{1,2})\*|([^\"\]]++))", options):
        width = int(given[1]) if given[1] else given[2].count(",") + 1
    else:
        width = len(border.findall(next(line for line in lines if "|" in line)))
    width = max(width, 1)
    return f"\n{rendered(table([cells[start : start + width] for start in range(0, len(cells), width)]))}\n"


def _inline(text: str) -> str:
    return _INLINE.sub(_span, text)


def _span(span: re.Match[str]) -> str:
    if span["target"]:
        return f"[{span['label'].rstrip('^') or span['target']}]({span['target']})"
    if span["id"]:
        return f"[{span['text'] or span['id']}]({'' if '#' in span['id'] else '#'}{span['id']})"
    if span["bold"]:
        return f"**{span['bold']}**"
    return f"`{span['code']}`" if span["code"] else span["literal"]
