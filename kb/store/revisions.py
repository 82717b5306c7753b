"""A record's revision, and the parts of it that an edit can clash on."""

from typing import Any

import orjson

from fixbase.kb.records import Record
from fixbase.kb.store.edits import FIELDS
from fixbase.kb.text.strings import digest

_VOTES = {"helped", "not_helped"}


def solution_part(solution_id: str) -> str:
    return f"solution:{solution_id}"


def parts_of(record: Record) -> dict[str, Any]:
    fields = {field: getattr(record, field) for field in (*FIELDS, "pinned")}
    return fields | {solution_part(solution.id): solution.text for solution in record.solutions}


def revision_of(record: Record) -> str:
    """A digest of the record without its votes, and so of its solutions in any order."""
    solutions = sorted(solution.model_dump_json(exclude=_VOTES) for solution in record.solutions)
    return digest(record.model_dump_json(exclude={"solutions", "revision", "collection"}), *solutions)[:16]


def part_digest(value: Any) -> str:
    return digest(orjson.dumps(value).decode())[:16]
