"""Opens up lines that hold a whole record or trace: JSON log lines, and tracebacks squeezed onto one line."""

import re

from fixbase.kb.failures.signs import Sign
from fixbase.kb.failures.structured.json_errors import parsed, record_lines, with_inline_json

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


def unfolded(line: str) -> list[str] | None:
    """The lines that were folded into this one, or None for an ordinary line."""
    line = line.strip()
    if line.startswith(('{"', '{ "')):
        record = parsed(line)[0]
        return record_lines(record) if isinstance(record, dict) else None
    if len(line) < 60 or ("Traceback (" not in line and with_inline_json(line)):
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
