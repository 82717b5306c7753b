"""Progress on stderr: a bar on a terminal, an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING

from fixbase.api.cli.common import say
from fixbase.kb.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._task = ""
        self._printed_at = time.monotonic()

    def say(self, message: str) -> None:
        self.close()
        say(message)

    def advance(self, task: str, done: int, total: int | None = None) -> None:
        if sys.stderr.isatty():
            self._draw(task, done, total)
        elif time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._printed_at = time.monotonic()
            say(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _draw(self, task: str, done: int, total: int | None) -> None:
        from rich import progress
        from rich.console import Console

        if not self._bar or task != self._task:
            self.close()
            count = "{task.completed:,} of {task.total:,}" if total else "{task.completed:,}"
            clock = progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn()
            columns = (task, progress.BarColumn(), count, clock)
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(task, total=total)
            self._bar.start()
            self._task = task
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        if done == total:
            self.close()
