"""Opens up lines that hold a whole record or trace: JSON log lines, and tracebacks squeezed onto one line."""

import json
import re

from fixbase.kb.failures.signs import Sign

_LEVEL_KEYS = ("level", "severity", "levelname", "lvl", "log.level", "loglevel", "@level", "@l", "s")
_MESSAGE_KEYS = ("msg", "message", "@message", "@m", "log", "event", "textpayload", "errormessage", "summary", "title")
_ERROR_KEYS = ("error", "err", "errors", "exception", "error.message", "error_description", "detail", "reason", "cause")
_TRACE_KEYS = ("exc_info", "stack", "stack_trace", "stacktrace", "traceback", "error.stack_trace", "@x")
_ERROR_LEVELS = ("err", "fatal", "crit", "panic", "severe", "emerg", "alert", "dpanic", "50", "60")
_DEEPEST = 3

_SQUEEZED = Sign(
    r"╷\ *│",
    {
        "Traceback (": r"Traceback\ \(most\ recent\ call\ last\):?\ *\S",
        'File "': r"File\ \"[^\"]{1,300}\",\ line\ \d+.{0,400}?\ [\w.]{1,100}(?:Error|Exception):",
        "at ": r"""\S\s{1,9}at\ [\w$.<>/]{1,200}\ ?\([^()]{1,300}\)\s+(?:at\ |Caused\ by)
          | (?:Error|Exception):\ .{1,400}\sat\ [\w$.<>/]{1,200}\ ?\(\S+:\d+\)""",
    },
)
_BREAKS = re.compile(
    r"""\s(?=File\ "[^"]{1,300}",\ line\ \d|Traceback\ \(most|During\ handling\ of|The\ above\ exception
      |Caused\ by:|[│╵]
        |at\ [\w$.<>/]{1,200}\ ?\(|at\ \S{1,200}:\d|\.\.\.\ \d{1,5}\ more)""",
    re.VERBOSE,
)
_RAISED = re.compile(
    r"\s(?=(?:\w{1,40}\.){0,8}[A-Z]\w{0,80}(?:Error|Exception|Exist|Found|Configured|Interrupt)(?::\s|:?$))"
)


def _texts(value: object, depth: int = 0) -> list[str]:
    """The messages in a field, which may be an object of its own."""
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    if depth < _DEEPEST and isinstance(value, list):
        return [text for item in value[:3] for text in _texts(item, depth + 1)]
    if depth < _DEEPEST and isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        keys = ("type", "code", *_MESSAGE_KEYS, *_ERROR_KEYS)
        return [text for key in keys for text in _texts(fields.get(key), depth + 1)]
    return []


def _from_json(line: str) -> list[str] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    fields = {key.lower(): value for key, value in record.items()}
    level = next((str(fields[key]).lower() for key in _LEVEL_KEYS if key in fields), "")
    errors = [text for key in (*_ERROR_KEYS, "errortype") for text in _texts(fields.get(key))]
    said = [text for key in _MESSAGE_KEYS for text in _texts(fields.get(key))]
    nested = [value for key in _ERROR_KEYS if isinstance(value := fields.get(key), dict)]
    traces = [text for source in (fields, *nested) for key in _TRACE_KEYS for text in _texts(source.get(key))]
    message = ": ".join(dict.fromkeys(said + errors))
    if level.startswith(_ERROR_LEVELS) or level in ("e", "f") or (errors and not level):
        return "\n".join([f"error: {message}", *traces]).split("\n")
    if level.startswith(("warn", "40")):
        return [f"warning: {message}".partition("\n")[0]]
    return [] if level else message.split("\n")


def unfolded(line: str) -> list[str] | None:
    """The lines that were folded into this one, or None for an ordinary line."""
    line = line.strip()
    if line.startswith(('{"', '{ "')):
        return _from_json(line.rstrip(","))
    if len(line) < 60:
        return None
    if (
        line.count("\\n") > 1
        and re.search(r"\\n(?: |\\t|\\n|\w{1,60}(?:Error|Exception))", line)
        and "=> {" not in line
    ):
        return line.replace("\\r", "").replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"').split("\n")
    if not _SQUEEZED.shows_in(line[:2000]):
        return None
    lines = []
    for part in _BREAKS.split(line):
        frame, *raised = _RAISED.split(part, 1) if part.startswith(("File ", "Traceback")) else [part]
        lines += [f"  {frame}" if frame.startswith(("File ", "at ")) else frame.rstrip(), *raised]
    return lines if len(lines) > 1 else None
