"""Threads as people and their scripts write them, brought to the declared fields and types."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_TAG_SEPARATOR = re.compile(r"[,;|<>\n，、]")
_GROUPED_NUMBER = re.compile(r"[+-]?\d{1,3}(?:[,.'’ \xa0\u202f]\d{3}){1,4}")

_COMMON_SYNONYMS = {"license": "licence", "link": "url", "votes": "score", "created_at": "created", "user": "author"}
_BODY_SYNONYMS = dict.fromkeys(("text", "content"), "body")
_ANSWER_SYNONYMS = {**_COMMON_SYNONYMS, **_BODY_SYNONYMS, "answer": "body", "is_accepted": "accepted"}
THREAD_SYNONYMS = {
    **_COMMON_SYNONYMS,
    **dict.fromkeys(("question", "problem", "description"), "body"),
    **_BODY_SYNONYMS,
    **dict.fromkeys(("answer", "solution", "solutions", "fix", "replies"), "answers"),
    "subject": "title",
    "language": "lang",
    "labels": "tags",
    "error": "errors",
}
_FORMATS = {"md": "markdown", "txt": "text", "plain": "text", "plaintext": "text"}
_DATE_FORMS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_PAGE_FIELDS: dict[str, type] = {
    **dict.fromkeys(("cause", "team", "path", "anchor", "owner", "reviewed", "banner", "expires"), str),
    **dict.fromkeys(("alerts", "phrases", "former_ids"), list),
    **dict.fromkeys(("general", "outdated"), bool),
}
_TEXT_FIELDS = {"id", "title", "body", "author", "site", "reply_to", "verified", "licence"}


def thread(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    fields = _fields(value, THREAD_SYNONYMS)
    if isinstance(fields.get("title"), str):
        fields["title"] = fields["title"].strip()
    if "tags" in fields:
        fields["tags"] = tags(fields["tags"])
    _page_fields(fields)
    for name in ("duplicate_of", "errors"):
        if name in fields:
            fields[name] = [_text(item) for item in _listed(fields[name])]
    if "answers" in fields:
        fields["answers"] = _listed(fields["answers"])
        if not value.keys().isdisjoint(("answer", "solution", "solutions", "fix")) and "answers" not in value:
            fields.setdefault("kind", "qa")
    if isinstance(fields.get("resolution"), dict):  # as Jira gives it
        fields["resolution"] = fields["resolution"].get("name")
    if not isinstance(fields.get("resolution"), str):
        fields.pop("resolution", None)
    for name in ("format", "kind"):
        if isinstance(fields.get(name), str):
            word = fields[name].strip().lower()
            fields[name] = _FORMATS.get(word, word)
    if not fields.get("title") and not fields.get("body") and fields.get("errors"):
        fields["body"] = "\n\n".join(map(str, fields["errors"]))
    return fields


def _page_fields(fields: dict[str, Any]) -> None:
    """Exports use names such as `owner` and `team` for things of their own, and those are passed over."""
    for name in _PAGE_FIELDS.keys() & fields.keys():
        value, kind = fields[name], _PAGE_FIELDS[name]
        value = moment(value) if name in ("reviewed", "expires") else _listed(value) if kind is list else value
        fits = all(isinstance(item, str) for item in value) if kind is list else isinstance(value, kind)
        if fits and (name != "team" or value in ("fix", "how-to")):
            fields[name] = value
        else:
            del fields[name]


def answer(value: Any) -> Any:
    if isinstance(value, str):
        value = {"body": value}
    return _fields(value, _ANSWER_SYNONYMS) if isinstance(value, dict) else value


def tags(value: Any) -> Any:
    """From a list, or from a string such as `a, b`, `a b`, `<a><b>` or `|a|b|`."""
    if isinstance(value, str):
        value = _TAG_SEPARATOR.split(value) if _TAG_SEPARATOR.search(value) else value.split()
    names = [_text(item.get("name") if isinstance(item, dict) else item) for item in _listed(value)]
    return [name.strip() if isinstance(name, str) else name for name in names if name and str(name).strip()]


def whole_number(value: Any) -> Any:
    """From `3`, `3.0`, `+3` or `1,204`. Anything else is left for validation to name."""
    if isinstance(value, str):
        digits = value.strip().replace("−", "-")
        if _GROUPED_NUMBER.fullmatch(digits):
            digits = re.sub(r"[^\d-]", "", digits)
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            return value
    if isinstance(value, float) and math.isfinite(value):
        value = round(value)
    # The bound is what a database's integer column holds.
    return max(-(2**31), min(value, 2**31 - 1)) if isinstance(value, int) else value


def moment(value: Any) -> Any:
    """A date as ISO 8601. One that can be read in two ways, such as 01/02/2024, is left as it was written."""
    if isinstance(value, int | float) and 10**8 < value < 10**13:  # Unix time, in seconds or milliseconds
        value = datetime.fromtimestamp(value / 1000 if value > 10**10 else value, UTC)
    if isinstance(value, date):
        return value.isoformat()
    value = _text(value)
    if not isinstance(value, str) or value[4:5] == "-":
        return value
    if re.fullmatch(r"[3-6][0-9]{4}", value):
        return (_EXCEL_DAY_ZERO + timedelta(int(value))).isoformat()
    readings = set()
    for form in _DATE_FORMS:
        with suppress(ValueError):
            readings.add(datetime.strptime(value.strip(), form).date().isoformat())
    return readings.pop() if len(readings) == 1 else value


def storable(value: Any, depth: int = 0) -> Any:
    """Without NUL and lone surrogates, which neither databases nor JSON encoders take."""
    if isinstance(value, str):
        if "\0" in value or not value.isascii():
            return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", value)
    elif isinstance(value, list) and depth < 8:
        return [storable(item, depth + 1) for item in value]
    elif isinstance(value, dict) and depth < 8:
        return {key: storable(item, depth + 1) for key, item in value.items() if item is not None}
    return value


def _fields(given: dict[Any, Any], synonyms: dict[str, str]) -> dict[str, Any]:
    fields = {}
    for key, value in given.items():
        if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
            continue
        is_storable = type(value) is str and value.isascii() and "\0" not in value
        fields[str(key).strip().lower()] = value if is_storable or key == "answers" else storable(value)
    if "question" in fields and "body" in fields:
        fields.setdefault("title", fields["question"])
    for synonym, name in () if synonyms.keys().isdisjoint(fields) else synonyms.items():
        if synonym in fields and name not in fields:
            fields[name] = fields[synonym]
    if isinstance(author := fields.get("author"), dict):
        fields["author"] = next((author[key] for key in ("display_name", "name", "login") if key in author), None)
    for name in _TEXT_FIELDS.intersection(fields):
        fields[name] = _text(fields[name])
    if "score" in fields:
        fields["score"] = whole_number(fields["score"])
    if "created" in fields:
        fields["created"] = moment(fields["created"])
    return fields


def _listed(value: Any) -> list[Any]:
    return [item for item in value if item is not None] if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float | date) else value
