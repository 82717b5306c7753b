"""A whole record on the terminal."""

from collections.abc import Iterator

from fixbase.api.reply.claims import Claim
from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.document import RULE, Block, Code, Paragraph, Span, one_line, parse
from fixbase.api.reply.record_parts import credit, destructive_warning, outdated_warning, standing_of, title_of
from fixbase.kb.records import DEFAULT_COLLECTION, Record


def record_blocks(record: Record) -> list[Block]:
    return [*_problem(record), *_solutions(record)]


def _problem(record: Record) -> Iterator[Block]:
    facts = [record.id, ", ".join(record.tags), record.collection != DEFAULT_COLLECTION and f"in {record.collection}"]
    yield Paragraph([Span(title_of(record), "strong")])
    yield Paragraph([Span(" · ".join(one_line(fact, 500) for fact in facts if fact))], "note")
    yield from outdated_warning(record)
    yield from (Code(error) for error in record.errors if error not in record.problem)
    yield from parse(record.problem)
    yield from credit(record, None)


def _solutions(record: Record) -> Iterator[Block]:
    if not record.solutions:
        yield Paragraph([Span(f"{Claim.UNSOLVED.heading}.", "strong")], "unsure")
    for number, solution in enumerate(record.solutions, 1):
        yield RULE
        heading = f"Solution {number} of {len(record.solutions)}: {standing_of(solution)}"
        yield Paragraph([Span(heading, "strong")], "match" if solution.standing == "fix" else "unsure")
        yield from destructive_warning(destructive_commands(solution.text))
        yield from parse(solution.text)
        yield from credit(record, solution)
