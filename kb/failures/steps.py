"""Reads the outline of a CI log: where commands start, and where they end well or badly."""

import re
from dataclasses import dataclass, field

from fixbase.kb.failures.output import Output

# The look-ahead for a quotation mark is ten times faster than the class after it, and most lines have none.
_EVENT = re.compile(
    r"""\n(?:
        (?P<commands>\$\ |\+\ [a-z./]|\#\#\[(?:group\]Run\ |section\]Starting)
          |\[Pipeline\]\ (?:sh|bat|powershell)\b|Step\ \d+/\d+\ :)
      | (?P<passed>The\ command\ "[^\n]{0,2000}?exited\ with\ 0\.
          | (?=[^"]{0,60}+")[^\n"]*+"\ exited\ with\ 0\.)
      | (?P<failed>The\ command\ ["'][^\n]{0,2000}?(?:exited\ with|non-zero\ code:)\ [1-9]
          | (?=[^"]{0,60}+")[^\n"]*+"\ (?:failed\ and\ )?exited\ with\ [1-9]\d*[.\ ]
          | \#\#\[error\](?:Process\ completed\ with|\w{1,20}(?:\.exe)?\ exited\ with|The\ (?:process|operation|job))
          | (?:Error:\ )?Process\ completed\ with\ exit\ code\ [1-9] | Exited\ with\ code\ (?:exit\ status\ )?[1-9]
          | Build\ step\ [^\n]{0,100}marked\ build\ as\ failure | No\ output\ has\ been\ received
          | The\ job\ exceeded\ the\ maximum
          | (?:🚨\ )?Error:\ The\ command\ exited\ with | Command\ exited\ with\ code\ [1-9] | \#\d{1,3}\ ERROR:\ )
      | (?P<job_failed>ERROR:\ (?:Job\ failed|script\ returned\ exit\ code)|Finished:\ FAILURE)
      | (?P<cleanup>Running\ after[_\ ]script|Uploading\ artifacts\ for\ failed
      |Cleaning\ up\ (?:project\ directory|file\ based)
          | \[Pipeline\]\ \{\ \(Declarative:\ Post | Stage\ "[^\n]{0,100}skipped\ due\ to\ earlier)
      | [ \t=_-]{0,80}+(?:
            (?P<failure_lists>(?i:failures|failed\ tests|errors|\d+\ failing
              |there\ (?:was|were)\ \d+\ (?:failure|error)s?))
          | (?P<excuse_lists>(?i:skipped(?:\ tests)?|pending|warnings\ summary|expected\ fail[\w\ ]{0,30}
          |captured\ \w+\ \w+
                |there\ (?:was|were)\ \d+\ (?:skipped|incomplete|risky)\ tests?))
        )(?=[:\ =-]{0,80}+[\n(])
      | (?P<closed>\[Pipeline\]\ \})
    )""",
    re.VERBOSE,
)
_LONGEST_SCRIPT = 60


@dataclass
class Steps:
    """Line numbers, each list in order."""

    commands: list[int] = field(default_factory=list)
    passed: list[int] = field(default_factory=list)
    failed: list[int] = field(default_factory=list)  # just past the output of each command that failed
    failure_lists: list[int] = field(default_factory=list)  # headings such as "Failures:"
    excuse_lists: list[int] = field(default_factory=list)  # headings such as "Skipped:"


def _verdict_start(output: Output, at: int) -> int:
    """Travis quotes the command in its verdict, which then has as many lines as the script."""
    if output.lines[at].startswith("The command") or "exited with" not in output.lines[at]:
        return at
    for above in range(at - 1, max(-1, at - _LONGEST_SCRIPT), -1):
        if output.lines[above].startswith('The command "'):
            return at if "exited with" in output.lines[above] else above
    return at


def read_steps(output: Output) -> Steps:
    """Find the steps of a Travis, GitHub, GitLab, Jenkins, Azure, CircleCI, Buildkite or Docker log."""
    text = "\n" + output.framed_text
    events: dict[str | None, list[int]] = {name: [] for name in _EVENT.groupindex}
    at = counted = 0
    for event in _EVENT.finditer(text):
        at += text.count("\n", counted, event.start())
        counted = event.start()
        events[event.lastgroup].append(at)
    failed = sorted({_verdict_start(output, at) + 1 for at in events["failed"]})
    if events["job_failed"]:
        # GitLab and Jenkins name the failure only at the very end, after the clean-up steps have run.
        end = min(events["job_failed"][:1] + events["cleanup"][:1])
        closed = [at for at in events["closed"] if at < end and not output.line(at - 1).startswith("[Pipeline]")]
        failed = sorted({*failed, closed[-1] if closed else end})
    return Steps(events["commands"], events["passed"], failed, events["failure_lists"], events["excuse_lists"])
