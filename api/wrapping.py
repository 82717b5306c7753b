"""Runs a command so that neither it nor its user notices, and keeps the end of what it printed.

At a keyboard, the command gets a pseudo-terminal of its own, and keys are passed to it. Elsewhere it inherits
stdin, and each of its outputs is a pipe, or a pseudo-terminal where ours is a terminal.
"""

import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
import termios
import tty
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FrameType
from typing import NamedTuple, NoReturn

STDIN, STDOUT, STDERR = 0, 1, 2
TAIL_BYTES = 2 * 1024 * 1024

_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as shells have it
_CHUNK = 65536
_MAX_LEFT_BEHIND = 2 * 1024 * 1024  # more than any pipe holds
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_STOPPING = (*_FROM_THE_KEYBOARD, signal.SIGTERM, signal.SIGHUP)
_PASSED_ON = (*_STOPPING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)


class Tail:
    def __init__(self) -> None:
        self.dropped_lines = 0
        self._kept = bytearray()
        self._source = -1

    def add(self, source: int, data: bytes) -> None:
        if source != self._source and self._kept and not self._kept.endswith(b"\n"):
            self._kept += b"\n"  # a prompt on one stream must not run into an error on the other
        self._source = source
        self._kept += data
        if len(self._kept) > 2 * TAIL_BYTES:
            # At the end of a line if there is one, as half a secret could not be recognised.
            cut = self._kept.find(b"\n", -TAIL_BYTES, -_CHUNK) + 1 or len(self._kept) - TAIL_BYTES
            self.dropped_lines += self._kept.count(b"\n", 0, cut)
            del self._kept[:cut]

    def content(self) -> bytes:
        return bytes(self._kept)


class Ended(NamedTuple):
    command: list[str]
    status: int
    tail: Tail


def run_through(
    command: list[str], on_failure: Callable[[Ended], None], on_success: Callable[[Ended], None] | None = None
) -> NoReturn:
    """Ends this process as the command ended. Neither function is called if a signal such as Ctrl-C stopped it."""
    try:
        wrapped = _Wrapped(command)
    except OSError as error:
        remedy = "Check its name, its permissions and PATH."
        print(f"fixbase: Cannot run {command[0]!r}: {error.strerror}. {remedy}", file=sys.stderr)
        sys.exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)
    status = wrapped.wait()
    was_stopped = wrapped.was_told_to_stop or not {-status, status - 128}.isdisjoint((*_STOPPING, signal.SIGPIPE))
    if (afterwards := on_failure if status else on_success) and not was_stopped:
        with suppress(KeyboardInterrupt, OSError):
            afterwards(Ended(command, status, wrapped.tail))
    if status < 0:  # dying of the same signal lets a calling shell or make see what it would have seen
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours must not replace the command's own core file
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(128 - status if status < 0 else status)


class _Wrapped:
    def __init__(self, command: list[str]) -> None:
        """Starts the command. Raises OSError if it cannot."""
        self.tail, self.was_told_to_stop = Tail(), False
        self._signals: list[int] = []
        self._copied_to: dict[int, int] = {}  # our end of each of its outputs, and where that goes
        self._keyboard: _Keyboard | None = None
        in_foreground = _in_foreground()
        at_keyboard = bool(in_foreground) and os.isatty(STDOUT) and os.path.sameopenfile(STDIN, STDOUT)
        # In our process group, a signal to the group would reach it twice, and a second interrupt means "abort" to
        # many tools. Only a terminal's job control is a reason to stay.
        self._has_own_group = at_keyboard or in_foreground is None
        with ExitStack() as undo, ExitStack() as theirs:
            self._wakeup = self._catch_signals(undo)
            stdout = self._open_output(STDOUT, theirs, at_keyboard)
            # One channel for both keeps their order where they end up in one place.
            stderr = stdout if os.path.sameopenfile(STDOUT, STDERR) else self._open_output(STDERR, theirs, False)
            self._process = subprocess.Popen(
                command,
                stdin=stdout if at_keyboard else None,
                stdout=stdout,
                stderr=stderr,
                close_fds=False,  # make's job server and <(...) pass descriptors
                start_new_session=at_keyboard,
                process_group=0 if self._has_own_group and not at_keyboard else None,
                preexec_fn=_take_terminal if at_keyboard else None,
            )
            if at_keyboard:
                self._keyboard = _Keyboard(next(iter(self._copied_to)))
                undo.callback(self._keyboard.release)
            self._undo = undo.pop_all()

    def wait(self) -> int:
        """The exit status, or minus the signal that ended it."""
        with self._undo:
            while self._process.poll() is None:
                self._relay()
            for source in list(self._copied_to):
                self._drain(source)
        return self._process.returncode

    def _open_output(self, target: int, theirs: ExitStack, at_keyboard: bool) -> int:
        if os.isatty(target):
            ours, end = os.openpty()
            mode = termios.tcgetattr(target)
            if not at_keyboard:
                mode[tty.OFLAG] &= ~termios.OPOST  # the real terminal still turns \n into \r\n
            termios.tcsetattr(end, termios.TCSANOW, mode)
            _copy_size(target, ours)
        else:
            ours, end = os.pipe()
        os.set_blocking(ours, False)
        self._copied_to[ours] = target
        theirs.callback(os.close, end)
        return end

    def _catch_signals(self, undo: ExitStack) -> int:
        def note(number: int, frame: FrameType | None) -> None:
            self._signals.append(number)

        readable, writable = os.pipe()
        os.set_blocking(writable, False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writable, warn_on_full_buffer=False))
        for number in (*_PASSED_ON, signal.SIGCHLD, signal.SIGWINCH):
            if number == signal.SIGCHLD or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                undo.callback(signal.signal, number, signal.signal(number, note))
        return readable

    def _relay(self) -> None:
        keyboard = self._keyboard if self._keyboard and self._keyboard.terminal in self._copied_to else None
        waiting = [keyboard.terminal] if keyboard and keyboard.unsent else []
        typed = [STDIN] if keyboard and keyboard.is_open and not waiting else []
        readable, writable, _ = select.select([self._wakeup, *self._copied_to, *typed], waiting, [])
        if keyboard and STDIN in readable:
            keyboard.read()
        if keyboard and writable:
            keyboard.send()
        if self._wakeup in readable:
            os.read(self._wakeup, _CHUNK)
        self._pass_on_signals()
        for source in self._copied_to.keys() & readable:
            self._copy(source)

    def _pass_on_signals(self) -> None:
        while self._signals:
            number = self._signals.pop(0)
            self.was_told_to_stop |= number in _STOPPING
            if number == signal.SIGWINCH:
                for source, target in self._copied_to.items():
                    _copy_size(target, source)
            if number == signal.SIGCHLD:
                continue
            with suppress(OSError):  # it has just ended, or has become another user
                if self._has_own_group:
                    os.killpg(self._process.pid, number)
                elif number not in _FROM_THE_KEYBOARD or not _in_foreground():  # else the terminal has sent it
                    os.kill(self._process.pid, number)

    def _copy(self, source: int) -> int:
        try:
            data = os.read(source, _CHUNK)
            self._write(self._copied_to[source], data)
        except BlockingIOError:
            return 0
        except OSError:  # a pseudo-terminal's end, or our own reader is gone, which the command must find out too
            data = b""
        if data:
            self.tail.add(source, data)
        else:
            del self._copied_to[source]
            # Closing its own terminal would hang up on a command that has only closed its output.
            if not self._keyboard or source != self._keyboard.terminal:
                os.close(source)
        return len(data)

    def _write(self, target: int, data: bytes) -> None:
        """In pieces that cannot block, so that signals still get through while our reader is stalled."""
        while data:
            if select.select([], [target], [], 0.1)[1]:
                with suppress(BlockingIOError):
                    data = data[os.write(target, data[: select.PIPE_BUF]) :]
            elif self.was_told_to_stop and self._process.poll() is not None:
                raise BrokenPipeError
            self._pass_on_signals()

    def _drain(self, source: int) -> None:
        left = _MAX_LEFT_BEHIND
        while left > 0 and (copied := self._copy(source)):
            left -= copied
        # A background process still holds the output open. `cat` copies the rest, so that we can exit.
        if source in self._copied_to:
            os.set_blocking(source, True)
            with suppress(OSError):
                subprocess.Popen(["cat"], stdin=source, stdout=self._copied_to[source], stderr=subprocess.DEVNULL)


class _Keyboard:
    """Passes each key on as it is typed. The command's terminal does the echoing and the editing of lines."""

    def __init__(self, terminal: int) -> None:
        self.terminal, self.unsent, self.is_open = terminal, b"", True
        self._mode = termios.tcgetattr(STDIN)
        tty.setraw(STDIN, termios.TCSADRAIN)

    def read(self) -> None:
        try:
            keys = os.read(STDIN, 1024)
        except OSError:
            keys = b""
        mode = termios.tcgetattr(self.terminal)
        self.is_open = bool(keys)
        if mode[tty.LFLAG] & termios.ISIG and keys == mode[tty.CC][termios.VSUSP]:
            self._suspend()
        else:
            self.unsent += keys

    def send(self) -> None:
        with suppress(OSError):
            self.unsent = self.unsent[os.write(self.terminal, self.unsent) :]

    def release(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(STDIN, termios.TCSADRAIN, self._mode)

    def _suspend(self) -> None:
        """Handles Ctrl-Z: stops the command and this process, as its pseudo-terminal has no shell to do that."""
        with suppress(OSError):
            if (job := os.tcgetpgrp(self.terminal)) > 0:
                os.killpg(job, signal.SIGSTOP)
                self.release()
                os.killpg(0, signal.SIGTSTP)
                tty.setraw(STDIN, termios.TCSADRAIN)
                os.killpg(job, signal.SIGCONT)


def _in_foreground() -> bool | None:
    """None where there is no controlling terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return None


def _take_terminal() -> None:
    fcntl.ioctl(STDIN, termios.TIOCSCTTY, 0)


def _copy_size(origin: int, terminal: int) -> None:
    with suppress(termios.error, OSError):
        termios.tcsetwinsize(terminal, termios.tcgetwinsize(origin))
