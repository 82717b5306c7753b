"""PDF, laid out by pdfminer. Larger or bold lines are headings, and lines in a typewriter font are code."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTContainer, LTTextLine
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.psexceptions import PSException

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.readers.documents.typeset import is_code_font, with_labels
from fixbase.ingest.readers.note_outline import fenced, paragraphs
from fixbase.kb.exceptions import InputError, LimitError

_MAX_PAGES = 500
_MARGIN = 0.08  # the share of a page's height, at its top and foot, where running heads stand
_MAX_HEADING_CHARS = 120
_LIST_MARK = re.compile(r"[•◦▪●–-] |\d{1,2}[.)] ")
_LIGATURES = re.compile("[\ufb00-\ufb06]")

logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns about every odd font


class _Line(NamedTuple):
    text: str
    page: int
    left: float
    right: float
    top: float
    size: int
    is_bold: bool
    is_code: bool
    in_margin: bool


def convert(file: InputFile) -> tuple[str, dict[str, Any]]:
    try:
        lines = _without_running_heads(list(_lines(file.data())))
    except PDFEncryptionError as error:
        raise InputError("it is protected by a password; save a copy without one") from error
    except PSException as error:
        raise InputError("it is a damaged PDF; export it again") from error
    if not lines:
        raise InputError("it is a PDF with no text, such as a scan; run OCR on it first")
    sizes: Counter[int] = Counter()
    for line in lines:
        sizes[line.size] += 0 if line.is_code else len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > 1.1 * body and sizes[size]), reverse=True)
    return with_labels(paragraphs(*(_markdown(block, larger) for block in _blocks(lines)))), {}


def _lines(data: bytes) -> Iterator[_Line]:
    layout = LAParams(boxes_flow=None, all_texts=True, char_margin=20)
    for number, page in enumerate(extract_pages(io.BytesIO(data), laparams=layout), 1):
        if number > _MAX_PAGES:
            raise LimitError(f"a PDF may have up to {_MAX_PAGES} pages; split it")
        for line in sorted(_text_lines(page), key=lambda line: (-round(line.y1 / 4), line.x0)):
            if chars := [char for char in line if isinstance(char, LTChar) and char.get_text().strip()]:
                is_code = all(is_code_font(char.fontname) for char in chars)
                yield _Line(
                    _LIGATURES.sub(lambda joined: unicodedata.normalize("NFKC", joined[0]), _text(line, is_code)),
                    number,
                    line.x0,
                    line.x1,
                    line.y1,
                    round(Counter(char.size for char in chars).most_common(1)[0][0]),
                    all("bold" in char.fontname.lower() for char in chars),
                    is_code,
                    not _MARGIN < line.y0 / (page.height or 1) < 1 - _MARGIN,
                )


def _text_lines(item: Any) -> Iterator[Any]:
    if isinstance(item, LTTextLine):
        yield item
    elif isinstance(item, LTContainer):
        for inner in item:
            yield from _text_lines(inner)


def _text(line: Any, is_code: bool) -> str:
    """In a line of prose, words in a typewriter font get backticks."""
    if is_code:
        return str(line.get_text()).rstrip()
    runs = groupby(line, key=lambda char: isinstance(char, LTChar) and is_code_font(char.fontname))
    texts = ((in_code, "".join(char.get_text() for char in chars)) for in_code, chars in runs)
    marked = "".join(f"`{text}`" if in_code and text.strip() else text for in_code, text in texts)
    return " ".join(marked.replace("` `", " ").split())


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    """Drops page numbers, and lines that stand in the margin of several pages."""
    wordings = [re.sub(r"\d+", "", line.text).strip(" /-") if line.in_margin else None for line in lines]
    counts = Counter(zip(wordings, (round(line.top) for line in lines), strict=True))
    return [
        line
        for line, wording in zip(lines, wordings, strict=True)
        if wording is None or (wording and counts[wording, round(line.top)] < 2)
    ]


def _blocks(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Paragraphs and runs of code. A line that stops short, with room for the next word, ends its paragraph."""
    block = lines[:1]
    ends = sorted(line.right for line in lines)
    margin = ends[len(ends) * 9 // 10]
    for above, line in pairwise(lines):
        looks_alike = (above.size, above.is_bold, above.is_code) == (line.size, line.is_bold, line.is_code)
        is_full = above.right + 0.6 * line.size * (len(line.text.partition(" ")[0]) + 4) > margin
        is_near = is_full and above.page == line.page and above.top - line.top < 1.6 * line.size
        if not ((above.is_code and line.is_code) or (looks_alike and is_near and not _LIST_MARK.match(line.text))):
            yield block
            block = []
        block.append(line)
    yield block


def _markdown(block: list[_Line], larger: list[int]) -> str:
    first, text = block[0], " ".join(line.text for line in block)
    if first.is_code:
        edge = min(line.left for line in block)
        return fenced("\n".join(" " * round((line.left - edge) / (0.6 * line.size or 1)) + line.text for line in block))
    if len(text) < _MAX_HEADING_CHARS and (first.size in larger or (first.is_bold and not text.endswith((".", ":")))):
        level = larger.index(first.size) if first.size in larger else len(larger)
        return f"{'#' * min(level + 1, 6)} {text} {{#page={first.page}}}"
    return re.sub(r"^[•◦▪●–] ", "- ", re.sub(r"^#", r"\\#", text))
