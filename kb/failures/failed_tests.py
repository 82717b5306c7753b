"""Ties a message to the test that it failed, and picks the same test from a run whatever their order."""

import re

from fixbase.kb.failures.kinds import Kind, untagged
from fixbase.kb.failures.messages import Message
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import Scored, identity, prior, shape
from fixbase.kb.failures.signs import READ

# A runner's heading over the report of one test.
_HEADING = re.compile(
    r"\s*(?:_{3,} \S.* _{3,}$|● (?!Console)|\d+\) \S|--- FAIL: |(?:FAIL|ERROR): \w+ \(|---- \S+ stdout| ?FAIL +\S+\.\w)"
)
# A line of a runner's summary, which names a test and may add its message.
_SUMMARY = re.compile(
    r"FAILED \S+::|\[ERROR\] +\w+(?:[.>]\w+)+(?::\d+|\b.* <<< )"
    r"|test \S+ \.\.\. FAILED|\S.* > .* FAILED$"
)
_TELLING = 0.6  # the prior of a message that says why, and is no link of a chain
_REACH = 200  # lines


def heading_of(message: Message, output: Output, above: int = -1) -> str:
    """The heading of the failed test in whose report a message stands, if there is one below the line `above`."""
    if message.test:
        return message.test
    for at in range(message.at, max(above, message.at - _REACH, -1), -1):
        line = untagged(output.lines[at][:READ])
        if _HEADING.match(line):
            below = output.line(at + 1)[:READ].strip()  # Mocha names the suite, then the test
            name = f"{line.strip()} {below}" if line.lstrip()[0].isdigit() and below.endswith(":") else line.strip()
            return re.sub("_{4,}", "___", name)
        if output.is_command(at):
            break
    return ""


def in_name_order(scored: list[Scored], output: Output) -> list[Scored]:
    """If the best pick is one of several failed tests, the test that comes first by name takes its score.

    Tests that run in parallel or at random fail in any order, and two such runs should name the same failure.
    """
    best, top = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    if top is None or not (heading_of(top, output) or _SUMMARY.match(top.lines[0])):
        return scored
    reports: dict[tuple[bool, str], list[Message]] = {}
    heading, done = "", -1
    for _, message in scored:
        if message.kind < Kind.LOCATED or abs(message.at - top.at) > 10_000:
            continue
        carried = heading if message.at - done < _REACH // 4 and message.kind != Kind.TEST else ""
        heading, done = heading_of(message, output, done) or carried, message.at
        if _SUMMARY.match(message.lines[0]):
            reports.setdefault((True, shape(message.lines[0])), []).append(message)
            heading = ""
        elif heading:
            reports.setdefault((False, shape(heading)), []).append(message)
    if len(reports) < 2:
        return scored
    report = reports[min(reports)]
    first = next((each for each in report if each.kind >= Kind.PHRASE and prior(each) > _TELLING), report[0])
    rest = best * 0.999
    others = [(min(score, rest), each) for score, each in scored if identity(each) != identity(first)]
    return sorted([*others, (best, first)], key=lambda pair: pair[1].at)
