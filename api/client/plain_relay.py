"""Runs a command with pipes and threads alone, which is all that Windows has. Its outputs are never terminals."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress
from types import FrameType
from typing import IO

from fixbase.api.client.tail import CHUNK, Tail

_WAKE_SECONDS = 0.05  # on Windows, no signal is handled during a wait
_QUIET_SECONDS = 0.5
_MAX_CHUNKS_LEFT = 8
_STOPPED_BY_CTRL_C = 0xC000013A


class PlainRelay:
    def __init__(self, command: list[str]) -> None:
        """Starts the command. Raises OSError if it cannot."""
        self.tail, self.was_stopped = Tail(), False
        self._lock, self._copied = threading.Lock(), 0
        program = shutil.which(command[0]) or command[0]  # Windows itself would not find npm.cmd for npm
        self._process = subprocess.Popen([program, *command[1:]], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        outputs = enumerate([self._process.stdout, self._process.stderr], 1)
        self._copiers = [threading.Thread(target=self._copy, args=each, daemon=True) for each in outputs]

    def wait(self) -> int:
        before = {number: signal.signal(number, self._stop) for number in (signal.SIGINT, signal.SIGTERM)}
        for copier in self._copiers:
            copier.start()
        while self._process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_WAKE_SECONDS)
        for number, handler in before.items():
            signal.signal(number, handler)
        for copier in self._copiers:
            self._drain(copier)
        self.was_stopped |= self._process.returncode == _STOPPED_BY_CTRL_C
        return self._process.returncode

    def _drain(self, copier: threading.Thread) -> None:
        """Waits for what is left in the pipe, but not for a background process that holds it open."""
        for _ in range(_MAX_CHUNKS_LEFT):
            copied = self._copied
            copier.join(_QUIET_SECONDS)
            with self._lock:  # a slow reader of ours holds it
                if not copier.is_alive() or copied == self._copied:
                    return

    def _stop(self, number: int, frame: FrameType | None) -> None:
        self.was_stopped = True
        if number == signal.SIGTERM:  # the console has given Ctrl-C to the command already
            self._process.terminate()

    def _copy(self, target: int, output: IO[bytes]) -> None:
        with output:  # if our reader is gone, closing it tells the command
            try:
                while data := os.read(output.fileno(), CHUNK):
                    with self._lock:
                        self.tail.add(target, data)
                        while data:
                            data = data[os.write(target, data) :]
                        self._copied += 1
            except OSError:
                self.was_stopped = True
