"""Telling whether a line repeats earlier text."""

from collections.abc import Iterator

from fixbase.ingest.readers.text_page.lines import Line

_RUN = 3


class Seen:
    """The page's text so far, as word trigrams, so that a look-up takes the same time on any page."""

    def __init__(self) -> None:
        self._runs: set[tuple[str, ...]] = set()

    def add(self, line: Line) -> None:
        self._runs.update(_runs(line))

    def holds(self, line: Line) -> bool:
        runs = list(_runs(line))
        return bool(line.tokens) and sum(run in self._runs for run in runs) >= 0.85 * len(runs)


def _runs(line: Line) -> Iterator[tuple[str, ...]]:
    words = line.words
    return (words[at : at + _RUN] for at in range(max(1, len(words) - _RUN + 1)))
