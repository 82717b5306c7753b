"""Plain text to Markdown: runs of lines that look like code or output are fenced, and the rest stays literal."""

import re
from collections.abc import Callable, Iterator

from fixbase.ingest.normalise import markdown_writer

_CODE_START = re.compile(
    r"""(?:\t|[ ]{2,}+)(?![-*+•][ ]|\d{1,3}[.)][ ])\S
    | [ ]?(?: [$%][ ]\S | >>>[ ] | [\w.-]{1,40}@[\w.-]{1,40}:\S{0,200}[$#] | (?:PS[ ])?[A-Z]:\\[^>]{0,200}>
      | \#(?:include|define|!) | //[ ] | /\* | </?[A-Za-z?][\w:-]{0,40}[ >/] | [}\])]
      | (?:(?:var|let|const)[ ])?[\w$.\[\]'"-]{1,80}[ ]?[-+:]?=[ ]?[^\s=]
      | [\w$.]{1,80}\(.{0,300}\)$
      | (?:def|class|if|elif|for|while|with|except)[ ].{0,200}[)\]=].{0,80}:$ | (?:try|else|finally):$
      | import[ ][\w.]+(?:[ ]as[ ]\w+)?;?$ | from[ ][\w.]+[ ]import[ ] | class[ ]\w+:$
      | (?:sudo|pip3?|npm|apt(?:-get)?|docker|kubectl|git|cargo)[ ][a-z-]+[ ]
        (?!(?:is|was|does|and|fails)\b).{0,200}[^.?]$
      | Traceback[ ]\( | File[ ]" | at[ ][\w$.<>]{1,200}[ ]?\( | Caused[ ]by:
      | \[(?:INFO|ERROR|WARN|WARNING|DEBUG|TRACE)\] | [EWIDV]/[\w.]{1,60}[ ]*[(:]
      | \[?(?:\d{4}-)?\d\d-\d\d[ T]\d\d:\d\d:
    )""",
    re.X,
)
_SENTENCE = re.compile(r"[^\W\d_]{1,20},? [^\W\d_]{1,20},? [^\W\d_]{1,20},? [^\W\d_]{1,20}|[^\x00-\u2fff]{4}")
_ERROR_LINE = re.compile(r"[\w.]{0,100}(?:Error|Exception|Warning)\b:")
_BULLET = re.compile(r" {0,3}[-*+•] +")


def text_to_markdown(text: str) -> str:
    return "\n\n".join(fence_code(text, _paragraph))


def fence_code(text: str, convert: Callable[[list[str]], str], markup: re.Pattern[str] | None = None) -> Iterator[str]:
    """The blocks of a text. `convert` gets the lines of each paragraph; lines that hold `markup` are never code."""
    lines = text.split("\n")
    is_code = [_looks_like_code(line) and not (markup and markup.search(line)) for line in lines]
    last_code = None
    for number, line in enumerate(lines):
        if is_code[number] or (last_code == number - 1 and _ERROR_LINE.match(line)):
            start = number if last_code is None else last_code
            is_code[start : number + 1] = [True] * (number + 1 - start)
            last_code = number
        elif last_code is not None and line.strip() and _ends_code(line, lines[number - 1], markup):
            last_code = None
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or is_code[end] != is_code[start] or not (is_code[end] or lines[end].strip()):
            if is_code[start]:
                yield markdown_writer.code_block("\n".join(lines[start:end]))
            elif block := convert([line for line in lines[start:end] if line.strip()]):
                yield block
            start = end


def _looks_like_code(line: str) -> bool:
    line = line.rstrip()
    if line.endswith(("{", ");", "},", "};")):
        return True
    return bool(_CODE_START.match(line)) and not (line.endswith((".", "?")) and _SENTENCE.match(line.lstrip()))


def _ends_code(line: str, previous: str, markup: re.Pattern[str] | None) -> bool:
    if markup and markup.search(line):
        return True
    return not previous.strip() or line.rstrip().endswith((":", "：")) or bool(_SENTENCE.match(line))


def _paragraph(lines: list[str]) -> str:
    quoted = [line.startswith(">") for line in lines]
    written = []
    for line, is_quote in zip(lines, quoted, strict=True):
        bullet = _BULLET.match(line)
        content = line[bullet.end() :] if bullet else line.removeprefix(">")
        prefix = "> " if is_quote else "- " if bullet else ""
        written.append(prefix + markdown_writer.paragraph(markdown_writer.protect(content.strip())))
    return markdown_writer.LINE_BREAK.join(written)
