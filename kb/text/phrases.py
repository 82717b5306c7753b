"""Deciding phrases, by which a note says which messages it explains.

`*` stands for a name, and ` + ` adds something that must stand nearby, such as in the command or a stack frame:
`KeyError + os.environ`, `role * does not exist`. Letter case, quotes and line breaks do not count.
"""

import re
from functools import lru_cache
from typing import NamedTuple

_LONGEST_NAME = 200
_MAX_STARTS = 20
_QUOTES = re.compile(r"\\*[\"'`‘’“”«»„]")
_LABEL = re.compile(r"(?:\w{0,30}(?:error|exception)|fatal): (?=\S+ \S+ \S)")
_SPACE = re.compile(r"(?:\s|\\n(?![a-z_]{2,}\\)|[│╷╵])+")  # `\n` is a line break in JSON, but not in C:\new\x


def flattened(text: str) -> str:
    """Text as phrases are looked for in it: `Role "Ada"\\n is gone` gives `role ada is gone`."""
    return _SPACE.sub(" ", _QUOTES.sub("", text.lower())).strip()


class Phrase(NamedTuple):
    words: tuple[str, ...]  # the stretches between its names
    nearby: tuple[tuple[str, ...], ...]

    def end_in(self, text: str, surroundings: str) -> int | None:
        """Where it ends in `text`, if it is there and its other parts are in `surroundings`. Both are `flattened`."""
        end = _end_of(self.words, text)
        # People often leave the label off: `cannot find module x` holds `error: cannot find module`.
        if end is None and self.words and (label := _LABEL.match(self.words[0])):
            rest = self.words[0][label.end() :]
            end = _end_of((rest, *self.words[1:]), text) if text.startswith(rest) else None
        return end if end is not None and all(_end_of(part, surroundings) for part in self.nearby) else None


@lru_cache(maxsize=20_000)
def parse_phrase(written: str) -> Phrase:
    parts = [tuple(filter(None, map(flattened, part.split("*")))) for part in written.split(" + ")]
    return Phrase(parts[0], tuple(filter(None, parts[1:])))


def _end_of(stretches: tuple[str, ...], text: str) -> int | None:
    start = 0
    for _ in range(_MAX_STARTS if stretches else 0):
        if (end := _find(stretches[0], text, start, len(text))) is None:
            break
        start = end
        for stretch in stretches[1:]:
            if (end := _find(stretch, text, end, end + _LONGEST_NAME + len(stretch))) is None:
                break
        else:
            return end
    return None


def _find(stretch: str, text: str, start: int, stop: int) -> int | None:
    """The end of its first place as whole words: `tty` is not in `pretty`."""
    while (at := text.find(stretch, start, stop)) >= 0:
        end = at + len(stretch)
        if not (_joins(text[max(0, at - 1) : at], stretch[0]) or _joins(stretch[-1], text[end : end + 1])):
            return end
        start = at + 1
    return None


def _joins(left: str, right: str) -> bool:
    return left.isalnum() and right.isalnum() and (left + right).isascii()
