"""Makes one record of two, and two of one, with each edit and vote going where its solution goes."""

from collections.abc import Sequence

from sqlalchemy import update
from sqlmodel import col, select

from fixbase.kb.records import Record
from fixbase.kb.store.codec import unpack_record
from fixbase.kb.store.composing import (
    changing_lineage,
    hand_over,
    lineage_of,
    merged_rows,
    move_votes,
    recompose,
    unmerge,
    voted_ids,
)
from fixbase.kb.store.copies import are_copies
from fixbase.kb.store.database import Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.entries import copy_hashes_of
from fixbase.kb.store.history import INGEST, note
from fixbase.kb.store.lineage import pair_solutions
from fixbase.kb.store.records import record_of
from fixbase.kb.store.tables import ChangeRow, CopyKeyRow, FormerIdRow, RecordRow, ThreadRow


def threads_of(write: Write, row: RecordRow) -> Sequence[ThreadRow]:
    return write.session.exec(select(ThreadRow).where(ThreadRow.record_key == row.key).order_by(ThreadRow.id)).all()


def drop_thread(write: Write, thread: ThreadRow) -> RecordRow:
    """Its id keeps leading to its record, which is returned. Recompose that afterwards."""
    row = write.session.get_one(RecordRow, thread.record_key)
    lineage_of(write, row)
    for name in filter(None, {thread.id, thread.source_id}):
        write.session.merge(FormerIdRow(id=name, collection=thread.collection, record_key=row.key))
    write.session.delete(thread)
    return row


def join(write: Write, row: RecordRow, other: RecordRow) -> None:
    """Moves all that belongs to `other` over to `row`. Where both changed one thing, `row` wins."""
    session = write.session
    if row is other:  # a thread that moved was taken for a copy of itself
        settle_joins(write, row)
        return recompose(write, row, "retraction")
    for each in (row, other):
        lineage_of(write, each)
    for inner, outer in ((row, other), (other, row)):
        if _is_merged_into(write, inner, outer):  # it would be merged into itself
            recompose(write, unmerge(write, inner), "retraction")
    if other.merged_into is not None:
        edits = Edits.from_column(row.edits)
        if row.merged_into is None:
            row.merged_into, edits.merged_into = other.merged_into, Edits.from_column(other.edits).merged_into
            row.edits = edits.to_column()
        unmerge(write, other)
    earlier, theirs = lineage_of(write, other), Edits.from_column(other.edits)
    for table in (ThreadRow, FormerIdRow):
        session.exec(update(table).filter_by(record_key=other.key).values(record_key=row.key))
    for value in session.exec(select(CopyKeyRow.hash).where(CopyKeyRow.record_key == other.key)).all():
        session.merge(CopyKeyRow(hash=value, record_key=row.key))
    for merged in merged_rows(write, other.key):
        merged.merged_into = row.key
    recompose(write, row, "retraction")
    with changing_lineage(write, row) as lineage:
        ids = lineage.adopt(earlier.solutions, theirs.solution_ids | voted_ids(write, other))
    row.edits, other.edits = _joined(Edits.from_column(row.edits), theirs.renamed(ids)).to_column(), None
    move_votes(write, other, row, {name: ids.get(name, name) for name in voted_ids(write, other)})
    for change in session.exec(select(ChangeRow).where(ChangeRow.record_key == other.key)).all():
        change.record_key = row.key
        change.edits_before = Edits.from_column(change.edits_before).renamed(ids).to_column() or "{}"
        change.edits_after = Edits.from_column(change.edits_after).renamed(ids).to_column() or "{}"
    recompose(write, other)
    return recompose(write, row)


def part_strangers(write: Write, row: RecordRow, leaving: ThreadRow | None = None) -> list[RecordRow]:
    """Gives threads that are no longer copies records of their own, and returns those. Recompose `row` afterwards.

    Edits of the record as a whole stay with the thread that gave it its id, unless that one is `leaving`.
    """
    threads = threads_of(write, row)
    if len(threads) < 2:
        return []
    shown = record_of(row).id
    groups = _groups(sorted(threads, key=lambda thread: (thread is leaving, thread.id != shown)))
    parted = [_part(write, row, group) for group in groups[1:]]
    if parted:
        settle_joins(write, row)
    return parted


def separate(write: Write, thread: ThreadRow, brought: Edits | None = None) -> RecordRow:
    """Takes a thread out of its record for good, with the edits that it `brought`. Returns the record that it has."""
    row = write.session.get_one(RecordRow, thread.record_key)
    thread.apart = True
    part_strangers(write, row, thread)
    own = write.session.get_one(RecordRow, thread.record_key)
    if brought and own is not row:
        brought = brought.split(brought.solution_ids - {each.id for each in brought.added_solutions})[1]
        added = {solution.id: solution.id for solution in brought.added_solutions}
        brought.merged_into = None
        hand_over(write, row, own, added)
        own.edits = Edits.from_column(own.edits).joined_with(brought).to_column()
        row.edits = Edits.from_column(row.edits).patched(brought, Edits()).to_column()
        recompose(write, own)
    recompose(write, row)
    return own


def _joined(ours: Edits, theirs: Edits) -> Edits:
    """Where both rewrote one solution, the second text is kept as a solution of its own."""
    joined = ours.joined_with(theirs)
    for name, text in theirs.solution_texts.items():
        if joined.solution_texts[name] != text:
            joined.add_solution(text, theirs.solution_editors.get(name, INGEST))
    return joined


def _is_merged_into(write: Write, row: RecordRow, target: RecordRow) -> bool:
    while row.merged_into is not None:
        if (row := write.session.get_one(RecordRow, row.merged_into)) is target:
            return True
    return False


def _groups(threads: Sequence[ThreadRow]) -> list[list[ThreadRow]]:
    """Threads that are copies, directly or through others. The first thread is in the first group."""
    records: dict[str, Record] = {thread.id: unpack_record(thread.record) for thread in threads}
    groups, left = [], list(threads)
    while left:
        groups.append(group := [left.pop(0)])
        for member in group:
            alike = (each for each in left if are_copies(records[member.id], records[each.id]))
            group.extend([each for each in alike if not (member.apart or each.apart)])
            left = [each for each in left if not any(each is joined for joined in group)]
    return groups


def _part(write: Write, row: RecordRow, threads: list[ThreadRow]) -> RecordRow:
    before = lineage_of(write, row)
    key = write.next_record_change()
    write.session.add(new := RecordRow(key=key, changed=key, collection=row.collection, live=False, merged_into=None))
    for thread in threads:
        thread.record_key = key
        for value in copy_hashes_of(unpack_record(thread.record)):
            write.session.merge(CopyKeyRow(hash=value, record_key=key))
        for change in write.session.exec(select(ChangeRow).filter_by(record_key=row.key, thread_id=thread.id)).all():
            if change.thread_before:
                change.record_key = key
    recompose(write, new)
    staying = [solution for each in threads_of(write, row) for solution in unpack_record(each.record).solutions]
    own, theirs = [each for each in before.solutions if each.id not in before.gained], lineage_of(write, new).current
    # A solution goes to the side that has the closer version of it, and stays if both have it.
    pairs = pair_solutions(own, [*staying, *theirs])
    hand_over(
        write, row, new, {old.id: theirs[at - len(staying)].id for at, old in pairs.items() if at >= len(staying)}
    )
    if new.edits:
        note(write, new, f"took over edits from {record_of(row).id}", INGEST, None)
    recompose(write, new)
    return new


def settle_joins(write: Write, row: RecordRow) -> None:
    """Marks as undone each join whose thread the record no longer shares."""
    ids = [thread.id for thread in threads_of(write, row)]
    joins = update(ChangeRow).filter_by(record_key=row.key, thread_before=None)
    stale = col(ChangeRow.thread_id).not_in(ids) if len(ids) > 1 else col(ChangeRow.thread_id).is_not(None)
    write.session.exec(joins.where(stale).values(undone=True))
