"""Runs a command, keeps the end of what it printed, and ends as it ended."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn

from fixbase.api.client.tail import Tail
from fixbase.kb.system import posix

if posix.AVAILABLE:
    from fixbase.api.client.relay import Relay
else:
    from fixbase.api.client.plain_relay import PlainRelay as Relay  # type: ignore[assignment]

_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as shells have it


class Ended(NamedTuple):
    command: list[str]
    status: int  # or minus the signal that ended it
    tail: Tail


def run_through(
    command: list[str], on_failure: Callable[[Ended], None], on_success: Callable[[Ended], None] | None = None
) -> NoReturn:
    """Ends this process as the command ended. Neither function is called if a signal such as Ctrl-C stopped it."""
    try:
        relay = Relay(command)
    except OSError as error:
        remedy = "Check its name, its permissions and PATH."
        print(f"fixbase: Cannot run {command[0]!r}: {error.strerror}. {remedy}", file=sys.stderr)
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)
    status = relay.wait()
    if (afterwards := on_failure if status else on_success) and not relay.was_stopped:
        with suppress(KeyboardInterrupt, OSError):
            afterwards(Ended(command, status, relay.tail))
    if status < 0 and posix.AVAILABLE:
        posix.die_of(-status)  # so that a calling shell or make sees what it would have seen
    # Windows gives a crash's status unsigned, and takes it back only signed.
    sys.exit(128 - status if status < 0 else status - 2**32 if status >= 2**31 else status)
