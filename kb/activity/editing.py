"""An editor's request, checked against what changed meanwhile and written into a record's edits."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from pydantic import BaseModel, Field, StrictBool

from fixbase.kb.exceptions import ConflictError, InputError, NotFoundError
from fixbase.kb.records import Record
from fixbase.kb.store.edits import FIELDS, Edits
from fixbase.kb.store.lineage import Lineage
from fixbase.kb.store.revisions import parts_of, solution_part
from fixbase.kb.text.redaction import redact, redact_through
from fixbase.kb.text.strings import storable

_EMPHASIS_AND_ESCAPES = re.compile(r"\*\*([^*\n]{1,200}+)\*\*|\\(?=[_*-])")
_SWITCHES = {"pinned": ("unpinned", "pinned"), "outdated": ("marked as current", "marked as outdated")}
_ACTIONS = {"reviewed": "reviewed it"}


class RecordEdit(BaseModel):
    """The fields to change. Those left out stay as they are."""

    revision: str | None = Field(None, description="Of the record as you saw it. A clash with a later change is a 409.")
    title: str | None = Field(None, json_schema_extra={"minLength": 1})
    problem: str | None = None
    errors: list[str] | None = None
    tags: list[str] | None = None
    owner: str | None = None
    reviewed: str | None = None
    alerts: list[str] | None = None
    solution_texts: dict[str, str] | None = None
    remove_solutions: list[str] | None = None
    add_solution: str | None = Field(None, description="Adds nothing if the record has this very text.")
    pinned: StrictBool | None = None
    outdated: StrictBool | None = None
    keep_edits: StrictBool = Field(False, description="The edits still hold: clears `source_changed`.")


def apply_edit(
    edit: RecordEdit, record: Record, merged: Sequence[Record], edits: Edits, lineage: Lineage, actor: str
) -> list[str]:
    """Writes the edit into `edits`, and says in words what changed. What is so already is no change, and no clash."""
    if edit.title is not None and not edit.title.strip():
        raise InputError("A record needs a title.")
    if edit.reviewed and edit.reviewed != record.reviewed and not Record(id="", reviewed=edit.reviewed).last_checked:
        raise InputError("The day of the review is not a date. Write it as 2026-03-31.")
    if edit.outdated is False and record.is_expired:  # only a review ends an expiry
        edit = edit.model_copy(update={"outdated": None, "reviewed": edit.reviewed or date.today().isoformat()})
    shown = parts_of(record)
    wanted = edit.model_dump(include={*FIELDS, "pinned"}, exclude_none=True)
    wanted |= {solution_part(name): text for name, text in (edit.solution_texts or {}).items()}
    wanted |= dict.fromkeys(map(solution_part, edit.remove_solutions or []))
    changes = {part: value for part, value in wanted.items() if value != shown.get(part)}
    if edit.revision not in (None, record.revision):
        _refuse_clashes(list(changes), lineage.changed_since(edit.revision or ""))
    known = {*shown, *map(solution_part, edits.removed_solutions)}
    if unknown := [part for part in wanted if part not in (shown if part in changes else known)]:
        name = unknown[0].partition(":")[2][:100]
        raise NotFoundError(f"The record has no solution {name!r}. Load it again and retry.")
    actions = list(_write_changes(changes, record, merged, edits, actor))
    texts = {text.strip() for part, text in (shown | changes).items() if ":" in part and text}
    if edit.add_solution and edit.add_solution.strip() not in {*texts, ""}:
        edits.add_solution(edit.add_solution, actor)
        actions.append("added a solution")
    lineage.seen = {part: seen for part, seen in lineage.seen.items() if part not in changes}
    if edit.keep_edits and record.source_changed:
        lineage.seen, lineage.is_source_gone = {}, False
        actions.append("kept the edits")
    return actions


def _refuse_clashes(parts: list[str], changed: set[str] | None) -> None:
    if clashes := tuple(part for part in parts if changed is None or part in changed):
        named = ", ".join(part.replace(":", " ", 1)[:100] for part in clashes[:5])
        message = f"Someone changed this meanwhile: {named}. Nothing was saved. Look at their version, and save again."
        raise ConflictError(message, clashes)


def _write_changes(
    changes: dict[str, Any], record: Record, merged: Sequence[Record], edits: Edits, actor: str
) -> Iterator[str]:
    for part, value in changes.items():
        field, is_solution, solution_id = part.partition(":")
        if not is_solution:
            if isinstance(value, list):
                _note_merged_items(field, value, record, merged, edits)
            setattr(edits, field, value)
            yield _SWITCHES[field][value] if field in _SWITCHES else _ACTIONS.get(field, f"edited the {field}")
        elif value is None:
            edits.removed_solutions.append(solution_id)
            yield "removed a solution"
        elif value.strip():
            edits.solution_texts[solution_id], edits.solution_editors[solution_id] = value, actor
            yield "edited a solution"
        else:
            raise InputError("A solution cannot be empty. Remove it instead.")


def _note_merged_items(field: str, items: list[str], record: Record, merged: Sequence[Record], edits: Edits) -> None:
    """Of the errors or tags that merges brought, notes which the editor left in the list and which they took out."""
    typed = getattr(edits, field) or []
    for item in dict.fromkeys(item for other in merged for item in getattr(other, field)):
        if item in items and item not in (*typed, *edits.brought):
            edits.brought.append(item)
        elif item not in (*items, *edits.dismissed) and item in getattr(record, field):
            edits.dismissed.append(item)


def cleaned(value: Any) -> Any:
    """With every text in it storable and free of secrets."""
    if isinstance(value, str):
        return _without_secrets(storable(value).replace("\r\n", "\n"))
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    if isinstance(value, dict):
        return {storable(name): cleaned(item) for name, item in value.items()}
    return value


def _without_secrets(markdown: str) -> str:
    """Markup can part a secret from its name, as in `**Password**: x`. Only a line where it does loses its markup."""
    return redact_through(redact(markdown), _EMPHASIS_AND_ESCAPES, r"\1")
