"""One entry of an export, whether it is a table's row, a JSON object or an XML element."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from fixbase.ingest.readers.service_json import as_list, as_text

_STEP = re.compile(r"\[(-?\d{1,6})\]|([^.\[\]*]+)")
# Where an API gives an object in place of a text, such as a user or a choice, one of these holds the text.
_TEXT_KEYS = ("display_value", "name", "summary", "value", "#text")
_PROSE_WORDS = 6


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """ "Short description", "short_description" and "shortDescription" all give "shortdescription"."""
    return re.sub(r"[\W_]", "", name.casefold()) or name.strip()


def steps(path: str) -> list[str]:
    """ "$.notes[].text" gives "notes" and "text"; "notes[-1].text" has "-1" between them."""
    return [index or name for index, name in _STEP.findall(path.removeprefix("$"))]


def is_prose(text: str) -> bool:
    return len(text[:300].split()) >= _PROSE_WORDS or (len(text) > 15 and len(text[:40].encode()) > 2 * len(text[:40]))


class Row:
    """Values by column name or JSON path, however the name is spelled. It remembers which columns were asked for."""

    def __init__(self, pairs: Iterable[tuple[str, Any]]) -> None:
        self._values: dict[str, list[Any]] = {}
        self._unread: dict[str, str] = {}
        for name, value in pairs:
            self.add(name, value)
        self.names = list(self._unread.values())

    def add(self, name: str, value: Any) -> None:
        self._values.setdefault(plain(name), []).extend(as_list(value))
        self._unread[plain(name)] = name.strip()

    def has(self, *names: str) -> bool:
        """Whether any of these columns exists, even if empty."""
        return any(plain(name) in self._values for name in names)

    def values(self, *paths: str) -> list[Any]:
        """From each path in turn. A list, or a column that is repeated, gives all its items."""
        return [value for path in paths for value in self._at(path) if value not in (None, "")]

    def texts(self, *paths: str) -> list[str]:
        return [text for value in self.values(*paths) if (text := _text(value)).strip()]

    def text(self, *paths: str) -> str:
        return next(iter(self.texts(*paths)), "").strip()

    def rows(self, *paths: str) -> list["Row"]:
        return [Row(value.items()) for value in self.values(*paths) if isinstance(value, dict)]

    def unread(self) -> list[str]:
        """The columns that hold sentences and were never asked for."""
        return [
            name
            for key, name in self._unread.items()
            if any(isinstance(value, str) and is_prose(value) for value in self._values[key])
        ]

    def _at(self, path: str) -> list[Any]:
        first, *rest = [path] if self.has(path) else steps(path) or [path]
        self._unread.pop(plain(first), None)
        values = self._values.get(plain(first), [])
        for step in rest:
            if re.fullmatch(r"-?\d{1,6}", step):
                values = values[int(step) :][:1]
            else:
                objects = (Row(value.items()) for value in values if isinstance(value, dict))
                values = [inner for row in objects for inner in row._values.get(plain(step), [])]
        return values


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = next((value[key] for key in _TEXT_KEYS if value.get(key)), "")
    return str(value).lower() if isinstance(value, bool) else as_text(value)
