"""Plain text to Markdown: runs of lines that look like code or output are fenced, and the rest stays literal."""

import re
from collections.abc import Callable, Iterator

from fixbase.ingest.normalise import markdown_writer
from fixbase.kb.failures.lines import is_code, is_error

_INDENTED = re.compile(r"(?:\t| {2,}+)(?![-*+•] |\d{1,3}[.)] )\S")
_SENTENCE = re.compile(r"[^\W\d_]{1,20},? [^\W\d_]{1,20},? [^\W\d_]{1,20},? [^\W\d_]{1,20}|[^\x00-\u2fff]{4}")
_BULLET = re.compile(r" {0,3}[-*+•] +")


def text_to_markdown(text: str) -> str:
    return "\n\n".join(fence_code(text, _paragraph))


def fence_code(text: str, convert: Callable[[list[str]], str], markup: re.Pattern[str] | None = None) -> Iterator[str]:
    """The blocks of a text. `convert` gets the lines of each paragraph; lines that hold `markup` are never code."""
    lines = text.split("\n")
    in_code = [_looks_like_code(line) and not (markup and markup.search(line)) for line in lines]
    last_code = None
    for number, line in enumerate(lines):
        if in_code[number] or (last_code == number - 1 and is_error(line)):
            start = number if last_code is None else last_code
            in_code[start : number + 1] = [True] * (number + 1 - start)
            last_code = number
        elif last_code is not None and line.strip() and _ends_code(line, lines[number - 1], markup):
            last_code = None
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or in_code[end] != in_code[start] or not (in_code[end] or lines[end].strip()):
            if in_code[start]:
                yield markdown_writer.code_block("\n".join(lines[start:end]))
            elif block := convert([line for line in lines[start:end] if line.strip()]):
                yield block
            start = end


def _looks_like_code(line: str) -> bool:
    line = line.rstrip()
    is_sentence = line.endswith((".", "?")) and _SENTENCE.match(line.lstrip())
    return not is_sentence and bool(_INDENTED.match(line) or is_code(line))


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
