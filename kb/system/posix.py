"""Every call that only POSIX systems have. It can be imported anywhere, and needs only the standard library.

The functions of the first part do what they can elsewhere. Those from `signals` on need `AVAILABLE`.
"""

import os
import select
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from typing import Any

try:
    import fcntl
    import resource
    import termios
    import tty

    AVAILABLE = True
except ImportError:
    AVAILABLE = False

CAN_FORK = AVAILABLE and sys.platform == "linux"  # on macOS, system libraries do not survive a fork

_WINDOW = struct.Struct("4H")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority() -> None:
    if AVAILABLE:
        os.nice(10)


def is_root() -> bool:
    return AVAILABLE and os.geteuid() == 0


def open_file_limit() -> int:
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0] if AVAILABLE else -1
    return soft if soft > 0 else sys.maxsize


def raise_open_file_limit() -> None:
    """Most systems start a process at 1,024, and let it ask for more."""
    if AVAILABLE:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(open_file_limit(), min(hard, 65536)), hard))


def c_function(name: str) -> Any:
    """A function of the C library, or None."""
    import ctypes

    return getattr(ctypes.CDLL(None, use_errno=True), name, None) if AVAILABLE else None


def in_own_group() -> dict[str, Any]:
    """Arguments for Popen, so that a signal to our process group does not reach the child."""
    if not AVAILABLE:
        return {}
    return {"process_group": 0} if sys.version_info >= (3, 11) else {"preexec_fn": os.setpgrp}


def in_own_session() -> dict[str, Any]:
    """Arguments for Popen, so that the child has no terminal either."""
    return {"start_new_session": True} if AVAILABLE else {}


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """Kills a child that leads its own group or session, and all that it started."""
    with suppress(ProcessLookupError):
        if AVAILABLE:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def signals(names: str) -> tuple[int, ...]:
    """The numbers of signals: "INT HUP" gives (2, 1)."""
    return tuple(getattr(signal, f"SIG{name}") for name in names.split())


def fork() -> bool:
    """True in the new process."""
    return os.fork() == 0


def passing(descriptors: list[int]) -> dict[str, Any]:
    """Arguments for Popen, so that the child has these too."""
    return {"pass_fds": descriptors}


def send_signal(pid: int, number: int, *, to_group: bool) -> None:
    (os.killpg if to_group else os.kill)(pid, number)


def die_of(number: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core file must not replace the command's own
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def set_blocking(descriptor: int, blocking: bool) -> None:
    os.set_blocking(descriptor, blocking)


def ready(reading: list[int], writing: list[int], seconds: float | None = None) -> tuple[list[int], list[int]]:
    return select.select(reading, writing, [], seconds)[:2]


def write_some(descriptor: int, data: bytes) -> int:
    """No more than a pipe that is ready takes without blocking."""
    return os.write(descriptor, data[: select.PIPE_BUF])


def in_foreground() -> bool | None:
    """None where there is no controlling terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return None


def open_terminal(like: int, *, translate_newlines: bool) -> tuple[int, int]:
    """Our end and the child's end of a pseudo-terminal with the mode and size of `like`."""
    ours, theirs = os.openpty()
    mode = termios.tcgetattr(like)
    if not translate_newlines:
        mode[tty.OFLAG] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, mode)
    copy_size(like, ours)
    return ours, theirs


def on_own_terminal() -> dict[str, Any]:
    """Arguments for Popen, so that the child's stdin becomes its controlling terminal."""
    return {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}


def copy_size(origin: int, terminal: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, fcntl.ioctl(origin, termios.TIOCGWINSZ, bytes(_WINDOW.size)))


def is_suspend_key(terminal: int, keys: bytes) -> bool:
    mode = termios.tcgetattr(terminal)
    return bool(mode[tty.LFLAG] & termios.ISIG and keys == mode[tty.CC][termios.VSUSP])


class RawTerminal:
    """Puts a terminal in raw mode until it is released."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._mode = descriptor, termios.tcgetattr(descriptor)
        tty.setraw(descriptor, termios.TCSADRAIN)

    def release(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(self._descriptor, termios.TCSADRAIN, self._mode)

    def suspend_with(self, other: int) -> None:
        """Stops the job in the foreground of the `other` terminal, and our own. It returns after `fg`."""
        with suppress(OSError):
            if (job := os.tcgetpgrp(other)) > 0:
                os.killpg(job, signal.SIGSTOP)
                self.release()
                os.killpg(0, signal.SIGTSTP)
                tty.setraw(self._descriptor, termios.TCSADRAIN)
                os.killpg(job, signal.SIGCONT)
