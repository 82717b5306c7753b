"""What one line of a record's history changed, part by part."""

from typing import Any, NamedTuple

import orjson
from sqlmodel import Session, col, select

from fixbase.kb.records import Record
from fixbase.kb.store.codec import unpack, unpack_record
from fixbase.kb.store.composing import unedited
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.lineage import Lineage
from fixbase.kb.store.records import record_of
from fixbase.kb.store.revisions import parts_of
from fixbase.kb.store.tables import ChangeRow, RecordRow, ThreadRow

_FLAGS = ("pinned", "outdated")  # the change's own words say it all


class Difference(NamedTuple):
    part: str  # the name of a field, or "solution"
    before: str
    after: str


def differences(session: Session, change: ChangeRow) -> list[Difference]:
    """An edit is shown against what the source says today. A deletion, a merge and a pin have no parts."""
    row = session.get_one(RecordRow, change.record_key)
    if change.thread_before:
        before, after = _versions(session, change, row)
    elif change.thread_id is None and (edits_after := _edits_after(session, change, row)):
        source = _source(session, row)
        before, after = (Edits.from_column(each).applied_to(source, []) for each in (change.edits_before, edits_after))
    else:
        return []
    old, new = parts_of(before), parts_of(after)
    changed = [part for part in old | new if part not in _FLAGS and _text(old.get(part)) != _text(new.get(part))]
    found = [Difference(part.partition(":")[0], _text(old.get(part)), _text(new.get(part))) for part in changed]
    gone, come = [each for each in found if not each.after], [each for each in found if not each.before]
    if [each.part for each in gone] == [each.part for each in come] == ["solution"]:  # one took the other's place
        return [*(each for each in found if each.before and each.after), gone[0]._replace(after=come[0].after)]
    return found


def _source(session: Session, row: RecordRow) -> Record:
    """With the solutions that it has dropped since, which an older edit may lie over."""
    if not row.lineage:
        return record_of(row)
    lineage = Lineage.model_validate_json(unpack(row.lineage))
    return unedited(session, row).model_copy(update={"solutions": lineage.solutions})


def _edits_after(session: Session, change: ChangeRow, row: RecordRow) -> str | None:
    """Format 0001 kept only the edits before each change, so the next change has to tell."""
    if change.edits_after or change.undone:
        return change.edits_after
    following = _neighbour(session, change)
    return following.edits_before if following else row.edits or "{}"


def _versions(session: Session, change: ChangeRow, row: RecordRow) -> tuple[Record, Record]:
    """A replacement holds the version that is not in force: the old one, or once undone the new one."""
    held, neighbour = _held(change), _neighbour(session, change)
    if neighbour and neighbour.thread_before:
        other = _held(neighbour)
    else:
        thread = session.get(ThreadRow, (change.thread_id, row.collection))
        other = unpack_record(thread.record) if thread else record_of(row)
    return (other, held) if change.undone else (held, other)


def _neighbour(session: Session, change: ChangeRow) -> ChangeRow | None:
    """The next change that stands, of the same edits or thread."""
    later = select(ChangeRow).filter_by(record_key=change.record_key, thread_id=change.thread_id, undone=False)
    later = later.where(ChangeRow.id > change.id).order_by(col(ChangeRow.id))
    return session.exec(later.limit(1)).first()


def _held(change: ChangeRow) -> Record:
    return Record.model_validate_json(orjson.loads(unpack(change.thread_before or b""))["record"])


def _text(value: Any) -> str:
    return "\n".join(value) if isinstance(value, list) else value or ""
