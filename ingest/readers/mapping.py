"""`--map`: finding the entries of any JSON, and advising a map for a file whose columns are not known."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fixbase.ingest.inputs import FieldMap
from fixbase.ingest.readers.rows import Row, is_prose, plain, steps
from fixbase.ingest.readers.service_json import as_objects
from fixbase.ingest.threads import Notice

NO_QUESTION = "the map finds no title, problem or error"
SAMPLE_ROWS = 30
_MAX_DEPTH = 5
_MAX_NAMES = 40
_MAX_NAME_CHARS = 60
_HINTS = {
    "fix": "fix|resol|solu|answer|remed|workaround|clos|action|outcome|done|cure",
    "title": "title|subject|summary|headline|short|topic|name$",
    "problem": "desc|detail|symptom|problem|issue|body|question|report|happen|wrong|error",
    "comment": "comment|note|repl|message|journal|update",
}

Samples = Mapping[str, Sequence[str]]  # some values of each column


def mapped_cells(row: Row, field_map: FieldMap) -> dict[str, list[str]]:
    cells: dict[str, list[str]] = {}
    for field, path in field_map:
        if texts := row.texts(path):
            cells.setdefault(field, []).extend(text.strip("\n").rstrip() for text in texts)
    return cells


def entries(document: Any, field_map: FieldMap) -> tuple[list[Row], FieldMap]:
    """The objects that the map speaks of, however they are wrapped, and the map as seen from one of them.

    In {"data": {"cases": [...]}}, both "name" and "data.cases[].name" find the cases, and give the path "name".
    """
    best: tuple[tuple[int, int], list[Row], FieldMap] = ((0, 0), [], field_map)
    for prefix, objects in _levels(document).items():
        inner = tuple((field, _below(path, prefix)) for field, path in field_map)
        rows = [Row(each.items()) for each in objects]
        found = sum(any(row.texts(path) for row in rows) for _, path in inner)
        merit = (found, len(rows) if inner != field_map else 1)
        if found and merit > best[0]:
            best = (merit, rows, inner)
    return best[1:]


def _below(path: str, prefix: tuple[str, ...]) -> str:
    parts = steps(path)
    is_below = prefix and [*map(plain, parts[: len(prefix)])] == [*map(plain, prefix)]
    return ".".join(parts[len(prefix) :]) if is_below and parts[len(prefix) :] else path


def _levels(document: Any) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    """A document's objects by the keys that lead to them, the outermost first."""
    levels: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    pending: list[tuple[tuple[str, ...], Any]] = [((), document)]
    for prefix, value in pending:
        for each in as_objects(value):
            levels[prefix].append(each)
            if len(prefix) < _MAX_DEPTH:
                pending += [((*prefix, key), inner) for key, inner in each.items() if isinstance(inner, dict | list)]
    return levels


def json_samples(documents: Sequence[Any], top: tuple[str, ...] | None = None) -> Samples:
    """Some texts at each path, counted from `top`: by default, the outermost objects that hold a sentence."""
    levels = _levels(list(documents))
    texts = {
        (*prefix, key): [each[key] for each in objects[:SAMPLE_ROWS] if isinstance(each.get(key), str)]
        for prefix, objects in levels.items()
        for key in dict.fromkeys(key for each in objects[:SAMPLE_ROWS] for key in each)
        if (*prefix, key) not in levels
    }
    if top is None:
        top = next((path[:-1] for path, values in texts.items() if any(map(is_prose, values))), ())
    while top and len(levels[top]) == len(levels[top[:-1]]) > 1:  # as "fields" in each of a list of issues
        top = top[:-1]
    return {".".join(path[len(top) :]): values for path, values in texts.items() if path[: len(top)] == top}


def advice(samples: Samples) -> str:
    """ "it has the columns Ref, Headline, Action taken; try --map title=Headline --map 'fix=Action taken'"."""
    samples = {name.strip()[:_MAX_NAME_CHARS]: values for name, values in samples.items() if name.strip()}
    guess = " ".join(f"--map {shlex.quote(f'{field}={name}')}" for field, name in _guessed_map(samples))
    return f"it has the columns {listed(list(samples))}; try {guess or '--map title=COLUMN --map fix=COLUMN'}"


def _guessed_map(samples: Samples) -> Iterator[tuple[str, str]]:
    """By words in the columns' names. Failing that, the columns of text are taken in order: title, problem, fix."""
    wordy = [name for name, values in samples.items() if any(_is_wordy(value) for value in values)]
    chosen: dict[str, str] = {}
    for field, hint in _HINTS.items():
        fitting = [name for name in wordy if re.search(hint, name.casefold()) and name not in chosen.values()]
        if fitting:
            chosen[field] = max(fitting, key=lambda name: any(map(is_prose, samples[name])) != (field == "title"))
    rest = [name for name in wordy if name not in chosen.values()]
    if chosen.keys().isdisjoint(("fix", "comment")) and len(wordy) > 1 and rest:
        chosen["fix"] = rest.pop()
    chosen |= dict(zip([field for field in ("title", "problem") if field not in chosen], rest, strict=False))
    return ((field, chosen[field]) for field in ("title", "problem", "fix", "comment") if field in chosen)


def _is_wordy(value: str) -> bool:
    """ "Printer offline" is; "P1", "2024-03-03 09:00" and an address are not."""
    return "://" not in value[:10] and (len(re.findall(r"[^\W\d_]{3,}(?: |$)", value[:200])) > 1 or is_prose(value))


def unread_notice(place: str, names: Sequence[str]) -> Iterator[Notice]:
    if names:
        remedy = f"to read one, pass --map with problem, fix or comment, as in --map {shlex.quote(f'fix={names[0]}')}"
        yield Notice(place, f"the text in {listed(names)} was left out; {remedy}")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(f'"{name[:_MAX_NAME_CHARS]}"' for name in names[:_MAX_NAMES]) + more
