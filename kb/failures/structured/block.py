"""What a reader of structured output gives."""

from dataclasses import dataclass

from fixbase.kb.failures.kinds import Kind

MOST_BLOCKS = 50  # of one kind in one log, which bounds the work


@dataclass(frozen=True)
class Block:
    at: int  # the line of the headline
    span: range  # the lines that the reader has accounted for
    lines: list[str]  # the message; none where the span holds no failure
    kind: Kind | None = Kind.LABELLED  # None: the lines are output, in which the message is still to be found
    test: str = ""  # the heading of the test that failed
    context: tuple[str, ...] = ()
