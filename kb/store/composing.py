"""Makes the record that people see from its threads, the edits and the votes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from sqlalchemy import delete, distinct, func, insert
from sqlmodel import Session, col, select

from fixbase.kb.records import Record, Solution
from fixbase.kb.store.codec import pack, pack_record, unpack, unpack_record
from fixbase.kb.store.copies import merge_copies
from fixbase.kb.store.database import Write
from fixbase.kb.store.edits import FIELDS, Edits
from fixbase.kb.store.entries import label_rows, summary_columns
from fixbase.kb.store.lineage import Lineage
from fixbase.kb.store.revisions import part_digest, parts_of, solution_part
from fixbase.kb.store.tables import (
    ChangeRow,
    CopyKeyRow,
    FormerIdRow,
    LabelRow,
    RecordRow,
    ThreadRow,
    VectorRow,
    VoteRow,
)
from fixbase.kb.text.strings import digest

# rules: the source says the same as before. retraction: it took an answer back. other: anything else.
Cause = Literal["rules", "retraction", "other"]


def recompose(write: Write, row: RecordRow, cause: Cause = "other") -> None:
    """Call after any change to what a record is made of. With no thread left, the record is removed."""
    session, target = write.session, row.merged_into
    session.exec(delete(LabelRow).where(col(LabelRow.record_key) == row.key))
    if source := _of_threads(write.session, row):
        record = _compose(write, row, source, cause)
        row.sqlmodel_update(summary_columns(record))
        row.live = not Edits.from_column(row.edits).deleted and target is None
        if row.live:
            session.connection().execute(insert(LabelRow), label_rows(row.key, record))
    else:
        _clear(write, row)
    row.changed = write.next_record_change()
    session.add(row)
    if target is not None:
        recompose(write, session.get_one(RecordRow, target), cause)


def lineage_of(write: Write, row: RecordRow) -> Lineage:
    """Call it before changing a record's threads, as a record that has not changed yet has none stored."""
    if row.lineage is not None:
        return Lineage.model_validate_json(unpack(row.lineage))
    lineage = Lineage()
    if source := _of_threads(write.session, row):
        lineage.follow(*_solutions(source, _merged(write, row)), (), ())
    row.lineage = pack(lineage.model_dump_json(exclude_defaults=True))
    return lineage


@contextmanager
def changing_lineage(write: Write, row: RecordRow) -> Iterator[Lineage]:
    yield (lineage := lineage_of(write, row))
    row.lineage = pack(lineage.model_dump_json(exclude_defaults=True))


def unedited(session: Session, row: RecordRow) -> Record:
    """What the sources say of a record that has been edited."""
    source = _of_threads(session, row)
    assert source and row.lineage, "an edited record has threads and a lineage"
    return source.model_copy(update={"solutions": Lineage.model_validate_json(unpack(row.lineage)).current})


def home_of(session: Session, row: RecordRow, solution_id: str) -> tuple[int, str]:
    """The key of the record that a solution came from, which holds its votes, and its id there."""
    gained = Lineage.model_validate_json(unpack(row.lineage)).gained if row.lineage else {}
    if solution_id not in gained:
        return row.key, solution_id
    key, name = gained[solution_id]
    return home_of(session, session.get_one(RecordRow, key), name)


def merged_rows(write: Write, key: int) -> list[RecordRow]:
    return list(write.session.exec(select(RecordRow).where(RecordRow.merged_into == key).order_by(col(RecordRow.key))))


def voted_ids(write: Write, row: RecordRow) -> set[str]:
    return set(write.session.exec(select(VoteRow.solution_id).where(VoteRow.record_key == row.key)))


def move_votes(write: Write, giver: RecordRow, taker: RecordRow, ids: Mapping[str, str]) -> None:
    """`ids` names the solutions, each with its id in the `taker`."""
    for vote in write.session.exec(select(VoteRow).where(VoteRow.record_key == giver.key)).all():
        if vote.solution_id in ids:
            moved = VoteRow.model_validate(vote, update={"record_key": taker.key, "solution_id": ids[vote.solution_id]})
            write.session.delete(vote)
            write.session.merge(moved)


def hand_over(write: Write, giver: RecordRow, taker: RecordRow, ids: Mapping[str, str]) -> None:
    """Moves the edits and votes of solutions that have left one record for another. Recompose both afterwards."""
    theirs, rest = Edits.from_column(giver.edits).split(ids)
    edits = Edits.from_column(taker.edits).patched(Edits(), theirs.renamed(ids))
    giver.edits, taker.edits = rest.to_column(), edits.to_column()
    move_votes(write, giver, taker, ids)
    with changing_lineage(write, giver) as old, changing_lineage(write, taker) as new:
        known = {each.id for each in (*new.solutions, *edits.added_solutions)}
        unknown = [each for each in old.solutions if each.id in ids and ids[each.id] not in known]
        new.dropped += [each.model_copy(update={"id": ids[each.id]}) for each in unknown]
        old.forget(ids)


def unmerge(write: Write, row: RecordRow) -> RecordRow:
    """Takes a record out of the one that it was merged into, and returns that. Recompose both afterwards."""
    target = write.session.get_one(RecordRow, row.merged_into)
    gained = lineage_of(write, target).gained
    hand_over(write, target, row, {here: there for here, (key, there) in gained.items() if key == row.key})
    row.merged_into = None
    row.edits = Edits.from_column(row.edits).model_copy(update={"merged_into": None}).to_column()
    edits, leaving = Edits.from_column(target.edits), unpack_record(row.document or b"")
    staying = [*_merged(write, target).values(), *filter(None, [_of_threads(write.session, target)])]
    for field in ("errors", "tags", "alerts"):  # an edit made during the merge holds those of both records
        gone = set(getattr(leaving, field)).difference(*(getattr(each, field) for each in staying))
        if edited := getattr(edits, field):
            setattr(edits, field, [item for item in edited if item not in gone or item not in edits.brought])
    target.edits = edits.to_column()
    return target


def _compose(write: Write, row: RecordRow, source: Record, cause: Cause) -> Record:
    edits, votes, merged = Edits.from_column(row.edits), _votes(write, row.key), _merged(write, row)
    before = unpack_record(row.document) if row.document else None
    with changing_lineage(write, row) as lineage:
        helpful = {name for name, helped in votes if helped and cause != "retraction"}
        lineage.follow(*_solutions(source, merged), {*_edited_ids(write, row), *(name for name, _ in votes)}, helpful)
        source.solutions = lineage.current
        if cause == "rules" and before:
            lineage.seen = {part: seen for part, seen in lineage.seen.items() if part in before.source_changed}
        flagged = _changed_under_edits(source, edits, lineage)
        rewritten = [each for each in lineage.dropped if each.id in edits.solution_texts]
        for each in rewritten:  # a merged record no longer shows these, but still holds their votes
            key, name = home_of(write.session, row, each.id)
            theirs = _votes(write, key) if key != row.key else {}
            each.helped, each.not_helped = theirs.get((name, True), 0), theirs.get((name, False), 0)
        source.solutions = lineage.current + rewritten
        record = _with_votes(edits.applied_to(source, list(merged.values())), votes)
        record.source_changed, row.source_changed = flagged, bool(flagged)
        record.follow_expiry()  # type: ignore[operator]
        row.document = pack_record(record)
        if before and before.revision != record.revision:
            old, new = parts_of(before), parts_of(record)
            lineage.note_change(before.revision, [part for part in old | new if old.get(part) != new.get(part)])
    return record


def _edited_ids(write: Write, row: RecordRow) -> set[str]:
    """Of its solutions that were edited here, or in the record that it is merged into."""
    ids = Edits.from_column(row.edits).solution_ids
    if row.merged_into is not None:
        target = write.session.get_one(RecordRow, row.merged_into)
        above, gained = _edited_ids(write, target), lineage_of(write, target).gained
        ids |= {there for here, (key, there) in gained.items() if key == row.key and here in above}
    return ids


def _of_threads(session: Session, row: RecordRow) -> Record | None:
    blobs = session.exec(select(ThreadRow.record).where(ThreadRow.record_key == row.key)).all()
    if not blobs:
        return None
    return merge_copies([unpack_record(blob) for blob in blobs]).model_copy(update={"collection": row.collection})


def _merged(write: Write, row: RecordRow) -> dict[int, Record]:
    return {each.key: unpack_record(each.document) for each in merged_rows(write, row.key) if each.document}


def _solutions(source: Record, merged: Mapping[int, Record]) -> tuple[list[Solution], list[tuple[int, str] | None]]:
    """Its own, then those that merged records bring; and for each of those, the record's key and its id there."""
    solutions = [solution.model_copy() for solution in source.solutions]
    owners: list[tuple[int, str] | None] = [None] * len(solutions)
    for key, record in merged.items():
        known = {solution.text: solution for solution in solutions}
        for solution in record.solutions:
            if twin := known.get(solution.text):
                twin.helped, twin.not_helped = twin.helped + solution.helped, twin.not_helped + solution.not_helped
                continue
            gained = solution.model_copy(update={"id": digest(record.id, solution.id)[:12]})
            if not solution.is_editors_own:
                gained.url, gained.licence = solution.url or record.url, solution.licence or record.licence
            solutions.append(gained)
            owners.append((key, solution.id))
    return solutions, owners


def _changed_under_edits(source: Record, edits: Edits, lineage: Lineage) -> list[str]:
    """The edited parts in which the source says neither what the editor saw nor what the editor wrote."""
    said, added = parts_of(source), {solution.id for solution in edits.added_solutions}
    written = edits.model_dump(include=set(FIELDS), exclude_none=True)
    written |= {solution_part(name): text for name, text in edits.solution_texts.items() if name not in added}
    written |= {solution_part(name): None for name in edits.removed_solutions if name not in added}
    now = {part: part_digest(said.get(part)) for part in written}
    lineage.seen = {part: lineage.seen.get(part, now[part]) for part in written}
    changed = [part for part in written if lineage.seen[part] != now[part] and said.get(part) != written[part]]
    return changed + ["record"] * lineage.is_source_gone


def _votes(write: Write, key: int) -> dict[tuple[str, bool], int]:
    counts = write.session.exec(
        select(VoteRow.solution_id, VoteRow.helped, func.count(distinct(col(VoteRow.voter))))
        .where(VoteRow.record_key == key)
        .group_by(col(VoteRow.solution_id), col(VoteRow.helped))
    )
    return {(solution_id, helped): people for solution_id, helped, people in counts}


def _with_votes(record: Record, votes: Mapping[tuple[str, bool], int]) -> Record:
    """Adds the counts of (solution id, helped) to each solution, and lets them reorder the solutions."""
    record.solutions = [solution.model_copy() for solution in record.solutions]
    for solution in record.solutions:
        solution.helped += votes.get((solution.id, True), 0)
        solution.not_helped += votes.get((solution.id, False), 0)
    record.solutions.sort(key=lambda solution: solution.not_helped - solution.helped)
    return record


def _clear(write: Write, row: RecordRow) -> None:
    """The source's text goes. Edits and votes wait under the record's former ids, in case its thread comes back."""
    for merged in merged_rows(write, row.key):
        unmerge(write, merged)
        recompose(write, merged)
    if row.merged_into is not None:
        unmerge(write, row)
    is_awaited = bool(row.edits or voted_ids(write, row))
    row.lineage = pack(lineage_of(write, row).without_text().model_dump_json()) if is_awaited else None
    row.live, row.source_changed, row.text_digest, row.document, row.source = False, False, "", None, None
    for table in (CopyKeyRow,) if is_awaited else (CopyKeyRow, ChangeRow, FormerIdRow):
        write.session.exec(delete(table).filter_by(record_key=row.key))
    write.session.exec(delete(ChangeRow).filter_by(record_key=row.key).where(col(ChangeRow.thread_id).is_not(None)))
    for vector in write.session.exec(select(VectorRow).where(VectorRow.record_key == row.key)).all():
        vector.sqlmodel_update({"vectors": b"", "text_digest": "", "changed": write.next_vector_change()})
