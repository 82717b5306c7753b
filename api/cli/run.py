"""`run`."""

import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from fixbase.api.cli.asking import Asked, Format, FormatOption, ServerOption
from fixbase.api.cli.common import KbOption, say
from fixbase.api.cli.records import CollectionsOption

if TYPE_CHECKING:
    from fixbase.api.cli.wrapping import Tail

OPTIONS_END_AT_THE_COMMAND = {"allow_interspersed_args": False}
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as shells have it
_MEANT_TO_STOP = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGPIPE")


def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    collections: CollectionsOption = None,
    form: FormatOption = Format.TEXT,
    server: ServerOption = None,
    kb_folder: KbOption = None,
) -> None:
    """Run a command, and show the known fix if it fails.

    Its input, output, signals and exit status pass through. The fix goes to stderr, and is never run.
    """
    from fixbase.api.cli.wrapping import Wrapped

    try:
        wrapped = Wrapped(command)
    except OSError as error:
        say(f"fixbase: Cannot run {command[0]}: {error.strerror}. Check its name, its permissions and PATH.")
        raise typer.Exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE) from None
    status = wrapped.wait()
    was_stopped = any(getattr(signal, name) in (-status, status - 128) for name in _MEANT_TO_STOP)
    if status and not was_stopped and not wrapped.was_told_to_stop:
        with suppress(KeyboardInterrupt, OSError):
            try:
                _show_fix(Asked.of(context, server, kb_folder), command, status, wrapped.tail, collections, form)
            except Exception as error:  # whatever happens to the search, the status is the command's
                from fixbase.api.cli import _explain

                say(f"fixbase: Could not look for a fix. {_explain(error)}")
    _end_as(status)


def _show_fix(
    asked: Asked, command: list[str], status: int, tail: "Tail", collections: list[str] | None, form: Format
) -> None:
    from fixbase.api.pastes import log_text
    from fixbase.kb.filters import Filters

    output = log_text(b"\n" + tail.content())
    if status < 0:  # a shell would have printed this
        output += f"\n{signal.strsignal(-status)}"
    if not output.strip():
        return
    print(file=sys.stderr)
    typed = " ".join(shlex.join(command).split())
    with asked.search(f"$ {typed}{output}", 5, Filters(collections=collections or None)) as reply:
        for error in reply.errors:  # as lines of the command's whole output
            error.line += tail.dropped_lines - 1
        asked.print(reply, form, sys.stderr, sure_only=True)


def _end_as(status: int) -> NoReturn:
    """Dying of the same signal lets a calling shell or make see what it would have seen."""
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours must not replace the command's own core file
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    raise typer.Exit(128 - status if status < 0 else status)
