"""What `run` does once its command has ended."""

import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from fixbase.api.client.answering import Answer, Answerer
from fixbase.api.client.last_failure import remember_failure
from fixbase.api.client.printing import Layout, explain, layout_for, say, write
from fixbase.api.client.reporting import as_typed, describe_run
from fixbase.api.client.wrapping import Ended
from fixbase.ingest.decoding import decode


class AfterRun(NamedTuple):
    """Raises nothing: whatever happens to the search or the report, the exit status is the command's."""

    answerer: Callable[[], Answerer]  # called late, so that a bad setting cannot keep the command from running
    report: bool = False
    collections: list[str] | None = None
    form: str = "text"
    encoding: str | None = None

    def __call__(self, ended: Ended) -> None:
        (self._show_fix if ended.status else self._report_pass)(ended)

    def _show_fix(self, failed: Ended) -> None:
        log, error = "", None
        try:
            log = self._log(failed)
            if not log and not self.report:
                return
            # The log begins with the command, and the lines that were dropped come after that.
            layout = layout_for(sys.stderr, self.form, sure_only=True, first_line=failed.tail.dropped_lines)
            request = {"query": log, "limit": 5, "collections": self.collections or None}
            asking = self._reported(failed, log, layout) if self.report else self.answerer().search(request, layout)
            with asking as answer:
                error = next((str(each["text"]) for each in answer.fields["errors"]), "")
                print(file=sys.stderr)
                if answer.printed:
                    write(answer.printed, sys.stderr)
                if notice := answer.fields.get("notice"):
                    say(str(notice))
        except Exception as fault:
            say(f"fixbase: Could not {'report the run or ' * self.report}look for a fix. {explain(fault)}")
        finally:
            with suppress(Exception):
                error = self.answerer().likeliest_error(log) if error is None and log else error
            with suppress(Exception):
                remember_failure(as_typed(failed.command), error)

    def _report_pass(self, passed: Ended) -> None:
        try:
            with self._reported(passed, self._log(passed), None):
                pass
        except Exception as fault:
            say(f"fixbase: Could not report the run. {explain(fault)}")

    def _log(self, ended: Ended) -> str:
        output = decode(ended.tail.content(), self.encoding)
        if ended.status < 0:  # a shell would have printed this
            output += f"\n{signal.strsignal(-ended.status)}"
        return f"$ {as_typed(ended.command)}\n{output}" if output.strip() else ""

    def _reported(self, ended: Ended, log: str, layout: Layout | None) -> AbstractContextManager[Answer]:
        collections = self.collections or []
        request = describe_run(ended.command, not ended.status) | {
            "log": log,
            "collection": next(iter(collections), None),
        }
        return self.answerer().report(request, collections, layout)
