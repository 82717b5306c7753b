"""Puts together the messages of one failure: a chain of exceptions, a run of error lines, an assertion and its test."""

import re
from dataclasses import replace

from fixbase.kb.failures.failed_tests import heading_of
from fixbase.kb.failures.messages import Message
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.signs import READ
from fixbase.kb.failures.vagueness import Says, names_no_cause

# A label with no place or logger before it, as a tool prints on each line of one complaint.
_BARE_LABEL = re.compile(r"(?:error|fatal|ERROR|E):\s|error (?=[A-Za-z])|CONFLICT \(")
_ASSERTION = re.compile(r"(?i)assert|\bexpect(?:ed)?\b|Failure/Error")
_LONGEST_RUN = 3
_CAUSE_LENGTH, _LINK_LENGTH = 600, 300


def parts_of(messages: list[Message], output: Output) -> dict[int, list[Message]]:
    """For the line of each message that has company, all messages of its failure, the cause first."""
    groups: list[list[Message]] = []
    for message in messages:
        if groups and (groups[-1][-1].wrapper or _runs_on(groups[-1], message, output)):
            groups[-1].append(message)
        else:
            groups.append([message])
    joined = [group[::-1] if group[0].wrapper else group for group in groups if len(group) > 1]
    return {message.at: group for group in joined for message in group}


def _runs_on(run: list[Message], message: Message, output: Output) -> bool:
    """Git's `error: bad signature` and `fatal: index file corrupt` are one complaint. A closing line is none of it."""
    if message.at != run[-1].end or len(run) >= _LONGEST_RUN or len(run[-1].lines) > 2 or run[-1].around:
        return False
    pair = (run[-1], message)
    return all(each.says > Says.THAT and _BARE_LABEL.match(output.lines[each.at]) for each in pair) and (
        run[-1].lines[0][:20] != message.lines[0][:20]
    )


def whole(message: Message, parts: list[Message], output: Output) -> Message:
    """The message with the rest of its failure. An assertion ends with the heading of its test, which names it."""
    lines = message.lines
    if parts and parts[-1].wrapper:
        lines = [parts[0].text[:_CAUSE_LENGTH], *(link.lines[0][:_LINK_LENGTH] for link in parts[1:])]
    elif parts:
        lines = [line for part in parts for line in part.lines]
    test = message.test or (heading_of(message, output) if _ASSERTION.search(message.lines[0], 0, READ) else "")
    return replace(
        message,
        lines=list(dict.fromkeys(lines))
        + [test] * bool(test and test not in lines and not test.strip("_ ").startswith(lines[0].strip("_ "))),
    )


def narrower_texts(error: str) -> list[str]:
    """An error, then its leading lines and each line alone, where they name a cause.

    Votes are stored under the text that was found at the time, which may be only such a part of the whole.
    """
    lines = error.split("\n")
    parts = ["\n".join(lines[:count]) for count in range(len(lines) - 1, 1, -1)] + lines
    return list(dict.fromkeys([error, *(part for part in parts if not names_no_cause(part))]))
