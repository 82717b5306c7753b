"""A whole record on the terminal."""

import sys
from collections.abc import Iterator

from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.document import RULE, Block, Code, Paragraph, Span, one_line, parse
from fixbase.api.reply.layout import credit, title_of, warnings
from fixbase.api.reply.terminal import show
from fixbase.kb.records import DEFAULT_COLLECTION, Record


def print_record(record: Record) -> None:
    show([*_problem(record), *_solutions(record)], sys.stdout)
    print()


def _problem(record: Record) -> Iterator[Block]:
    facts = [record.id, ", ".join(record.tags), record.collection != DEFAULT_COLLECTION and f"in {record.collection}"]
    yield Paragraph([Span(title_of(record), "strong")])
    yield Paragraph([Span(" · ".join(one_line(fact, 500) for fact in facts if fact))], "note")
    yield from warnings([], record.outdated)
    yield from (Code(error) for error in record.errors if error not in record.problem)
    yield from parse(record.problem)
    yield from credit(record, None)


def _solutions(record: Record) -> Iterator[Block]:
    if not record.solutions:
        yield Paragraph([Span("Known problem, no fix yet.", "strong")], "unsure")
    for number, solution in enumerate(record.solutions, 1):
        yield RULE
        yield Paragraph([Span(f"Solution {number} of {len(record.solutions)}", "strong")], "match")
        yield from warnings(destructive_commands(solution.text))
        yield from parse(solution.text)
        yield from credit(record, solution)
