"""Threads as JSON Lines, as a JSON array or as one object; also what `export` and `parse` print."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import orjson
from pydantic import ValidationError

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_LINE_BYTES, in_mib
from fixbase.ingest.loose_fields import THREAD_SYNONYMS, storable
from fixbase.ingest.readers import mapping
from fixbase.ingest.readers.rows import Row, is_prose
from fixbase.ingest.readers.tickets import read_tickets, system_of
from fixbase.ingest.threads import Exported, Notice, ReadItem, Skipped, Thread, explain
from fixbase.kb.exceptions import InputError, LimitError
from fixbase.kb.records import DEFAULT_COLLECTION

_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OPENING = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:')
_BETWEEN_VALUES = re.compile(r"(?:[\s,\[\]]++|```(?:json[cl5]?)?|//[^\n]*+\n)*+")  # also fences and comments
_THREAD_KEY = re.compile(r'"(?:title|body|question|problem|threads|subject|short_description)"\s*+:', re.IGNORECASE)
_WRAPPERS = ("threads", "records", "items", "data", "questions", "results", "result", "tickets", "incidents")
_TEXT_KEYS = {"title", "body", "question", "problem", "subject"}
_ANSWER_KEYS = {"answers", "answer", "solutions", "solution", "fix", "replies"}
_NO_TEXT = "a thread needs a title or a body"
_VALUES_TO_JUDGE_BY = 5
# Tolerates raw line breaks and tabs inside strings, NaN and lone surrogates, all of which orjson refuses.
_LENIENT = json.JSONDecoder(strict=False)


def recognises(file: InputFile) -> bool:
    if file.suffix in _SUFFIXES:
        return True
    # A pasted page may open with a JSON error message.
    return bool(_OPENING.match(file.head) and _THREAD_KEY.search(file.head))


def can_be_mapped(file: InputFile) -> bool:
    return file.suffix in _SUFFIXES or (not file.suffix and bool(_OPENING.match(file.head)))


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    values = _values(file)
    opening = list(islice(values, _VALUES_TO_JUDGE_BY))
    objects = [value for _, value in opening if isinstance(value, dict)]
    if system := next(filter(None, (system_of(Row(value.items())) for value in objects)), None):
        yield from read_tickets(_rows(chain(opening, values)), system, file.place, options)
        return
    if options.field_map:
        yield from _read_mapped(file, options, objects)
        return
    no_threads = not any(map(_is_meant, objects))
    samples = mapping.json_samples(objects) if no_threads else {}
    refusal = 'JSON with no threads in it; a thread needs a "title" or a "body"'
    refusal += f", but {mapping.advice(samples)}" if samples else ""
    # Folders are full of JSON that was never meant as threads, such as settings and logs.
    broken = any(isinstance(value, Exception) for _, value in opening) and _THREAD_KEY.search(file.head)
    if file.suffix == ".json" and not broken and no_threads:
        yield Skipped(file.place, refusal)
        return
    answered = False
    for place, value in chain(opening, values):
        item = Skipped(place, str(value), failed=True) if isinstance(value, Exception) else _item(value, place)
        answered = answered or isinstance(item, Exported) or (isinstance(item, Thread) and bool(item.answers))
        yield (
            Skipped(place, refusal, failed=True)
            if samples and isinstance(item, Skipped) and item.reason == _NO_TEXT
            else item
        )
    if not answered and not no_threads:
        yield from mapping.unread_notice(file.place, _unknown_prose(objects))


def _rows(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Row] | Skipped]:
    for place, value in values:
        reason = str(value) if isinstance(value, Exception) else "not a JSON object"
        yield (place, Row(value.items())) if isinstance(value, dict) else Skipped(place, reason, failed=True)


def _unknown_prose(objects: list[dict[str, Any]]) -> list[str]:
    """The paths at which these threads hold sentences that no field of a thread takes."""
    known = {*Thread.model_fields, *THREAD_SYNONYMS}
    samples = mapping.json_samples(
        [{key: each[key] for key in each if key.strip().lower() not in known} for each in objects], top=()
    )
    return [path for path, texts in samples.items() if any(map(is_prose, texts))]


def _read_mapped(file: InputFile, options: ReadOptions, objects: list[dict[str, Any]]) -> Iterator[ReadItem]:
    from fixbase.ingest.readers.table import Cells, cells_of_object, read_cells

    filled: set[str] = set()
    unread: dict[str, None] = {}
    unfit = 0

    def cells() -> Iterator[tuple[str, Cells] | Skipped]:
        nonlocal unfit
        for place, document in _values(file, unwrap=False):
            if isinstance(document, Exception):
                yield Skipped(place, str(document), failed=True)
                continue
            rows, field_map = mapping.entries(document, options.field_map)
            unfit += not rows
            for number, row in enumerate(rows, 1):
                found = cells_of_object(row, field_map)
                filled.update(
                    given for (_, given), (_, path) in zip(options.field_map, field_map, strict=True) if row.texts(path)
                )
                unread.update(dict.fromkeys(row.unread()))
                yield f"{place}, item {number}" if len(rows) > 1 else place, found

    yield from read_cells(cells(), file.place)
    if missing := [path for _, path in options.field_map if path not in filled]:
        reason = f"nothing was found at {mapping.listed(missing)}; {mapping.advice(mapping.json_samples(objects))}"
        yield Notice(file.place, reason) if filled else Skipped(file.place, reason, failed=True)
    elif unfit:
        yield Notice(file.place, f"{unfit:,} values that have none of the mapped paths were left out")
    yield from mapping.unread_notice(file.place, list(unread))


def _values(file: InputFile, *, unwrap: bool = True) -> Iterator[tuple[str, Any]]:
    line = 0
    try:
        for line, value in _by_line(file) if _is_one_per_line(file) else _by_value(file):
            place = f"{file.place}, line {line}"
            if not unwrap or (wrapped := _wrapped(value)) is None:
                yield place, value
            else:
                yield from ((f"{place}, item {number}", inner) for number, inner in enumerate(wrapped, 1))
    except InputError as error:
        yield f"{file.place}, after line {line}", error


def _is_meant(value: Any) -> bool:
    if not isinstance(value, dict) or "$schema" in value:
        return False
    return not {"threads", *_TEXT_KEYS, *_ANSWER_KEYS}.isdisjoint(key.strip().lower() for key in value)


def _is_one_per_line(file: InputFile) -> bool:
    lines = [line.rstrip() for line in file.head.lstrip().split("\n", 20)[:20]]
    if lines[0].startswith("["):
        return False
    if len(lines) == 1 or lines[0].endswith("}"):
        return True
    return any(line.startswith("{") and line.endswith("}") for line in lines)


def _by_line(file: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line is None:
            yield number, LimitError(f"the line is over the limit of {in_mib(MAX_LINE_BYTES)}; shorten it")
        elif line := line.strip().lstrip("\ufeff").strip("\x1a\x1e").removesuffix(","):
            yield number, _parse(line)


def _parse(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        try:
            return _LENIENT.decode(line)
        except (ValueError, RecursionError) as error:
            return _not_json(error)


def _not_json(error: Exception) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        return InputError(f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})")
    return InputError("the JSON is nested too deeply or holds an impossible number")


def _by_value(file: InputFile) -> Iterator[tuple[int, Any]]:
    """The items of an array, or objects that span lines, without holding more than one."""
    pieces = file.pieces()
    text, position, line = "", 0, 1
    while True:
        start = _BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = _LENIENT.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            rest = text[start:]
            if len(rest) <= MAX_LINE_BYTES and (more := _at_least(pieces, len(rest))):
                text, position = rest + more, 0
                continue
            if isinstance(error, json.JSONDecodeError):
                line += text.count("\n", start, error.pos)
            if len(rest) > MAX_LINE_BYTES:
                yield line, LimitError(f"not valid JSON, or one value is over {in_mib(MAX_LINE_BYTES)}; use JSON Lines")
            elif rest:
                yield line, InputError(f"{_not_json(error)}; nothing after it was read")
            return
        yield line, value
        line += text.count("\n", start, position)


def _at_least(pieces: Iterator[str], length: int) -> str:
    """Reads more of the file. It doubles the text each time, so that parsing it again takes linear time in all."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        length -= len(piece)
        if length < 0:
            break
    return "".join(taken)


def _wrapped(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and "collection" not in value and _TEXT_KEYS.isdisjoint(value):
        single = [value[key] for key in ("result", "ticket", "incident") if isinstance(value.get(key), dict)]
        return next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list)), single or None)
    return None


def _item(value: Any, place: str) -> ReadItem:
    if not isinstance(value, dict):
        return Skipped(place, 'not a thread, which is a JSON object with a "title" or a "body"', failed=True)
    try:
        if isinstance(value.get("threads"), list) and value["threads"]:
            return _exported(value, place)
        return Thread.model_validate(_from_record(value) if _is_record(value) else value)
    except ValidationError as error:
        return Skipped(place, explain(error), failed=True)


def _exported(line: dict[str, Any], place: str) -> Exported | Skipped:
    collection, edits = line.get("collection") or DEFAULT_COLLECTION, line.get("edits") or {}
    if not isinstance(collection, str) or not isinstance(edits, dict):
        return Skipped(place, '"collection" must be a string, and "edits" an object', failed=True)
    return Exported([Thread.model_validate(thread) for thread in line["threads"]], storable(collection), edits)


def _is_record(value: dict[str, Any]) -> bool:
    return "problem" in value and isinstance(value.get("solutions"), list) and "body" not in value


def _from_record(record: dict[str, Any]) -> dict[str, Any]:
    """The other fields have the same names, or ones that a thread accepts."""
    return {"site": record.get("source"), "format": "markdown", "kind": "qa", **record}
