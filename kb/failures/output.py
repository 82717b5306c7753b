"""A program's output, cleaned and split into lines that are classified on demand."""

import re
from collections.abc import Iterator
from functools import cached_property

from fixbase.kb.failures.kinds import Kind, kind_of, untagged
from fixbase.kb.failures.signs import PROMPT, READ
from fixbase.kb.text.cleaning import encoded, without_frames, without_noise

_RAISED = re.compile(r"\s{0,8}(?:[A-Za-z_]\w*\.)*(?:[A-Z]\w*[a-z]\w*|error|timeout)(?::\s|:?$)")
_DEEPEST_TRACEBACK = 4000
_CI_COMMAND = (b"##[group]", b"##[command]", b"[command]", b"Post job cleanup.")


class Output:
    """`lines` and `data`, their UTF-8, have no box borders or CI markers. They match the paste line for line."""

    def __init__(self, text: str) -> None:
        self.raw = encoded(text)
        self._framed = without_noise(self.raw)
        self.data = without_frames(self._framed)
        self.text = self.data.decode(errors="ignore")
        self.lines = self.text.split("\n")
        self._kinds: dict[int, Kind] = {}

    @cached_property
    def framed(self) -> list[bytes]:
        """The lines with their borders and markers."""
        return self._framed.split(b"\n")

    @cached_property
    def searched(self) -> bytes:
        """`data` with a line break before and after each line, so that a pattern can start with that literal."""
        return b"\n" + self.data + b"\n"

    def matches(self, pattern: re.Pattern[bytes], framed: bool = False) -> Iterator[tuple[int, re.Match[bytes]]]:
        """Each match in `searched`, or in the framed lines, with the number of its line."""
        data = b"\n" + self._framed + b"\n" if framed else self.searched
        at, counted = -1, 0
        for found in pattern.finditer(data):
            at += data.count(b"\n", counted, found.start() + 1)
            counted = found.start() + 1
            yield at, found

    def kind(self, at: int) -> Kind:
        """The kind of a line; BLANK beyond either end."""
        kind = self._kinds.get(at)
        if kind is None:
            kind = self._kinds[at] = self._classify(at) if 0 <= at < len(self.lines) else Kind.BLANK
        return kind

    def _classify(self, at: int) -> Kind:
        framed, line = self.framed[at], self.lines[at]
        if framed.startswith(_CI_COMMAND):
            return Kind.COMMAND
        kind = kind_of(line)
        if framed.startswith((b"##[error]", b"::error")) and kind not in (Kind.ECHO, Kind.BLANK, Kind.FRAME):
            return max(kind, Kind.LABELLED)
        if kind >= Kind.PLAIN and at and line.startswith("    ") and self.lines[at - 1].lstrip().startswith('File "'):
            return kind if _RAISED.match(line[:READ]) else Kind.FRAME
        return kind

    @cached_property
    def has_chain(self) -> bool:
        """Whether one exception may have been raised from another. If not, long traces need no walking."""
        return any(link in self.data for link in (b"Caused by: ", b" above exception", b"[cause]: "))

    def is_command(self, at: int) -> bool:
        """Whether a line is a command, at less cost than asking for its kind."""
        return self.framed[at].startswith(_CI_COMMAND) or bool(PROMPT.match(self.lines[at].lstrip(), 0, READ))

    def raised_by(self, traceback: int) -> int | None:
        """The line that ends a Python traceback. It is an exception whatever its name."""
        margin = indent(untagged(self.lines[traceback]))
        for at in range(traceback + 1, min(len(self.lines), traceback + _DEEPEST_TRACEBACK)):
            line = untagged(self.lines[at][:READ])
            if indent(line) <= margin + 1 and _RAISED.match(line):
                self._kinds[at] = Kind.EXCEPTION
                return at
            if "Traceback (most" in line or (
                line[:1].strip() and self.kind(at) in (Kind.COMMAND, Kind.EXCEPTION, Kind.ECHO)
            ):
                break
        return None

    def next_filled(self, at: int, reach: int = 3) -> int:
        """The first line from `at` on that is not empty, or the one `reach` lines on."""
        last = min(at + reach, len(self.lines))
        while at < last and not untagged(self.lines[at]).strip():
            at += 1
        return at

    def line(self, at: int) -> str:
        """A line, or nothing beyond either end."""
        return self.lines[at] if 0 <= at < len(self.lines) else ""


def indent(line: str) -> int:
    """The width of a line's leading white space."""
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
