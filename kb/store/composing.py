"""Makes the record that people see from its threads, the edits and the votes."""

from sqlalchemy import delete, distinct, func, insert
from sqlmodel import col, select

from fixbase.kb.records import Record
from fixbase.kb.store.codec import pack, pack_record, unpack, unpack_record
from fixbase.kb.store.copies import merge_copies
from fixbase.kb.store.database import Write
from fixbase.kb.store.edits import Edits, absorb, with_votes
from fixbase.kb.store.entries import label_rows, summary_columns
from fixbase.kb.store.lineage import Lineage
from fixbase.kb.store.tables import ChangeRow, CopyKeyRow, LabelRow, RecordRow, ThreadRow, VectorRow, VoteRow


def recompose(write: Write, row: RecordRow, *, keep_helpful: bool = True) -> Record | None:
    """Call after any change to what a record is made of. With no thread left, the record is removed.

    A solution that helped someone stays if the rules drop it. Where the source did, `keep_helpful` is false.
    """
    session = write.session
    former_target = row.merged_into
    session.exec(delete(LabelRow).where(col(LabelRow.record_key) == row.key))
    if record := _unedited(write, row):
        edits, votes = Edits.from_column(row.edits), _votes(write, row.key)
        remembered = {*edits.solution_texts, *edits.removed_solutions, *(name for name, _ in votes)}
        helpful = {name for name, helped in votes if helped and keep_helpful}
        lineage = lineage_of(write, row).followed_by(record.solutions, remembered, helpful)
        row.lineage = pack(lineage.model_dump_json(exclude_defaults=True))
        record.solutions = [*lineage.current, *(each for each in lineage.dropped if each.id in edits.solution_texts)]
        record = with_votes(edits.applied_to(record), votes)
        row.sqlmodel_update(summary_columns(record))
        row.document = pack_record(record)
        row.live = not edits.deleted and row.merged_into is None
        if row.live:
            session.connection().execute(insert(LabelRow), label_rows(row.key, record))
    else:
        _clear(write, row)
    row.changed = write.next_record_change()
    session.add(row)
    if former_target is not None:
        recompose(write, session.get_one(RecordRow, former_target), keep_helpful=keep_helpful)
    return record


def lineage_of(write: Write, row: RecordRow) -> Lineage:
    """Call it before changing a record's threads, as a record that has not changed yet has none stored."""
    if row.lineage is None:
        record = _unedited(write, row)
        row.lineage = pack(Lineage(current=record.solutions if record else []).model_dump_json())
        if row.merged_into is not None:
            lineage_of(write, write.session.get_one(RecordRow, row.merged_into))
    return Lineage.model_validate_json(unpack(row.lineage))


def merged_rows(write: Write, key: int) -> list[RecordRow]:
    return list(write.session.exec(select(RecordRow).where(RecordRow.merged_into == key).order_by(col(RecordRow.key))))


def _unedited(write: Write, row: RecordRow) -> Record | None:
    blobs = write.session.exec(select(ThreadRow.record).where(ThreadRow.record_key == row.key)).all()
    if not blobs:
        return None
    record = merge_copies([unpack_record(blob) for blob in blobs])
    record.collection = row.collection
    for merged in merged_rows(write, row.key):
        if merged.document:
            record = absorb(record, unpack_record(merged.document))
    return record


def _votes(write: Write, key: int) -> dict[tuple[str, bool], int]:
    counts = write.session.exec(
        select(VoteRow.solution_id, VoteRow.helped, func.count(distinct(col(VoteRow.voter))))
        .where(VoteRow.record_key == key)
        .group_by(col(VoteRow.solution_id), col(VoteRow.helped))
    )
    return {(solution_id, helped): people for solution_id, helped, people in counts}


def _clear(write: Write, row: RecordRow) -> None:
    row.live, row.text_digest = False, ""
    row.document = row.lineage = row.edits = row.source = row.merged_into = None
    for table in (CopyKeyRow, VoteRow, ChangeRow):
        write.session.exec(delete(table).where(col(table.record_key) == row.key))
    for vector in write.session.exec(select(VectorRow).where(VectorRow.record_key == row.key)).all():
        vector.sqlmodel_update({"vectors": b"", "text_digest": "", "changed": write.next_vector_change()})
    for merged in merged_rows(write, row.key):
        merged.merged_into = None
        merged.edits = Edits.from_column(merged.edits).model_copy(update={"merged_into": None}).to_column()
        recompose(write, merged)
