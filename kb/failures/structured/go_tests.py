"""Go's tests, which print a failure apart from the name of its test: as text, as JSON events, and through testify."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.structured.block import MOST_BLOCKS, Block

_EVENT = re.compile(rb'\n\{"(?:Time|Action|ImportPath)":')
_FAILED_EVENT = re.compile(rb'"Action": ?"(?:build-)?fail"')
_FAILED_TEST = re.compile(rb"--- FAIL: (\S+)")
_TRACE = re.compile(rb"\n[ \t]*+Error Trace:")
_FIELD = re.compile(r"\s*(Error Trace|Error|Test|Messages):\s*(.*)")
_LOGGED = re.compile(r"\s+\w+\.go:\d+: \S")
_RUNNER = ("=== ", "--- ", "FAIL", "exit status")
_REACH = 60  # lines


def events(output: Output) -> Iterator[Block]:
    """The output of each test or package that `go test -json` says has failed."""
    places = [at for at, _ in output.matches(_EVENT)]
    failed = {}
    for at, _ in islice(output.matches(_FAILED_EVENT), MOST_BLOCKS):
        if event := _event(output.lines[at]):
            failed[_source(event)] = at
    names = {test or package for package, test in failed}
    printed: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for at in places:
        line = output.lines[at]
        if '"Output"' in line and any(name in line for name in names) and (event := _event(line)):
            text = str(event.get("Output", "")).rstrip("\n")
            printed[_source(event)] += [(at, text)] * (not text.lstrip().startswith(_RUNNER))
    yield from (Block(at, range(at, at + 1), []) for at in places)
    for (package, test), at in failed.items():
        lines = printed[package, test]
        parts = [other for where, other in failed if where == package and other.startswith(test and f"{test}/")]
        if test or not any(parts):
            heading = f"--- FAIL: {test}" if test else ""
            if lines:
                yield _from_test(lines, range(at, at + 1), heading)
            elif test and not parts:
                yield Block(at, range(at, at + 1), [heading], Kind.TEST)


def _event(line: str) -> dict[str, object]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _source(event: dict[str, object]) -> tuple[str, str]:
    return str(event.get("Package") or event.get("ImportPath") or ""), str(event.get("Test") or "")


def verbose(output: Output) -> Iterator[Block]:
    """With -v, what a test reports stands between its `=== RUN` and its `--- FAIL`."""
    for at, failed in islice(output.matches(_FAILED_TEST), MOST_BLOCKS):
        name = failed[1].decode(errors="replace")
        above = range(at - 1, max(-1, at - 20 * _REACH), -1)
        start = next(
            (up for up in above if output.lines[up].startswith("=== ") and name in output.lines[up].split()), at
        )
        end = next((down for down in range(start + 1, at) if output.lines[down].lstrip().startswith(_RUNNER)), at)
        lines = [(place, output.lines[place]) for place in range(start + 1, end)]
        if any(_LOGGED.match(line) for _, line in lines) and not any("Error Trace:" in line for _, line in lines):
            yield _from_test(lines, range(start, end), f"--- FAIL: {name}")


def _from_test(lines: list[tuple[int, str]], span: range, heading: str) -> Block:
    """Unless it panicked or used testify, a test's last report is the one that ended it."""
    texts = [text for _, text in lines]
    logged = [place for place, text in enumerate(texts) if _LOGGED.match(text)]
    if not logged or any("Error Trace:" in text or text.startswith("panic: ") for text in texts):
        return Block(lines[0][0], span, texts, None, heading)
    return Block(lines[logged[-1]][0], span, [text.strip() for text in texts[logged[-1] :]], Kind.EXCEPTION, heading)


def testify(output: Output) -> Iterator[Block]:
    """The assertion, then its `Messages`, which are often the only particular part."""
    for start, _ in islice(output.matches(_TRACE), MOST_BLOCKS):
        fields: dict[str, list[str]] = defaultdict(list)
        name, headline, end = "", start, start
        for at, line in enumerate(output.lines[start : start + _REACH], start):
            if field := _FIELD.match(line):
                if field[1] in fields:
                    break
                name, headline = field[1], at if field[1] == "Error" else headline
            elif line.strip() and indent(line) <= indent(output.lines[start]):
                break
            fields[name] += [text] if (text := f"{name}: {field[2]}" if field else line.strip()) else []
            end = at + 1
        test = fields["Test"][0].replace("Test:", "--- FAIL:") if fields["Test"] else ""
        lines = fields["Error"][:5] + fields["Messages"][:3]
        start -= output.line(start - 1).rstrip().endswith(":")
        yield Block(headline, range(start, end), lines, Kind.EXCEPTION, test, tuple(fields["Error Trace"]))
