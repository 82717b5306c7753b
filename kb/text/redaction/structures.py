"""Values that stand apart from their names: in another field, in a YAML block, or in a Kubernetes Secret."""

import re
from collections.abc import Iterator

from fixbase.kb.text.redaction.rules import Span, compiled, line_before, places
from fixbase.kb.text.redaction.values import QUOTE, VALUE, is_placeholder, span_of

_REACH = 300
_TIE = rf"{QUOTE}?\ {{0,20}}+(?:=>|[:=>]|(?<=\ ))\ {{0,20}}+"
_NAME_FIELD = rf"(?<!/)(?<!/param-)(?i:\b(?:Parameter)?(?:name|key)|\bvariable){_TIE}"
_VALUE_FIELD = rf"(?P<field>(?i:\b(?:Parameter|default)?value|\bdefault|<string))(?!\w){_TIE}{VALUE}"
_NEXT_RECORD = rf"[}}\]]|/>|\n\s*+-\ |\n\s*\n|valueFrom|{_NAME_FIELD}"
_BLOCK_START = rf"""{QUOTE}?(?: :[\ \t]*+(?P<scalar>[|>][+\d-]{{0,2}}(?:\ +\#[^\n]{{0,200}})?)?
    | \ *+=\ *+(?P<heredoc><<[-~]?\w+) )[\ \t]*+\r?\n"""
# A log's timestamp, a quotation's or a diff's mark, and a list's dash all count as indentation.
_LINE = r"(?P<indent>(?:\d{4}-\d\d-\d\dT[\d:.]{8,20}Z)?(?:[\ \t]|[>│+-](?=\ )){0,120}+)(?P<text>[^\r\n]{0,8000}+)\r?\n?"
_SECRET_KIND = rf"(?i)(?<!-\ )kind{QUOTE}?:\ ?{QUOTE}?Secret\b | type:\ Opaque"
_DATA = rf"\b(?:data|stringData)(?={QUOTE}?:\ *+(?:(?P<brace>\{{)|\r?\n))"
_ENTRY = rf"{QUOTE}?[\w.-]{{1,253}}+{QUOTE}?:\ *+{VALUE}"
_OBJECT_REACH = 20_000
_MAX_LINES = 200


def paired_value(text: str, start: int, end: int) -> re.Match[str] | None:
    """The value field of the record whose name field holds text[start:end], as in `{"name": "TOKEN", "value": "x"}`."""
    behind = text[max(0, start - _REACH) : start]
    tail = behind[-60:].lower()
    field = ("name" in tail or "key" in tail or "variable" in tail) and compiled(
        rf"{_NAME_FIELD}{QUOTE}?(?:/[\w/-]{{0,40}})?$"
    ).search(behind, max(0, len(behind) - 70))
    if not field and not compiled(rf"{QUOTE}:\ ?\{{").match(text, end):
        return None
    if element := compiled(rf"{QUOTE}>(?=[^\s<]){VALUE}").match(text, end):
        return element
    value = compiled(_VALUE_FIELD).search(text, end, end + _REACH)
    if value and not compiled(_NEXT_RECORD).search(text, end, value.start()):
        return compiled(_VALUE_FIELD).match(text, value.start())  # again, as the reach may have cut it short
    if field:  # some tools sort the fields, or write the value first
        offset = start - len(behind)
        for value in compiled(_VALUE_FIELD).finditer(text, offset, offset + field.start()):
            if not compiled(_NEXT_RECORD).search(text, value.end(), offset + field.start()):
                return value
    return None


def block_lines(text: str, end: int) -> list[Span]:
    """The lines of the YAML block, YAML list or here-document that follows the key that ends at `end`."""
    if not (start := compiled(_BLOCK_START).match(text, end)):
        return []
    if start["heredoc"]:
        return _indented(text, start.end(), -1)[:1]
    lines = _under(text, end)
    # Without | or >, what follows may be a mapping or a sentence.
    is_scalar = start["scalar"] or all(compiled(r"""[^\s:"']+""").fullmatch(text, *line) for line in lines)
    return lines if is_scalar else []


def kubernetes_secrets(text: str, folded: str) -> Iterator[Span]:
    """Every value in the data of a Secret, whatever its name. kubectl sorts the fields, which puts `data` first."""
    done = 0
    for kind in places(folded, "kind" if "Secret" in text else "type: opaque"):
        if kind < done or not compiled(_SECRET_KIND).match(text, kind):
            continue
        start, edge = max(done, kind - _OBJECT_REACH), compiled(rf"\n---|\bkind{QUOTE}?:")
        start = max([start, *(earlier.end() for earlier in edge.finditer(text, start, kind))])
        start = max(start, text.rfind("apiVersion", start, kind))
        following = edge.search(text, kind + 4, kind + _OBJECT_REACH)
        done = following.start() if following else kind + _OBJECT_REACH
        for data in list(compiled(_DATA).finditer(text, start, done))[:4]:
            values = _in_braces(text, data.end("brace")) if data["brace"] else _in_mapping(text, data.end())
            yield from (span for span in values if not is_placeholder(text[slice(*span)]))


def _in_braces(text: str, at: int) -> Iterator[Span]:
    while entry := compiled(rf"[\s,]{{0,200}}+{_ENTRY}").match(text, at):
        yield span_of(entry)
        at = entry.end()


def _in_mapping(text: str, end: int) -> Iterator[Span]:
    done = 0
    for start, stop in _under(text, end):
        if start >= done and (entry := compiled(_ENTRY).match(text, start, stop)):
            block = block_lines(text, text.rindex(":", start, entry.start("bare"))) if entry["bare"] else []
            yield from block or [span_of(entry)]
            done = block[-1][1] if block else stop


def _under(text: str, end: int) -> list[Span]:
    """The lines that are indented under the key that ends at `end`, if that key starts its line."""
    key = compiled(_LINE).match(text, end - len(line_before(text, end, 400)))
    if not key or " " in text[key.end("indent") : end]:
        return []
    return _indented(text, key.end(), len(key["indent"]))


def _indented(text: str, at: int, indent: int) -> list[Span]:
    lines: list[Span] = []
    while len(lines) < _MAX_LINES and (line := compiled(_LINE).match(text, at)):
        if len(line["indent"]) <= indent or not line["text"]:
            break
        lines.append(line.span("text"))
        at = line.end()
    return lines
