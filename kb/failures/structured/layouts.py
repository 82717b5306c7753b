"""Messages that a tool lays out over several lines in a way of its own."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.signs import PROMPT
from fixbase.kb.failures.structured.block import MOST_BLOCKS, Block

_POWERSHELL_MARK = re.compile(rb"\+ (?: *~+ *(?=\n)|CategoryInfo +:)")
_POWERSHELL_PART = re.compile(r"\s*\+ (?:(?P<field>CategoryInfo|FullyQualifiedErrorId|PSComputerName) *:)?")
_CMDLET = re.compile(r"\S+ : ")
_CONSOLE_WIDTHS = (79, 80, 119, 120)
_EXCERPT = re.compile(rb"Line \|\n")
_STATE = re.compile(rb"State: +(?:Terminated|Waiting) *\n")
_WENT_WRONG = re.compile(rb"\* What went wrong:")
_REJECTED = re.compile(rb"! \[remote rejected\]")
_PROGRESS = re.compile(r"remote: *(?:\W*$|\w+ (?:objects|deltas|changes):|Total \d|Checking connectivity)")
_DEPENDABOT = re.compile(rb"Dependabot encountered '\d+' error")
_DIFF = re.compile(rb"\n(?:diff -[^\n]*\n(?:(?:index|new|old|deleted) [^\n]*\n)*)?--- \S[^\n]*\n\+\+\+ ")


def windows_powershell(output: Output) -> Iterator[Block]:
    """The message, unwrapped, and its category. It stands above the line's position, or for a parser's error below."""
    done = 0
    for mark, _ in islice(output.matches(_POWERSHELL_MARK), 2 * MOST_BLOCKS):
        if mark < done or not (part := _POWERSHELL_PART.match(output.lines[mark])):
            continue
        top = mark if part["field"] else _position_above(output, mark)
        below = list(takewhile(lambda at: _is_printed(output.line(at)), range(mark + (not part["field"]), mark + 12)))
        fields = [at for at in below if _POWERSHELL_PART.match(output.lines[at])]
        above = _message_above(output, top, done)
        said = [at for at in below if at < min(fields, default=at + 1)] if fields or above in ([], [top]) else []
        if above and said and not _CMDLET.match(output.lines[above[0]]):
            above = []
        last = max(fields, default=max(said, default=mark))
        done = last + 1 + (last + 1 in below and indent(output.lines[last + 1]) == 3)
        details = _unwrapped(output.lines[min(fields) : done]).split(" + ") if fields else []
        lines = [_unwrapped([output.lines[at] for at in part]) for part in (above, said) if part]
        lines += [" ".join(detail.split()).removeprefix("+ ") for detail in details[:2]]
        start = min(above, default=top)
        yield Block(min(above + said, default=mark), range(start, done), lines, Kind.EXCEPTION)


def _position_above(output: Output, squiggle: int) -> int:
    """The start of `At line:1 char:9`, in any language. It and the quoted command below it may be wrapped."""
    quoted = next((at for at in range(squiggle - 1, squiggle - 4, -1) if output.line(at).startswith("+")), squiggle)
    return max(0, quoted - 1 - output.line(quoted - 2).startswith("At "))


def _is_printed(line: str) -> bool:
    return any(map(str.isalnum, line)) and (line.lstrip().startswith("+") or not PROMPT.match(line))


def _message_above(output: Output, end: int, first: int) -> list[int]:
    above = list(takewhile(lambda at: _is_printed(output.lines[at]), range(end - 1, max(first, end - 10) - 1, -1)))
    if _CMDLET.match(output.line(end)) and not _POWERSHELL_PART.match(output.line(end)):
        return [end]
    named = next((at for at in above if _CMDLET.match(output.lines[at])), None)
    wrapped = above[:1] + list(takewhile(lambda at: len(output.lines[at]) > 60, above[1:]))
    return wrapped[::-1] if named is None else list(range(named, end))


def _unwrapped(lines: list[str]) -> str:
    """A line that fills the console may break inside a word."""
    return "".join(line.lstrip() if len(line) in _CONSOLE_WIDTHS else f"{line.strip()} " for line in lines).strip()


def powershell(output: Output) -> Iterator[Block]:
    """PowerShell 7 puts the message in the margin of an excerpt, below the squiggle."""
    for at, _ in islice(output.matches(_EXCERPT), MOST_BLOCKS):
        excerpt = list(takewhile(lambda line: "|" in line[:8], output.lines[at + 1 : at + 20]))
        texts = [line.partition("|")[2].strip() for line in excerpt]
        squiggle = next((place for place, text in enumerate(texts) if text.startswith("~")), len(texts))
        if at and (message := " ".join(texts[squiggle + 1 :])):
            name = output.lines[at - 1].strip().partition(": ")[0].rstrip(":")
            span = range(at - 1, at + 1 + len(excerpt))
            yield Block(
                at + squiggle + 2, span, [f"{name}: {message}"], Kind.EXCEPTION, context=tuple(texts[:squiggle])
            )


def container_states(output: Output) -> Iterator[Block]:
    """Why a container of `kubectl describe pod` ended or waits. `Error` is no reason, so events go before it."""
    for at, _ in islice(output.matches(_STATE), MOST_BLOCKS):
        margin = indent(output.lines[at])
        below = list(takewhile(lambda line: indent(line) > margin, output.lines[at + 1 : at + 20]))  # noqa: B023
        lines = [" ".join(line.split()) for line in [output.lines[at], *below]]
        lines = [line for line in lines if not line.startswith(("Started:", "Finished:"))]
        reason = next((line[8:] for line in lines if line.startswith("Reason: ")), "")
        explained = reason == "OOMKilled" or any(line.startswith("Message: ") for line in lines)
        span = range(at, at + 1 + len(below))
        if reason in ("Completed", "ContainerCreating", "PodInitializing", ""):
            yield Block(at, span, [])
        elif reason.endswith("BackOff"):
            yield Block(at + 1, span, [f"Reason: {reason}"], Kind.LABELLED)
        else:
            yield Block(at + 1, span, lines, Kind.EXCEPTION if explained else Kind.PHRASE)


def gradle(output: Output) -> Iterator[Block]:
    """What stands under `* What went wrong:`, without the paths by which a dependency was required."""
    for at, _ in islice(output.matches(_WENT_WRONG), MOST_BLOCKS):
        first = output.next_filled(at + 1)
        below = list(takewhile(lambda line: line.strip() and line[0] != "*", output.lines[first : first + 40]))
        lines = [line.strip() for line in below if not line.strip().startswith(("Required by:", "project :", "at "))]
        yield Block(first, range(at, first + len(below)), list(dict.fromkeys(lines)))


def git_hook(output: Output) -> Iterator[Block]:
    """What the server said before it rejected a push is the reason, whatever its words."""
    for rejected, _ in islice(output.matches(_REJECTED), MOST_BLOCKS):
        above = range(rejected - 1, max(-1, rejected - 60), -1)
        span = sorted(takewhile(lambda at: output.lines[at].startswith(("remote:", "To ")), above))
        said = [at for at in span if output.lines[at].startswith("remote:") and not _PROGRESS.match(output.lines[at])]
        if said:
            yield Block(said[0], range(span[0], rejected), [output.lines[at].strip() for at in said], Kind.EXCEPTION)


def dependabot(output: Output) -> Iterator[Block]:
    """The table at the end of an update names the error, which the log above may only mention in passing."""
    for at, _ in islice(output.matches(_DEPENDABOT), MOST_BLOCKS):
        table = list(takewhile(lambda row: output.line(row).startswith(("+-", "|")), range(at + 1, at + 60)))
        rows = {row: " ".join(output.lines[row].strip("| ").split()) for row in table if output.lines[row][0] == "|"}
        errors = {row: text for row, text in rows.items() if "_" in text and "unknown_error" not in text}
        lines = [f"Dependabot failed to update: {text}" for text in errors.values()]
        yield Block(min(errors, default=at), range(at, at + 1 + len(table)), lines, Kind.EXCEPTION)


def diffs(output: Output) -> Iterator[Block]:
    """A formatter's diff is a finding, and the source that it quotes holds no error."""
    done, are_fixes = 0, b"All changes made by hooks:" in output.data  # pre-commit's, below the hooks that failed
    for at, header in output.matches(_DIFF):
        if at < done:
            continue
        body = done = at + header[0].count(b"\n")
        while done < len(output.lines) and output.lines[done][:1] in " +-@\\" and not _is_diff_at(output, done):
            done += 1
        changed = [line for line in output.lines[body : min(done, body + 40)] if line.startswith(("+", "-"))]
        yield Block(at, range(at, done), [] if are_fixes else [output.lines[at], *changed[:6]], Kind.LOCATED)


def _is_diff_at(output: Output, at: int) -> bool:
    return output.lines[at].startswith("--- ") and output.line(at + 1).startswith("+++ ")
