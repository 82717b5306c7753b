"""Test reports in JUnit's, NUnit's, xUnit's and TRX form, the XML errors of cloud APIs, and error pages."""

import html
import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.structured.block import MOST_BLOCKS, Block

if TYPE_CHECKING:
    from lxml.etree import _Element

_REPORT = re.compile(rb"<(testsuites?|testcase|test-run|test-results|TestRun|assemblies|assembly(?= name))[\s>]")
_CASES = ("{*}testcase", "{*}test-case", "{*}test", "{*}UnitTestResult")
_SERVICE_ERROR = re.compile(
    rb"<(?:Code|faultcode)>([^<]{1,200})</\w+>\s*<(?:Message|faultstring)[^<>]{0,40}>([^<]{1,2000})</", re.IGNORECASE
)
_ERROR_PAGE = re.compile(rb"<title>([45]\d\d [^<\n]{1,200})</title>")
_CONTEXT_LINES = 20


def reports(output: Output) -> Iterator[Block]:
    """A failure for each test that failed. What passing tests printed is no error, nor is a failure before a retry."""
    done = 0
    for at, start in output.matches(_REPORT):
        if start.start() < done:
            continue
        from lxml import etree

        end = output.searched.find(b"</" + start[1] + b">", start.start())
        is_nested = start[1] in (b"testsuite", b"testcase")
        end = output.searched.rfind(b"</" + start[1] + b">") if is_nested and end >= 0 else end
        done = len(output.searched) if end < 0 else end + len(start[1]) + 3
        report = output.searched[start.start() : done]
        # Reports are often cut short, or hold characters that XML forbids.
        parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, huge_tree=True)
        root = etree.fromstring(b"<reports>" + report, parser)
        span = range(at, at + report.count(b"\n") + 1)
        yield Block(at, span, [])
        yield from islice(filter(None, (_failure(case, span) for case in root.iter(*_CASES))), MOST_BLOCKS)


def _failure(case: "_Element", span: range) -> Block | None:
    failure = next(case.iterchildren("{*}failure", "{*}error"), None)
    if failure is None and case.get("outcome") in ("Failed", "Error", "Timeout"):
        failure = case.find("{*}Output/{*}ErrorInfo")
    if failure is None:
        return None
    name = case.get("fullname") or ".".join(filter(None, [case.get("classname"), case.get("name")]))
    heading = f"FAILED {name or case.get('testName', '')}".strip()
    at = span.start + (failure.sourceline or 1) - 1
    message = failure.get("message") or failure.findtext("{*}message") or failure.findtext("{*}Message") or ""
    details = failure.findtext("{*}stack-trace") or failure.findtext("{*}StackTrace") or failure.text or ""
    trace = [line for line in details.split("\n") if line.strip()]
    lines = [line.strip() for line in message.split("\n") if line.strip()]
    if trace and (len(message.split()) < 3 or "\nCaused by: " in details or lines[0] in trace[0]):
        return Block(at, span, trace if not lines or lines[0] in details else trace + lines, None, heading)
    if lines and (kind := failure.get("type")) and kind.rpartition(".")[2] not in lines[0]:
        lines[0] = f"{kind}: {lines[0]}"
    return Block(at, span, lines or [heading], Kind.EXCEPTION, heading, tuple(trace[:_CONTEXT_LINES]))


def service_errors(output: Output) -> Iterator[Block]:
    """`<Code>NoSuchKey</Code><Message>No such key.</Message>` gives `NoSuchKey: No such key.`"""
    for at, found in islice(output.matches(_SERVICE_ERROR), MOST_BLOCKS):
        code, message = (html.unescape(part.decode(errors="replace")).strip() for part in found.groups())
        opening = output.lines[at].partition("<")[0].strip()
        span = range(at, at + found[0].count(b"\n") + 1)
        yield Block(at, span, f"{opening} {code}: {message}".strip().split("\n"))


def error_pages(output: Output) -> Iterator[Block]:
    """The title of a proxy's page, such as `502 Bad Gateway`."""
    for at, title in islice(output.matches(_ERROR_PAGE), MOST_BLOCKS):
        if output.lines[at].lstrip().startswith("<"):
            page = takewhile(lambda line: line.lstrip().startswith("<"), output.lines[at : at + _CONTEXT_LINES])
            yield Block(
                at, range(at, at + len(list(page))), [html.unescape(title[1].decode(errors="replace"))], Kind.PHRASE
            )
