"""Secrets leave a thread before it is stored, also where markup or entities break them up."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, Implementation
from pydantic import BaseModel

from fixbase.ingest.normalise.from_html import BLOCK_TAGS
from fixbase.ingest.normalise.markup import format_of
from fixbase.ingest.threads import Thread
from fixbase.kb.text.redaction import may_hold_secret, redact, triggers

_ENTITY = r"&(?:#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|\w{2,32};)"
_TAG = r"</?[A-Za-z](?:[^<>\"]++|\"[^\"<]*+\"|\")*+>|<!--[^<>]*+>"
_HTML_MARKUP = re.compile(rf"({_TAG}|{_ENTITY})")
_HTML_TAGS = re.compile(rf"({_TAG})")
_LIGHT_MARKUP = re.compile(
    rf"(</?(?:b|i|em|strong|code|span|wbr|kbd|tt)>|{_ENTITY}|\\[_*-]|\*\*|\{{color[^{{}}]{{0,30}}\}})"
)
_TAG_NAME = re.compile(r"</?(\w*)")
_ATTRIBUTE = re.compile(r"""(=\s?)("[^"]*+"|'[^']*+'|[^\s"'>]++)""")
_LINE_TAGS = BLOCK_TAGS | {"br"}
_MARKED_UP_FIELDS = frozenset({"body", "problem", "text", "cause"})
_UNTOUCHED_FIELDS = frozenset(
    {"id", "reply_to", "duplicate_of", "former_ids", "format", "kind", "team", "created", "lang", "language"}
    | {"known_as", "formerly"}  # of a page's thread, and never stored
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def redact_thread(thread: Thread) -> Thread:
    """The thread with every secret replaced, in all its texts and URLs. Ids stay as they are."""
    is_html = format_of(thread) == "html"
    # Nearly all threads hold no secret, and one look at everything is the quickest way to know.
    everything = "\n\n".join([view for name, text in _texts(thread) for view in _views(text, name, is_html)])
    if not may_hold_secret(everything, _find_triggers) and (everything.isascii() or not _SURROGATE.search(everything)):
        return thread
    redacted: Thread = _redacted(thread, "", is_html)
    return redacted


@cache
def _trigger_finder() -> tuple[list[str], BytesAhoCorasick]:
    return triggers(), BytesAhoCorasick(map(str.encode, triggers()), implementation=Implementation.DFA)


def _find_triggers(folded: str) -> dict[str, list[int]]:
    """The places that a search for each trigger in turn would give. Triggers may overlap others, but not themselves."""
    known, automaton = _trigger_finder()
    found: dict[str, list[int]] = {}
    for number, start, end in automaton.find_matches_as_indexes(folded.encode(), overlapping=True):
        starts = found.setdefault(known[number], [])
        if not starts or start - starts[-1] >= end - start:
            starts.append(start)
    return found


def _texts(model: BaseModel) -> Iterator[tuple[str, str]]:
    for name, value in vars(model).items():
        if not value or name in _UNTOUCHED_FIELDS:
            continue
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, list):
            for item in value:
                yield from [(name, item)] if isinstance(item, str) else _texts(item)


def _views(text: str, name: str, is_html: bool) -> list[str]:
    if is_html and name in _MARKED_UP_FIELDS:
        pieces = _HTML_TAGS.split(text)
        attributes = [tag for tag in pieces[1::2] if " " in tag or "=" in tag]
        pieces[1::2] = map(_shown, pieces[1::2])
        return [_unescaped("".join(pieces)), html.unescape("\n".join(attributes))]
    pieces = _LIGHT_MARKUP.split(text)
    if len(pieces) == 1:
        return pieces
    pieces[1::2] = map(_shown, pieces[1::2])
    lines = set(text.split("\n"))
    return [text, *(line for line in "".join(pieces).split("\n") if line not in lines)]


def _unescaped(source: str) -> str:
    """`html.unescape`, which is slow for each entity, and so is spared the three that pasted code is full of."""
    if "&" not in source:
        return source
    return html.unescape(source.replace("&quot;", '"').replace("&lt;", "<").replace("&gt;", ">"))


def _redacted(value: Any, name: str, is_html: bool) -> Any:
    if name in _UNTOUCHED_FIELDS:
        return value
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: _redacted(item, key, is_html) for key, item in vars(value).items()})
    if isinstance(value, list):
        return [_redacted(item, name, is_html) for item in value]
    if not isinstance(value, str):
        return value
    text = _SURROGATE.sub("\ufffd", value)
    if is_html and name in _MARKED_UP_FIELDS:
        return _redact_through(_HTML_MARKUP, _HTML_TAGS.sub(_redact_tag, text), escape=True)
    return _redact_through(_LIGHT_MARKUP, redact(text), escape=False)


def _redact_tag(tag: re.Match[str]) -> str:
    if tag[0].startswith("<!--"):
        return "" if _holds_secret(tag[0]) else tag[0]
    redacted = _ATTRIBUTE.sub(_redact_attribute, tag[0])
    # What is left is a secret by its attribute's name, such as data-token="...".
    return f"{tag[0].split()[0]}>" if _holds_secret(redacted) and " " in redacted else redacted


def _redact_attribute(attribute: re.Match[str]) -> str:
    value = attribute[2].strip("\"'")
    return f'{attribute[1]}"{html.escape(redact(html.unescape(value)))}"' if _holds_secret(value) else attribute[0]


def _holds_secret(source: str) -> bool:
    text = html.unescape(source)
    return redact(text) != text


@lru_cache(maxsize=256)  # a few tags make up most markup
def _shown(markup: str) -> str:
    """What a reader sees in the place of one piece of markup."""
    if name := _TAG_NAME.match(markup):
        return "\n" if name[1].lower() in _LINE_TAGS else ""
    return html.unescape(markup) if markup[0] == "&" else markup[1] if markup[0] == "\\" else ""


def _redact_through(markup: re.Pattern[str], source: str, *, escape: bool) -> str:
    """Redacts the text that a reader would see, and carries each change back into the source. Tags stay."""
    pieces = markup.split(source)
    shown = [_shown(piece) if number % 2 else piece for number, piece in enumerate(pieces)]
    ends = list(accumulate(map(len, shown)))
    edits: dict[int, list[tuple[int, int, str]]] = {}
    for start, end, replacement in _changes("".join(shown)):
        number = bisect_right(ends, start)
        while start < end:
            offset = ends[number] - len(shown[number])
            if shown[number]:
                written = html.escape(replacement, quote=False) if escape else replacement
                edits.setdefault(number, []).append((start - offset, end - offset, written))
                replacement = ""
            start, number = ends[number], number + 1
    for number, changes in edits.items():
        parts, copied = [], 0
        for start, end, replacement in changes:
            parts += [shown[number][copied:start], replacement]
            copied = end
        pieces[number] = "".join([*parts, shown[number][copied:]])
    return "".join(pieces)


def _changes(text: str) -> Iterator[tuple[int, int, str]]:
    """The span that redaction changes in each line, and what it puts there."""
    position = 0
    for line, redacted in zip(text.split("\n"), redact(text).split("\n"), strict=True):
        if line != redacted:
            head = min(_common_length(line, redacted), len(line) - 1)
            tail = _common_length(line[head + 1 :][::-1], redacted[head:][::-1])
            yield position + head, position + len(line) - tail, redacted[head : len(redacted) - tail]
        position += len(line) + 1


def _common_length(a: str, b: str) -> int:
    return next((number for number, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
