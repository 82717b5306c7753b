"""Reads the outline of a CI log: where commands start, and where they end well or badly."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from fixbase.kb.failures.output import Output

_EVENT = re.compile(
    r"""\n(?:
        (?P<commands>\$\ |\+\ [a-z./]|\#\#\[(?:group\]Run\ |section\]Starting)|\[Pipeline\]\ (?:sh|bat|powershell)\b|Step\ \d+/\d+\ :)
      | (?P<passed>The\ command\ "[^\n]{0,2000}?exited\ with\ 0\.)
      | (?P<failed>The\ command\ ["'][^\n]{0,2000}?(?:exited\ with|non-zero\ code:)\ [1-9]
          | \#\#\[error\](?:Process\ completed\ with|\w{1,20}(?:\.exe)?\ exited\ with|The\ (?:process|operation|job))
          | (?:Error:\ )?Process\ completed\ with\ exit\ code\ [1-9] | Exited\ with\ code\ (?:exit\ status\ )?[1-9]
          | Build\ step\ [^\n]{0,100}marked\ build\ as\ failure | No\ output\ has\ been\ received | The\ job\ exceeded\ the\ maximum
          | (?:🚨\ )?Error:\ The\ command\ exited\ with | Command\ exited\ with\ code\ [1-9] | \#\d{1,3}\ ERROR:\ )
      | (?P<job_failed>ERROR:\ (?:Job\ failed|script\ returned\ exit\ code)|Finished:\ FAILURE)
      | (?P<cleanup>Running\ after[_\ ]script|Uploading\ artifacts\ for\ failed|Cleaning\ up\ (?:project\ directory|file\ based)
          | \[Pipeline\]\ \{\ \(Declarative:\ Post | Stage\ "[^\n]{0,100}skipped\ due\ to\ earlier)
      | (?P<closed>\[Pipeline\]\ \})
    )""",
    re.VERBOSE,
)


@dataclass
class Steps:
    """Line numbers, each list in order."""

    commands: list[int] = field(default_factory=list)
    passed: list[int] = field(default_factory=list)
    failed: list[int] = field(default_factory=list)  # just past the output of each command that failed

    def next_failure(self, at: int) -> int | None:
        following = bisect_left(self.failed, at)
        return self.failed[following] if following < len(self.failed) else None


def read_steps(output: Output) -> Steps:
    """Find the steps of a Travis, GitHub, GitLab, Jenkins, Azure, CircleCI, Buildkite or Docker log."""
    text = "\n" + output.framed_text
    events: dict[str | None, list[int]] = {name: [] for name in _EVENT.groupindex}
    at = counted = 0
    for event in _EVENT.finditer(text):
        at += text.count("\n", counted, event.start())
        counted = event.start()
        events[event.lastgroup].append(at)
    failed = events["failed"]
    if events["job_failed"]:
        # GitLab and Jenkins name the failure only at the very end, after the clean-up steps have run.
        end = min(events["job_failed"][:1] + events["cleanup"][:1])
        closed = [at for at in events["closed"] if at < end and not output.line(at - 1).startswith("[Pipeline]")]
        failed = sorted({*failed, closed[-1] if closed else end})
    return Steps(events["commands"], events["passed"], failed)
