"""What the readers of services' JSON share: loading it, and taking values of the expected type out of it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.threads import Notice, Skipped, Thread
from fixbase.kb.exceptions import LimitError

Json = dict[str, Any]
Item = Thread | Skipped | Notice

_KEY = re.compile(r'"(\w{1,40})"\s{0,8}:')
# Around JSON that was copied from a chat or an editor there may be a code fence or a comment.
_PADDING = re.compile(r"(?:[\s\ufeff\x1a]++|```(?:json[cl5]?)?|//[^\n]*+)*+")
_MAX_BRACKETS = 4_000_000
_MAX_URL_CHARS = 8000  # as servers accept; every reply repeats the address of its thread
_DECODER = json.JSONDecoder(strict=False)


def keys_in(file: InputFile) -> set[str]:
    """The field names, at any depth, near the start of a JSON file. Empty for any other file."""
    is_json = file.head.startswith(("{", "["), _past_padding(file.head, 0))
    # A note may open with a fenced sample too.
    is_note = file.suffix in (".md", ".markdown", ".txt") and not file.head.lstrip().startswith(("{", "["))
    return set(_KEY.findall(file.head)) if is_json and not is_note else set()


def _past_padding(content: str, position: int) -> int:
    padding = _PADDING.match(content, position)
    return padding.end() if padding else position


def documents(file: InputFile) -> Iterator[Any]:
    """Each JSON value in a file: one, one a line, or API pages written back to back. A fault ends in a Skipped."""
    content, position = file.text(), 0
    if content.count("{") + content.count("[") > _MAX_BRACKETS:  # each takes a hundred bytes once parsed
        raise LimitError(f"it is over the limit of {_MAX_BRACKETS:,} JSON objects and arrays; split it")
    while (start := _past_padding(content, position)) < len(content):
        try:
            document, position = _DECODER.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            cause = "nested too deeply" if isinstance(error, RecursionError) else error
            yield Skipped(file.place, f"the JSON is broken or cut short ({cause}); save it again", failed=True)
            return
        yield document


def read_documents(file: InputFile, convert: Callable[[Any], Iterable[Item]], nothing: str) -> Iterator[Item]:
    """Convert every JSON value in a file; `nothing` is the reason to give if that yields nothing."""
    empty = True
    for document in documents(file):
        for item in [document] if isinstance(document, Skipped) else convert(document):
            empty = False
            yield item
    if empty:
        yield Skipped(file.place, nothing)


def embedded(content: str) -> Any:
    """JSON that a page carries, or None if it is broken."""
    try:
        return _DECODER.raw_decode(content.lstrip())[0]
    except (ValueError, RecursionError):
        return None


def walk(value: Any, wanted: Callable[[Json], bool]) -> Iterator[Json]:
    """The outermost objects that are wanted, in order, whatever they are wrapped in."""
    pending = [value]
    while pending:
        current = pending.pop()
        if isinstance(current, list):
            pending.extend(reversed(current))
        elif isinstance(current, dict):
            if wanted(current):
                yield current
            else:
                pending.extend(reversed(current.values()))


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode().replace("\r\n", "\n")
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return str(int(value)) if is_whole else ""


def as_int(value: Any) -> int | None:
    digits = as_text(value).strip().replace("−", "-")
    return int(digits) if re.fullmatch(r"[-+]?[0-9]{1,18}", digits) else None


def names(value: Any) -> list[str]:
    """Tags or labels, given as strings or as objects with a name."""
    found = (as_text(item.get("name") if isinstance(item, dict) else item).strip() for item in as_list(value))
    return list(dict.fromkeys(filter(None, found)))


def web_url(link: Any, base: str | None = None) -> str | None:
    """An absolute http(s) address, or None."""
    try:
        url = urljoin(base or "", as_text(link).strip()) if link else ""
        parts = urlsplit(url)
    except ValueError:
        return None
    return url if parts.scheme in ("http", "https") and parts.hostname and len(url) <= _MAX_URL_CHARS else None


def site_of(url: str | None) -> str | None:
    """The host by which a site is named in ids."""
    return (urlsplit(url).hostname or "").removeprefix("www.") if url else None


def thread_id(site: str | None, number: Any) -> str | None:
    """Without a site the bare number is left for the importer to qualify."""
    local = as_text(number)
    return f"{site}:{local}" if site and local else local or None
