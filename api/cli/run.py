"""`run`."""

import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from fixbase.api.cli.add import remember_failure
from fixbase.api.cli.asking import Asked, Format, FormatOption, ServerOption
from fixbase.api.cli.common import EncodingOption, KbOption, explain, open_kb, say
from fixbase.api.cli.records import CollectionsOption
from fixbase.kb.exceptions import FixbaseError, InputError

if TYPE_CHECKING:
    from fixbase.api.wrapping import Ended
    from fixbase.kb.results import SearchReply

OPTIONS_END_AT_THE_COMMAND = {"allow_interspersed_args": False}


def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    report: Annotated[bool, typer.Option("--report", help="Record the run, failed or passed, in the history.")] = False,
    collections: CollectionsOption = None,
    form: FormatOption = Format.TEXT,
    encoding: EncodingOption = None,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Run a command, and show the known fix if it fails.

    Its input, output, signals and exit status pass through. The fix goes to stderr, and is never run.
    """
    from fixbase.api.wrapping import run_through

    after = Afterwards(Asked.of(context, server, kb_folder), report, collections, form, encoding)
    run_through(command, after.show_fix, after.report_pass if report else None)


@dataclass(frozen=True)
class Afterwards:
    """Raises nothing: whatever happens to the search or the report, the exit status is the command's."""

    asked: Asked
    report: bool = False
    collections: list[str] | None = None
    form: Format = Format.TEXT
    encoding: str | None = None

    def show_fix(self, failed: "Ended") -> None:
        from fixbase.kb.filters import Filters

        log, error = "", None
        try:
            log = self._log(failed)
            if not log and not self.report:
                return
            filters = Filters(collections=self.collections or None)
            with self._reported(failed, log) if self.report else self.asked.search(log, 5, filters) as reply:
                error = reply.errors[0].text if reply.errors else ""
                for each in reply.errors:  # as lines of the command's whole output
                    each.line += failed.tail.dropped_lines - 1
                print(file=sys.stderr)
                self.asked.print(reply, self.form, sys.stderr, sure_only=True)
        except Exception as fault:
            say(f"fixbase: Could not {'report the run or ' * self.report}look for a fix. {explain(fault)}")
        finally:
            with suppress(OSError, FixbaseError):
                remember_failure(_typed(failed), _likeliest(log) if error is None else error)

    def report_pass(self, passed: "Ended") -> None:
        try:
            with self._reported(passed, self._log(passed)):
                pass
        except Exception as fault:
            say(f"fixbase: Could not report the run. {explain(fault)}")

    def _log(self, ended: "Ended") -> str:
        from fixbase.ingest.decoding import decode

        output = decode(ended.tail.content(), self.encoding)
        if ended.status < 0:  # a shell would have printed this
            output += f"\n{signal.strsignal(-ended.status)}"
        return f"$ {_typed(ended)}\n{output}" if output.strip() else ""

    @contextmanager
    def _reported(self, ended: "Ended", log: str) -> Iterator["SearchReply"]:
        from fixbase.api.common.reporting import ReportError, describe_run, send_report
        from fixbase.kb.records import DEFAULT_COLLECTION
        from fixbase.kb.results import SearchReply

        fields, collection = describe_run(ended.command, not ended.status), next(iter(self.collections or ()), None)
        if self.asked.server:
            fields |= {"log": log, "collection": collection}
            try:
                sent = send_report(self.asked.server, os.environ.get("FIXBASE_KEY"), fields, _seconds())
            except ReportError as error:
                raise FixbaseError(str(error)) from error
            yield SearchReply.model_validate(sent)
            return
        from fixbase.api.common.runs import report_run
        from fixbase.api.common.searching import SearchService
        from fixbase.kb.activity.runs import Run
        from fixbase.kb.text.strings import checked_name

        into = checked_name(collection or DEFAULT_COLLECTION, "collection")
        with open_kb(self.asked.folder, starter=bool(ended.status)) as kb:
            kb.runs.expire()
            yield report_run(SearchService(kb), Run(**fields), log, into, self.collections or None)


def _typed(ended: "Ended") -> str:
    return " ".join(shlex.join(ended.command).split())


def _likeliest(log: str) -> str | None:
    from fixbase.kb.failures import find_failures

    return next((failure.text for failure in find_failures(log, 1)), None) if log else None


def _seconds() -> float:
    from fixbase.api.common.reporting import REPORT_SECONDS

    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("FIXBASE_REPORT_SECONDS") or REPORT_SECONDS)) <= 3600:
            return seconds
    raise InputError("FIXBASE_REPORT_SECONDS is not valid. Give a number of seconds, up to 3600.")
