"""Errors that come as JSON: log records, the replies of cloud APIs, Terraform's diagnostics and Ansible's results."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.structured.block import MOST_BLOCKS, Block

_LEVELS = ("level", "severity", "levelname", "lvl", "log.level", "loglevel", "@level", "@l", "s")
_CODES = ("code", "errorcode", "error_code", "__type", "errortype", "type", "status")
_MESSAGES = (
    *("msg", "message", "@message", "@m", "log", "event", "textpayload", "errormessage", "error_message"),
    *("statusmessage", "summary", "title"),
)
_ERRORS = ("error", "err", "errors", "exception", "error.message", "error_description", "detail", "reason", "cause")
_INNER = ("details", "innererror", "caused_by", "root_cause", "diagnostic", "diagnostics", "causes", "failures")
_PRINTED = ("stderr", "module_stderr", "module_stdout")
_TRACES = ("exc_info", "stack", "stack_trace", "stacktrace", "traceback", "error.stack_trace", "@x")
_ERROR_LEVELS = ("err", "fatal", "crit", "panic", "severe", "emerg", "alert", "dpanic", "50", "60")
_DEEPEST = 10
_READABLE = 250  # a result on one line that is shorter than this, with no escapes, stays as printed
_LONGEST_DOCUMENT = 300  # lines

_OPENING = re.compile(rb'\{\n\s*"')
_INLINE = re.compile(r'\{ ?"')
_RESULT_MARK = re.compile(r"(?:\b(?:FAILED|UNREACHABLE)!|^failed: \[.*?[\])]) =>(?= \{| \w+=| *$)")
_ARROW = re.compile(rb"[!\])] =>")


def parsed(text: str) -> tuple[Any, int]:
    """The JSON value that a text opens with, and where it ends. One that is cut short is read as far as it goes."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text)
    except RecursionError:
        return None, 0
    except ValueError as error:
        end = getattr(error, "pos", 0)
        end = len(text) if "Unterminated" in str(error) else end
    from pydantic_core import from_json

    try:
        return from_json(text[:end].replace("\n", " "), allow_partial="trailing-strings"), end
    except ValueError:
        return None, 0


def record_lines(record: dict[str, Any]) -> list[str]:
    """A log record or a reply as plain output: `{"level": "error", "msg": "disk full"}` gives `error: disk full`."""
    fields = _fields(record)
    level, lines = _level(fields), _said(record)
    nested = [_fields(value) for key in _ERRORS if isinstance(value := fields.get(key), dict)]
    traces = [text for source in (fields, *nested) for key in _TRACES for text in _texts(source.get(key))]
    if _is_error(record):
        label = "" if lines and lines[0].lower().startswith("error") else "error: "
        details = [f"  {line}" for line in lines[1:]]
        return [line for text in [label + "".join(lines[:1]), *details, *traces] for line in text.split("\n")]
    if level.startswith(("warn", "40")):
        return [f"warning: {line}" for line in lines[:1]]
    return [] if level else lines


def documents(output: Output) -> Iterator[Block]:
    """Indented JSON that reports an error, with any words that lead into it."""
    done = 0
    for at, _ in islice(output.matches(_OPENING), 6 * MOST_BLOCKS):
        if at < done:
            continue
        opening, _, _ = output.lines[at].rpartition("{")
        text = "\n".join(["{", *output.lines[at + 1 : at + _LONGEST_DOCUMENT]])
        value, end = parsed(text)
        done = at + text.count("\n", 0, end) + 1
        lead = opening.strip(" [")
        if isinstance(value, dict) and (_is_error(value) or kind_of(lead) >= Kind.HINT) and (lines := _said(value)):
            yield Block(at, range(at, done), [*([lead] if lead and lead[0] != '"' else []), *lines])


def with_inline_json(line: str) -> list[str] | None:
    """A message that ends in JSON with escapes, which hide its quotation marks and line breaks."""
    if "\\" not in line or not (start := _INLINE.search(line)):
        return None
    value, end = parsed(line[start.start() :])
    lines = _said(value) if isinstance(value, dict) and len(line) - start.start() - end < 20 else []
    return [line[: start.start()] + lines[0], *lines[1:]] if lines else None


def ansible_results(output: Output) -> Iterator[Block]:
    """What a failed task said and printed, from a result in JSON or YAML. A task whose failure is ignored has none."""
    for at, _ in islice(output.matches(_ARROW), 20 * MOST_BLOCKS):
        if not (mark := _RESULT_MARK.search(output.lines[at], 0, 1000)):
            continue
        head, rest = output.lines[at][: mark.end()].strip(), output.lines[at][mark.end() :].strip()
        below = output.lines[at + 1 : at + _LONGEST_DOCUMENT]
        if rest.startswith("{"):
            text = "\n".join([rest, *below])
            result, length = parsed(text)
            end = at + text.count("\n", 0, length) + 1
        else:
            margin = indent(output.lines[at])
            size = next((n for n, line in enumerate(below) if line.strip() and indent(line) <= margin), len(below))
            result, end = _from_yaml("\n".join(below[:size])), at + size + 1
        if output.line(output.next_filled(end)).strip() == "...ignoring":
            yield Block(at, range(at, end), [])
        elif lines := _said(result):
            lines = [rest] if rest.endswith("}") and len(rest) < _READABLE and "\\" not in rest else lines
            yield Block(at, range(at, end), [f"{head} {lines[0]}", *lines[1:]], Kind.EXCEPTION)


def _from_yaml(text: str) -> Any:
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            return None  # a few aliases can stand for gigabytes
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _fields(value: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): item for key, item in value.items()}


def _level(fields: dict[str, Any]) -> str:
    return next((str(fields[key]).strip().lower() for key in _LEVELS if key in fields), "")


def _is_error(value: Any, depth: int = 0) -> bool:
    """Whether a value, or one inside it, says of itself that it is an error."""
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return False
    if isinstance(value, list):
        return any(_is_error(item, depth + 1) for item in value)
    fields = _fields(value)
    if level := _level(fields):
        return level.startswith(_ERROR_LEVELS) or level in ("e", "f")
    code = str(next((fields[key] for key in _CODES if key in fields), "")).lower()
    if code.startswith(("fail", "error")) or fields.get("failed") in (True, "true"):
        return True
    if any(fields.get(key) for key in ("error", "err", "errors", "exception", "errormessage", "errortype", "__type")):
        return True
    if "message" in fields and ("code" in fields or "errorcode" in fields):
        return not code.startswith(("0", "20", "ok", "success"))
    return any(_is_error(item, depth + 1) for item in value.values())


def _texts(value: Any) -> list[str]:
    items = value[:3] if isinstance(value, list) else [value]
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def _said(value: Any) -> list[str]:
    lines = (line.strip() for text in _statements(value, 0) for line in text.split("\n"))
    return list(dict.fromkeys(filter(None, lines)))


def _statements(value: Any, depth: int) -> Iterator[str]:
    """`code: message` for each error in a value, the outermost first."""
    if isinstance(value, list) and depth <= _DEEPEST:
        for item in value[:10]:
            yield from _statements(item, depth + 1)
    if not isinstance(value, dict) or depth > _DEEPEST:
        return
    fields = _fields(value)
    if depth and _level(fields) and not _is_error(value):
        return
    said, quoted = [], []
    for text in (text for key in (*_MESSAGES, *_ERRORS, "details") for text in _texts(fields.get(key))):
        inner = parsed(text)[0] if text.startswith("{") else None  # a service may pass on another's reply as text
        quoted += [inner] if inner else []
        said += [] if inner else [text]
    codes = [
        text for key in _CODES for text in _texts(fields.get(key)) if text.lower() not in ("error", "failed", "failure")
    ]
    if said and "diagnostic" not in fields:
        separator = "\n" if "summary" in fields else ": "
        yield separator.join(dict.fromkeys(([] if _level(fields) else codes[:1]) + said))
    streams = [text for key in _PRINTED for text in _texts(fields.get(key))] or _texts(fields.get("stdout"))
    for printed in streams:
        yield "\n".join(line for line in printed.split("\n")[-6:] if kind_of(line) != Kind.FRAME)
    for key, item in fields.items():
        if key in _ERRORS or key in _INNER or _is_error(item):
            items = [each for each in item if _is_error(each)] if key == "results" and isinstance(item, list) else item
            yield from _statements(items, depth + 1)
    yield from _statements(quoted, depth + 1)
