"""Reads the outline of a CI log: where steps and commands start, which of them failed, and whether the job passed."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.output import Output

# The look-ahead for a quotation mark is ten times faster than the class after it, and most lines have none.
_EVENT = re.compile(
    r"""\n(?:
        (?=[\#$+\[A-Ze\xf0])(?:
            (?P<starts>\#\#\[(?:group\]Run\ |section\]Starting) | \[Pipeline\]\ (?:sh|bat|powershell)\b)
          | (?P<commands>\$\ | \+\ [a-z./] | Step\ \d+/\d+\ : | Executing\(%)
          | (?P<group_ends>\#\#\[endgroup\])
          | (?P<annotations>\#\#\[error\])
          | (?P<passed>The\ command\ "[^\n]{0,2000}?exited\ with\ 0\.)
          | (?P<failed>The\ command\ ["'][^\n]{0,2000}?(?:exited\ with|non-zero\ code:)\ [1-9]
              | (?:Error:\ )?Process\ completed\ with\ exit\ code\ [1-9]
              | Exited\ with\ code\ (?:exit\ status\ )?[1-9] | Command\ exited\ with\ code\ [1-9]
              | Build\ step\ [^\n]{0,100}marked\ build\ as\ failure | No\ output\ has\ been\ received
              | error:\ Bad\ exit\ status\ from
              | The\ job\ exceeded\ the\ maximum | (?:🚨\ )?Error:\ The\ command\ exited\ with | \#\d{1,3}\ ERROR:\ )
          | (?P<job_failed>ERROR:\ (?:Job\ failed|script\ returned\ exit\ code) | Finished:\ FAILURE)
          | (?P<post_steps>Post\ job\ cleanup\. | Cleaning\ up\ orphan\ processes)
          | (?P<cleanup>Running\ after[_\ ]script | Uploading\ artifacts\ for\ failed
              | Cleaning\ up\ (?:project\ directory|file\ based)
              | \[Pipeline\]\ \{\ \(Declarative:\ Post | Stage\ "[^\n]{0,100}skipped\ due\ to\ earlier)
          | (?P<closed>\[Pipeline\]\ \}) )
      | [ \t=_-]{0,80}+(?=[\dfetspwcFETSPWC])(?:
            (?P<failure_lists>(?i:failures|failed\ tests|errors|\d+\ failing
              |there\ (?:was|were)\ \d+\ (?:failure|error)s?))
          | (?P<excuse_lists>(?i:skipped(?:\ tests)?|pending|warnings\ summary|expected\ fail[\w\ ]{0,30}
              |captured\ \w+\ \w+|there\ (?:was|were)\ \d+\ (?:skipped|incomplete|risky)\ tests?))
        )(?=[:\ =-]{0,80}+[\n(])
    )""".encode(),
    re.VERBOSE,
)
# Travis quotes a command in its verdict, which then has as many lines as the script.
_LATE_VERDICT = re.compile(rb'" (?:failed and )?exited with (?:(?P<passed>0\.)|(?P<failed>[1-9]\d*[. ]))')
_EXIT = re.compile(r"Process completed with|\w{1,20}(?:\.exe)? exited with|The (?:process|operation|job)")
_JOB_PASSED = re.compile(
    r"Done\. Your build exited with 0|Job succeeded|Finished: SUCCESS|CircleCI received exit code 0"
)
_TOOL_PASSED = re.compile(
    r"(?:\[INFO\] )?BUILD SUCCESS|Build succeeded|=+ \d+ passed(?!.*(?:failed|error))|OK(?: \(.*\))?$|test result: ok"
)
_GOOD_END = re.compile(r"(?i)(?<!not )\b(?:complete|done|finished|passed|succeeded|successful(?:ly)?)(?: in .*)?\W*$")
_LONGEST_SCRIPT = 60
_LONGEST_HEADER = 1000
_LAST_LINES = 8


@dataclass
class Steps:
    """Line numbers, each list in order."""

    starts: list[int] = field(default_factory=list)  # of the CI system's own steps, where it marks them
    commands: list[int] = field(default_factory=list)  # those, and the commands that a script echoes
    passed: list[int] = field(default_factory=list)
    failed: list[int] = field(default_factory=list)  # just past the output of each command that failed
    annotations: list[int] = field(default_factory=list)  # lines that the CI system marks as errors
    failure_lists: list[int] = field(default_factory=list)  # headings such as "Failures:"
    excuse_lists: list[int] = field(default_factory=list)  # headings such as "Skipped:"
    headers: list[range] = field(default_factory=list)  # where a step shows its script and its settings
    job_passed: bool = False  # a GitHub Actions job ended with no error

    def in_failed_step(self, at: int) -> bool:
        """Whether a line is in a step of the CI system's own that failed."""
        step = bisect_right(self.starts, at)
        failure = bisect_left(self.failed, self.starts[step - 1] + 1 if step else 0)
        return failure < len(self.failed) and (step == len(self.starts) or self.failed[failure] <= self.starts[step])

    def in_header(self, at: int) -> bool:
        header = bisect_right(self.headers, at, key=lambda lines: lines.start)
        return header > 0 and at in self.headers[header - 1]


def read_steps(output: Output) -> Steps:
    """Find the steps of a Travis, GitHub, GitLab, Jenkins, Azure, CircleCI, Buildkite, Docker or RPM build log."""
    events: dict[str | None, list[int]] = {name: [] for name in _EVENT.groupindex}
    for at, event in output.matches(_EVENT, framed=True):
        events[event.lastgroup].append(at)
    for at, verdict in output.matches(_LATE_VERDICT, framed=True):
        if '"' not in output.lines[at].partition(verdict[0].decode())[0]:
            events[verdict.lastgroup].append(_verdict_start(output, at) if verdict["failed"] else at)
    starts, annotations = sorted(events["starts"] + events["post_steps"]), events["annotations"]
    failed = {at + 1 for at in events["failed"] + _annotated_ends(output, starts, annotations)}
    if events["job_failed"]:
        # GitLab and Jenkins name the failure only at the very end, after the clean-up steps have run.
        end = min(events["job_failed"][:1] + events["cleanup"][:1])
        closed = [at for at in events["closed"] if at < end and not output.line(at - 1).startswith("[Pipeline]")]
        failed.add(closed[-1] if closed else end)
    steps = Steps(
        starts,
        sorted(starts + events["commands"]),
        sorted(events["passed"]),
        sorted(failed),
        annotations,
        events["failure_lists"],
        events["excuse_lists"],
        _headers(output, events["starts"], events["group_ends"]),
    )
    if not failed and events["group_ends"] and events["post_steps"]:
        last = max(events["starts"], default=0)
        end = next((at for at in events["post_steps"] if at > last), len(output.lines))
        if _ends_on_error(output, range(max(last, end - _LAST_LINES), end)):
            steps.failed = [end]  # an action that runs in a container can fail with no mark
        steps.job_passed = not steps.failed
    return steps


def success_line(output: Output, tools_count: bool) -> int | None:
    """Where the end of a log says that the job succeeded, as `Finished: SUCCESS` does, or else the last tool."""
    last = range(len(output.lines) - 1, max(-1, len(output.lines) - 1 - _LAST_LINES), -1)
    verdicts = (_JOB_PASSED, _TOOL_PASSED) if tools_count else (_JOB_PASSED,)
    return next((at for at in last if any(verdict.match(output.lines[at]) for verdict in verdicts)), None)


def ends_well(output: Output) -> bool:
    """Whether the last line is one such as `Build complete.`, which is less sure than a `success_line`."""
    last = next(filter(str.strip, reversed(output.lines)), "")[:200]
    return bool(_GOOD_END.search(last) or _TOOL_PASSED.match(last))


def _ends_on_error(output: Output, lines: range) -> bool:
    kinds = [kind for kind in map(output.kind, lines) if kind > Kind.COMMAND]
    last = output.line(lines.stop - 1)
    return bool(kinds) and (
        "exiting with" in last.lower() or (max(kinds) >= Kind.LABELLED and kinds[-1] >= Kind.PHRASE)
    )


def _annotated_ends(output: Output, starts: list[int], annotations: list[int]) -> list[int]:
    """The lines that give a step's exit status. An action that fails gives none, and ends on its last error."""
    if exits := [at for at in annotations if _EXIT.match(output.lines[at])]:
        return exits
    ends = {bisect_right(starts, at): at for at in annotations}
    return [
        at for step, at in ends.items() if step == min(ends) or not output.lines[starts[step - 1]].startswith("Post")
    ]


def _headers(output: Output, starts: list[int], group_ends: list[int]) -> list[range]:
    headers = []
    for start in starts:
        end = bisect_right(group_ends, start)
        if end < len(group_ends) and group_ends[end] - start < _LONGEST_HEADER:
            lines = output.lines[start : group_ends[end]]
            if any(line.startswith(("shell: ", "with:", "env:")) for line in lines):
                headers.append(range(start, group_ends[end]))
    return headers


def _verdict_start(output: Output, at: int) -> int:
    for above in range(at - 1, max(-1, at - _LONGEST_SCRIPT), -1):
        if output.lines[above].startswith('The command "'):
            return at if "exited with" in output.lines[above] else above
    return at
