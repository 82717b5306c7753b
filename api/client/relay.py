"""Runs a command on a POSIX system so that neither it nor its user notices.

At a keyboard, the command gets a pseudo-terminal of its own, and keys are passed to it. Elsewhere it inherits
stdin, and each of its outputs is a pipe, or a pseudo-terminal where ours is a terminal.
"""

import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from types import FrameType

from fixbase.api.client.tail import CHUNK, Tail
from fixbase.kb.system import posix

STDIN, STDOUT, STDERR = 0, 1, 2

_MAX_LEFT_BEHIND = 2 * 1024 * 1024  # more than any pipe holds
_FROM_THE_KEYBOARD = posix.signals("INT QUIT")
_STOPPING = (*_FROM_THE_KEYBOARD, *posix.signals("TERM HUP"))
_PASSED_ON = (*_STOPPING, *posix.signals("USR1 USR2 ALRM"))
_CHILD_ENDED, _RESIZED, _READER_GONE = posix.signals("CHLD WINCH PIPE")


class Relay:
    def __init__(self, command: list[str]) -> None:
        """Starts the command. Raises OSError if it cannot."""
        self.tail, self.was_stopped = Tail(), False
        self._signals: list[int] = []
        self._copied_to: dict[int, int] = {}  # our end of each of its outputs, and where that goes
        self._keyboard: _Keyboard | None = None
        in_foreground = posix.in_foreground()
        at_keyboard = bool(in_foreground) and os.isatty(STDOUT) and os.path.sameopenfile(STDIN, STDOUT)
        # In our process group, a signal to the group would reach it twice, and a second interrupt means "abort" to
        # many tools. Only a terminal's job control is a reason to stay.
        self._has_own_group = at_keyboard or in_foreground is None
        with ExitStack() as undo, ExitStack() as theirs:
            self._wakeup = self._catch_signals(undo)
            stdout = self._open_output(STDOUT, theirs, at_keyboard)
            # One channel for both keeps their order where they end up in one place.
            stderr = stdout if os.path.sameopenfile(STDOUT, STDERR) else self._open_output(STDERR, theirs, False)
            apart = posix.on_own_terminal() if at_keyboard else posix.in_own_group() if self._has_own_group else {}
            self._process = subprocess.Popen(
                command,
                stdin=stdout if at_keyboard else None,
                stdout=stdout,
                stderr=stderr,
                close_fds=False,  # make's job server and <(...) pass descriptors
                **apart,
            )
            if at_keyboard:
                self._keyboard = _Keyboard(next(iter(self._copied_to)))
                undo.callback(self._keyboard.raw.release)
            self._undo = undo.pop_all()

    def wait(self) -> int:
        """The exit status, or minus the signal that ended it."""
        with self._undo:
            while self._process.poll() is None:
                self._relay()
            for source in list(self._copied_to):
                self._drain(source)
        status = self._process.returncode
        self.was_stopped |= not {-status, status - 128}.isdisjoint((*_STOPPING, _READER_GONE))
        return status

    def _open_output(self, target: int, theirs: ExitStack, at_keyboard: bool) -> int:
        # Away from the keyboard, the real terminal still turns \n into \r\n.
        ours, end = posix.open_terminal(target, translate_newlines=at_keyboard) if os.isatty(target) else os.pipe()
        posix.set_blocking(ours, False)
        self._copied_to[ours] = target
        theirs.callback(os.close, end)
        return end

    def _catch_signals(self, undo: ExitStack) -> int:
        def note(number: int, frame: FrameType | None) -> None:
            self._signals.append(number)

        readable, writable = os.pipe()
        posix.set_blocking(writable, False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writable, warn_on_full_buffer=False))
        for number in (*_PASSED_ON, _CHILD_ENDED, _RESIZED):
            if number == _CHILD_ENDED or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                undo.callback(signal.signal, number, signal.signal(number, note))
        return readable

    def _relay(self) -> None:
        keyboard = self._keyboard if self._keyboard and self._keyboard.terminal in self._copied_to else None
        waiting = [keyboard.terminal] if keyboard and keyboard.unsent else []
        typed = [STDIN] if keyboard and keyboard.is_open and not waiting else []
        readable, writable = posix.ready([self._wakeup, *self._copied_to, *typed], waiting)
        if keyboard and STDIN in readable:
            keyboard.read()
        if keyboard and writable:
            keyboard.send()
        if self._wakeup in readable:
            os.read(self._wakeup, CHUNK)
        self._pass_on_signals()
        for source in self._copied_to.keys() & readable:
            self._copy(source)

    def _pass_on_signals(self) -> None:
        while self._signals:
            number = self._signals.pop(0)
            self.was_stopped |= number in _STOPPING
            if number == _RESIZED:
                for source, target in self._copied_to.items():
                    posix.copy_size(target, source)
            if number == _CHILD_ENDED:
                continue
            with suppress(OSError):  # it has just ended, or has become another user
                was_sent = not self._has_own_group and number in _FROM_THE_KEYBOARD and posix.in_foreground()
                if not was_sent:  # by the terminal, to our whole group
                    posix.send_signal(self._process.pid, number, to_group=self._has_own_group)

    def _copy(self, source: int) -> int:
        try:
            data = os.read(source, CHUNK)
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
            if posix.ready([], [target], 0.1)[1]:
                with suppress(BlockingIOError):
                    data = data[posix.write_some(target, data) :]
            elif self.was_stopped and self._process.poll() is not None:
                raise BrokenPipeError
            self._pass_on_signals()

    def _drain(self, source: int) -> None:
        left = _MAX_LEFT_BEHIND
        while left > 0 and (copied := self._copy(source)):
            left -= copied
        # A background process still holds the output open. `cat` copies the rest, so that we can exit.
        if source in self._copied_to:
            posix.set_blocking(source, True)
            with suppress(OSError):
                subprocess.Popen(["cat"], stdin=source, stdout=self._copied_to[source], stderr=subprocess.DEVNULL)


class _Keyboard:
    """Passes each key on as it is typed. The command's terminal does the echoing and the editing of lines."""

    def __init__(self, terminal: int) -> None:
        self.terminal, self.unsent, self.is_open = terminal, b"", True
        self.raw = posix.RawTerminal(STDIN)

    def read(self) -> None:
        try:
            keys = os.read(STDIN, 1024)
        except OSError:
            keys = b""
        self.is_open = bool(keys)
        if posix.is_suspend_key(self.terminal, keys):  # the command's terminal has no shell to handle Ctrl-Z
            self.raw.suspend_with(self.terminal)
        else:
            self.unsent += keys

    def send(self) -> None:
        with suppress(OSError):
            self.unsent = self.unsent[os.write(self.terminal, self.unsent) :]
