"""People's changes to records, each with a line of history and a way back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import func
from sqlmodel import Session, col, select

from fixbase.kb.activity.differences import Difference, differences
from fixbase.kb.activity.editing import RecordEdit, apply_edit, cleaned
from fixbase.kb.exceptions import ConflictError, InputError, LimitError, NotFoundError
from fixbase.kb.filters import Collections, cursor_position
from fixbase.kb.records import Record, Solution
from fixbase.kb.store.batch import put_back
from fixbase.kb.store.codec import chunks
from fixbase.kb.store.composing import changing_lineage, merged_rows, recompose, unedited, unmerge
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.history import ADDED, note
from fixbase.kb.store.joining import separate
from fixbase.kb.store.records import find_row, record_of, within
from fixbase.kb.store.revisions import parts_of
from fixbase.kb.store.tables import ChangeRow, RecordRow, ThreadRow
from fixbase.kb.text.strings import storable

__all__ = ["Change", "Curation", "RecordEdit"]

MAX_EDITS_CHARACTERS = 2_000_000

_Latest = dict[tuple[int, str | None], int]  # a change's id, by its record's key and its thread's id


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
    can_redo: bool = Field(False, description="It is undone, and no later change stands in its way.")


class Curation:
    def __init__(self, database: Database, after_write: Callable[[], None]) -> None:
        self._database, self._after_write = database, after_write

    def edit(self, record_id: str, edit: RecordEdit, *, actor: str, collections: Collections = None) -> Record:
        """Only what differs from the record is kept, so a sync still updates the other fields."""
        edit = RecordEdit(**cleaned(edit.model_dump()))
        with self._write() as write:
            row = _unmerged_row(write, record_id, collections)
            record, edits = record_of(row), Edits.from_column(row.edits)
            merged = [record_of(each) for each in merged_rows(write, row.key)]
            with changing_lineage(write, row) as lineage:
                actions = apply_edit(edit, record, merged, edits, lineage, storable(actor))
            return _save(write, row, edits, ", ".join(dict.fromkeys(actions)), actor) if actions else record

    def delete(
        self, record_id: str, *, actor: str, collections: Collections = None, revision: str | None = None
    ) -> None:
        """Hides the record, also from later syncs and ingests, until this is undone."""
        with self._write() as write:
            row = _unmerged_row(write, record_id, collections)
            if revision not in (None, record_of(row).revision):
                raise ConflictError("The record was changed meanwhile. Look at it again before you delete it.")
            _delete(write, row, actor)

    def merge(self, record_id: str, into: str, *, actor: str, collections: Collections = None) -> Record:
        """Returns the record `into`, which gains the other's errors and solutions."""
        with self._write() as write:
            collection = find_row(write.session, record_id, collections).collection
            target = find_row(write.session, into, [collection])
            if find_row(write.session, record_id, [collection], hidden=True).merged_into != target.key:  # else a retry
                row, target_id = _unmerged_row(write, record_id, [collection]), record_of(target).id
                edits = Edits.from_column(row.edits).model_copy(update={"merged_into": target_id})
                _save(write, row, edits, f"merged into {target_id}", actor)
            return record_of(target)

    def undo(self, change_id: int, *, actor: str, collections: Collections = None) -> Record:
        """Takes back a record's latest change. To undo its addition is to delete it, which can be undone in turn."""
        with self._write() as write:
            change, row = _found(write.session, change_id, collections)
            if change.undone:
                raise InputError("That change is already undone.")
            if change.id not in _latest(write.session, [row.key]).values():
                raise InputError("The record was changed again since. Undo the later changes first.")
            if change.action == ADDED:
                return _delete(write, row, actor)
            change.undone, change.edits_after = True, change.edits_after or row.edits or "{}"
            before, after = Edits.from_column(change.edits_before), Edits.from_column(change.edits_after)
            if change.thread_id is None:
                return _set_edits(write, row, Edits.from_column(row.edits).patched(after, before), actor)
            if not change.thread_before:
                return record_of(separate(write, _thread(write, change, row), Edits().patched(before, after)))
            return _swap_versions(write, change, row)

    def redo(self, change_id: int, *, actor: str, collections: Collections = None) -> Record:
        """Makes an undone change again."""
        with self._write() as write:
            change, row = _found(write.session, change_id, collections)
            if not change.undone:
                raise InputError("That change stands. Only one that was undone can be redone.")
            if not _can_redo(change, _latest(write.session, [row.key])):
                raise InputError("That cannot be redone. Undo the record's later changes first, or make it again.")
            change.undone = False
            if change.thread_before:
                return _swap_versions(write, change, row)
            before, after = Edits.from_column(change.edits_before), Edits.from_column(change.edits_after)
            return _set_edits(write, row, Edits.from_column(row.edits).patched(before, after), actor)

    def differences(self, changes: Sequence[Change]) -> dict[int, list[Difference]]:
        """What each of these changes from `history` did, by its id."""
        with self._database.read() as session:
            rows = {change.id: session.get(ChangeRow, change.id) for change in changes}
            return {number: differences(session, row) if row else [] for number, row in rows.items()}

    def changed_source(self, record: Record) -> dict[str, Any]:
        """What the source says in each part that is flagged for review. None: it has dropped that part."""
        if not record.source_changed:
            return {}
        with self._database.read() as session:
            said = parts_of(unedited(session, find_row(session, record.id, [record.collection])))
            return {part: said.get(part) for part in record.source_changed}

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
        changes = changes.where(within(collections), col(RecordRow.document).is_not(None))
        changes = changes.order_by(col(ChangeRow.id).desc()).limit(limit)
        if cursor:
            changes = changes.where(ChangeRow.id < cursor_position(cursor))
        with self._database.read() as session:
            if record_id is not None:
                key = find_row(session, record_id, collections, hidden=True).key
                changes = changes.where((col(RecordRow.key) == key) | (col(RecordRow.merged_into) == key))
            rows = session.exec(changes).all()
            latest = _latest(session, list({row.key for _, row in rows}))
            return [_change(change, record_of(row), latest) for change, row in rows]

    def import_edits(self, record_id: str, collection: str, exported: dict[str, Any]) -> bool:
        """Adds them to the edits made here, which stand where the two differ. Says whether all were taken."""
        try:
            theirs = _ExportedEdits.model_validate(cleaned(exported))
        except ValidationError as error:
            raise InputError(f"The edits of {record_id} are not valid: {error.errors()[0]['msg']}.") from error
        with self._write() as write:
            row = find_row(write.session, record_id, [collection], hidden=True)
            with changing_lineage(write, row) as lineage:
                known = {each.id for each in (*lineage.solutions, *theirs.added_solutions)}
                # The first release did not export what an edit lies over, so the edit itself has to tell.
                over = theirs.over or [
                    Solution(id=name, text=text) for name, text in theirs.solution_texts.items() if name not in known
                ]
                imported = Edits(**dict(theirs)).renamed(lineage.adopt(over, theirs.solution_ids))
            ours = Edits.from_column(row.edits)
            if (edits := ours.joined_with(imported)) != ours:
                _save(write, row, edits, "imported edits", "import")
            return edits.patched(Edits(), imported) == edits

    @contextmanager
    def _write(self) -> Iterator[Write]:
        with self._database.write() as write:
            yield write
        self._after_write()


class _ExportedEdits(Edits):
    over: list[Solution] = Field(default_factory=list)


def _unmerged_row(write: Write, record_id: str, collections: Collections) -> RecordRow:
    """Whoever names a merged record has not seen the merge, and does not mean the record that took it in."""
    row = find_row(write.session, record_id, collections)
    if find_row(write.session, record_id, [row.collection], hidden=True) is not row:
        raise ConflictError(f"That record was merged into {record_of(row).id}. Change that one, or undo the merge.")
    return row


def _found(session: Session, change_id: int, collections: Collections) -> tuple[ChangeRow, RecordRow]:
    change = session.get(ChangeRow, change_id) if 0 < change_id < 2**63 else None
    row = change and session.get(RecordRow, change.record_key)
    if not (change and row and row.document) or (collections is not None and row.collection not in collections):
        raise NotFoundError(f"There is no change {change_id}. The history lists them.")
    return change, row


def _latest(session: Session, keys: Sequence[int]) -> _Latest:
    """The latest change that stands, of each record's edits and of each of its threads."""
    latest = select(ChangeRow.record_key, ChangeRow.thread_id, func.max(ChangeRow.id)).where(~col(ChangeRow.undone))
    latest = latest.group_by(col(ChangeRow.record_key), col(ChangeRow.thread_id))
    rows = (row for some in chunks(keys) for row in session.exec(latest.where(col(ChangeRow.record_key).in_(some))))
    return {(key, thread_id): number for key, thread_id, number in rows}


def _can_redo(change: ChangeRow, latest: _Latest) -> bool:
    """A parted copy is a record of its own, and is joined again by a merge."""
    is_kept = change.thread_before if change.thread_id else change.edits_after
    return change.undone and bool(is_kept) and change.id > latest.get((change.record_key, change.thread_id), 0)


def _thread(write: Write, change: ChangeRow, row: RecordRow) -> ThreadRow:
    if not (thread := write.session.get(ThreadRow, (change.thread_id, row.collection))):
        raise InputError(f"The thread {change.thread_id} has left its source, so that change is final.")
    return thread


def _swap_versions(write: Write, change: ChangeRow, row: RecordRow) -> Record:
    """The change keeps whichever version of the thread is not in force, so neither is lost."""
    thread = _thread(write, change, row)
    change.thread_before = put_back(write, thread, change.thread_before or b"")
    return record_of(write.session.get_one(RecordRow, thread.record_key))


def _save(write: Write, row: RecordRow, edits: Edits, action: str, actor: str) -> Record:
    if len(edits.to_column() or "") > MAX_EDITS_CHARACTERS:
        raise LimitError(f"The edits of one record may hold {MAX_EDITS_CHARACTERS:,} characters. Shorten the text.")
    before = row.edits
    record = _set_edits(write, row, edits, actor)
    note(write, row, action, actor, before)
    return record


def _delete(write: Write, row: RecordRow, actor: str) -> Record:
    return _save(write, row, Edits.from_column(row.edits).model_copy(update={"deleted": True}), "deleted", actor)


def _set_edits(write: Write, row: RecordRow, edits: Edits, actor: str) -> Record:
    row.edits = before = edits.to_column()
    if row.merged_into is not None and edits.merged_into is None:
        target = unmerge(write, row)
        recompose(write, target, "retraction")
        if row.edits != before:
            note(write, row, f"took over edits from {record_of(target).id}", actor, before)
    elif row.merged_into is None and edits.merged_into is not None:
        target = find_row(write.session, edits.merged_into, [row.collection])
        if target is row:
            raise InputError("A record cannot be merged into itself. Pick another one.")
        row.merged_into = target.key
    recompose(write, row)
    return record_of(row)


def _change(row: ChangeRow, record: Record, latest: _Latest) -> Change:
    return Change(
        **row.model_dump(include={"id", "action", "actor", "undone"}),
        at=datetime.fromtimestamp(row.at, UTC),
        record_id=record.id,
        collection=record.collection,
        title=record.title,
        can_undo=row.id in latest.values(),
        can_redo=_can_redo(row, latest),
    )
