"""People's changes to records, each with a line of history and a way back."""

import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field, StrictBool, ValidationError
from sqlalchemy import func
from sqlmodel import col, select

from fixbase.kb.exceptions import InputError, LimitError, NotFoundError
from fixbase.kb.filters import Collections, cursor_position
from fixbase.kb.records import Record, Solution
from fixbase.kb.store.codec import chunks
from fixbase.kb.store.composing import recompose
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.records import find_row, record_of, within
from fixbase.kb.store.tables import ChangeRow, RecordRow
from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import storable

MAX_EDITS_CHARACTERS = 2_000_000
_ADDED = "added"
_EMPHASIS_AND_ESCAPES = re.compile(r"\*\*([^*\n]{1,200}+)\*\*|\\(?=[_*-])")


class Change(BaseModel):
    id: int
    record_id: str
    collection: str
    title: str
    action: str
    actor: str
    at: datetime
    undone: bool
    can_undo: bool = Field(description="Only the latest change that still stands on a record can be undone.")


class RecordEdit(BaseModel):
    """The fields to change. Those left out stay as they are."""

    title: str | None = Field(None, json_schema_extra={"minLength": 1})
    problem: str | None = None
    errors: list[str] | None = None
    tags: list[str] | None = None
    solution_texts: dict[str, str] | None = None
    remove_solutions: list[str] | None = None
    add_solution: str | None = None
    pinned: StrictBool | None = None
    outdated: StrictBool | None = None


class Curation:
    def __init__(self, database: Database, after_write: Callable[[], None]) -> None:
        self._database, self._after_write = database, after_write

    def edit(self, record_id: str, edit: RecordEdit, *, actor: str, collections: Collections = None) -> Record:
        """Only what differs from the record is kept, so a sync still updates the other fields."""
        with self._write() as write:
            row = find_row(write.session, record_id, collections)
            edits = Edits.from_column(row.edits)
            actions = _apply(RecordEdit(**_cleaned(edit.model_dump())), record_of(row), edits, storable(actor))
            return _save(write, row, edits, ", ".join(dict.fromkeys(actions)), actor) if actions else record_of(row)

    def note_added(self, record_id: str, *, actor: str, collection: str) -> None:
        """Gives a record that a person has just added its first line of history."""
        with self._database.write() as write:
            _note(write, find_row(write.session, record_id, [collection]), _ADDED, actor)

    def delete(self, record_id: str, *, actor: str, collections: Collections = None) -> None:
        """Hides the record, also from later syncs and ingests, until this is undone."""
        with self._write() as write:
            _delete(write, find_row(write.session, record_id, collections), actor)

    def merge(self, record_id: str, into: str, *, actor: str, collections: Collections = None) -> Record:
        """Returns the record `into`, which gains the other's errors and solutions."""
        with self._write() as write:
            row = find_row(write.session, record_id, collections)
            target = find_row(write.session, into, [row.collection])
            target_id = record_of(target).id
            edits = Edits.from_column(row.edits).model_copy(update={"merged_into": target_id})
            _save(write, row, edits, f"merged into {target_id}", actor)
            return record_of(target)

    def undo(self, change_id: int, *, actor: str, collections: Collections = None) -> Record:
        """Takes back a record's latest change. To undo its addition is to delete it, which can be undone in turn."""
        with self._write() as write:
            change = write.session.get(ChangeRow, change_id) if 0 < change_id < 2**63 else None
            row = change and write.session.get(RecordRow, change.record_key)
            if not change or not row or (collections is not None and row.collection not in collections):
                raise NotFoundError(f"There is no change {change_id}. The history lists them.")
            if change.undone:
                raise InputError("That change is already undone.")
            standing = select(ChangeRow.id).where(ChangeRow.record_key == row.key, ~col(ChangeRow.undone))
            if write.session.exec(standing.where(ChangeRow.id > change.id)).first():
                raise InputError("The record was changed again since. Undo the later changes first.")
            if change.action == _ADDED:
                return _delete(write, row, actor)
            change.undone = True
            return _set_edits(write, row, Edits.from_column(change.edits_before))

    def history(
        self,
        record_id: str | None = None,
        *,
        collections: Collections = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> list[Change]:
        """Newest first. The id of the last change is the cursor of the next page."""
        changes = select(ChangeRow, RecordRow).join(RecordRow, col(RecordRow.key) == ChangeRow.record_key)
        changes = changes.where(within(collections)).order_by(col(ChangeRow.id).desc()).limit(limit)
        if cursor:
            changes = changes.where(ChangeRow.id < cursor_position(cursor))
        with self._database.read() as session:
            if record_id is not None:
                key = find_row(session, record_id, collections, hidden=True).key
                changes = changes.where((col(RecordRow.key) == key) | (col(RecordRow.merged_into) == key))
            rows = session.exec(changes).all()
            latest = select(func.max(ChangeRow.id)).where(~col(ChangeRow.undone)).group_by(col(ChangeRow.record_key))
            undoable = {
                change_id
                for some in chunks(list({row.key for _, row in rows}))
                for change_id in session.exec(latest.where(col(ChangeRow.record_key).in_(some)))
            }
            return [_change(change, record_of(row), change.id in undoable) for change, row in rows]

    def import_edits(self, record_id: str, collection: str, exported: dict[str, Any]) -> None:
        try:
            edits = Edits.model_validate(_cleaned(exported))
        except ValidationError as error:
            raise InputError(f"The edits of {record_id} are not valid: {error.errors()[0]['msg']}.") from error
        with self._write() as write:
            row = find_row(write.session, record_id, [collection], hidden=True)
            if edits.to_column() != row.edits:
                _save(write, row, edits, "imported edits", "import")

    @contextmanager
    def _write(self) -> Iterator[Write]:
        with self._database.write() as write:
            yield write
        self._after_write()


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return _without_secrets(storable(value).replace("\r\n", "\n"))
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, dict):
        return {storable(name): _cleaned(item) for name, item in value.items()}
    return value


def _without_secrets(markdown: str) -> str:
    """Markup can part a secret from its name, as in `**Password:** x`. Only a line where it does loses its markup."""
    written = redact(markdown)
    shown = _EMPHASIS_AND_ESCAPES.sub(r"\1", written)
    versions = zip(written.split("\n"), shown.split("\n"), redact(shown).split("\n"), strict=True)
    return "\n".join(line if before == after else after for line, before, after in versions)


def _apply(edit: RecordEdit, record: Record, edits: Edits, actor: str) -> list[str]:
    """Writes the edit into `edits` and says in words what changed."""
    actions = []
    if edit.title is not None and not edit.title.strip():
        raise InputError("A record needs a title.")
    for field in ("title", "problem", "errors", "tags"):
        if getattr(edit, field) not in (None, getattr(record, field)):
            setattr(edits, field, getattr(edit, field))
            actions.append(f"edited the {field}")
    for flag, on, off in (("pinned", "pinned", "unpinned"), ("outdated", "marked as outdated", "marked as current")):
        if getattr(edit, flag) not in (None, getattr(record, flag)):
            setattr(edits, flag, getattr(edit, flag))
            actions.append(on if getattr(edit, flag) else off)
    texts = {solution.id: solution.text for solution in record.solutions}
    new_texts, removed = edit.solution_texts or {}, list(dict.fromkeys(edit.remove_solutions or []))
    if unknown := {*new_texts, *removed} - texts.keys():
        raise NotFoundError(f"The record has no solution {min(unknown)[:100]!r}. Load it again and retry.")
    for solution_id, text in new_texts.items():
        if solution_id not in removed and text != texts[solution_id]:
            if not text.strip():
                raise InputError("A solution cannot be empty. Remove it instead.")
            edits.solution_texts[solution_id] = text
            actions.append("edited a solution")
    edits.removed_solutions += removed
    actions += ["removed a solution"] * len(removed)
    if edit.add_solution and edit.add_solution.strip():
        today = datetime.now(UTC).isoformat(timespec="seconds")
        edits.added_solutions.append(
            Solution(id=secrets.token_hex(6), text=edit.add_solution, author=actor, created=today)
        )
        actions.append("added a solution")
    return actions


def _save(write: Write, row: RecordRow, edits: Edits, action: str, actor: str) -> Record:
    if len(edits.to_column() or "") > MAX_EDITS_CHARACTERS:
        raise LimitError(f"The edits of one record may hold {MAX_EDITS_CHARACTERS:,} characters. Shorten the text.")
    _note(write, row, action, actor)
    return _set_edits(write, row, edits)


def _delete(write: Write, row: RecordRow, actor: str) -> Record:
    return _save(write, row, Edits.from_column(row.edits).model_copy(update={"deleted": True}), "deleted", actor)


def _note(write: Write, row: RecordRow, action: str, actor: str) -> None:
    change = ChangeRow(
        id=write.next_record_change(),
        record_key=row.key,
        action=action,
        actor=storable(actor),
        at=time.time(),
        edits_before=row.edits or "{}",
    )
    write.session.add(change)


def _set_edits(write: Write, row: RecordRow, edits: Edits) -> Record:
    former_target = row.merged_into
    row.edits, row.merged_into = edits.to_column(), None
    if edits.merged_into is not None:
        row.merged_into = find_row(write.session, edits.merged_into, [row.collection]).key
        if row.merged_into == row.key:
            raise InputError("A record cannot be merged into itself. Pick another one.")
    recompose(write, row)
    if former_target not in (None, row.merged_into):
        recompose(write, write.session.get_one(RecordRow, former_target), keep_helpful=False)
    return record_of(row)


def _change(row: ChangeRow, record: Record, can_undo: bool) -> Change:
    return Change(
        **row.model_dump(include={"id", "action", "actor", "undone"}),
        at=datetime.fromtimestamp(row.at, UTC),
        record_id=record.id,
        collection=record.collection,
        title=record.title,
        can_undo=can_undo,
    )
