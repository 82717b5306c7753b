"""The part of an upgrade that needs today's code, and so cannot be a migration."""

from sqlalchemy import Connection
from sqlmodel import Session, col, select

from fixbase.kb.store.composing import home_of, lineage_of, move_votes, recompose
from fixbase.kb.store.database import Write
from fixbase.kb.store.edits import Edits
from fixbase.kb.store.tables import ChangeRow, RecordRow


def recompose_curated(connection: Connection) -> None:
    """Gives edited and merged records their lineage, their editors' credit and their main errors."""
    with Session(connection) as session:
        write = Write(session)
        targets = select(RecordRow.merged_into).where(col(RecordRow.merged_into).is_not(None))
        curated = select(RecordRow).where(col(RecordRow.edits).is_not(None) | col(RecordRow.key).in_(targets))
        rows = session.exec(curated.order_by(col(RecordRow.key))).all()
        for row in rows:  # first, while every merged record still shows the ids that its target knows
            lineage_of(write, row)
        for row in rows:
            _complete_history(write, row)
            _move_votes_home(write, row)
        for row in rows:
            recompose(write, row)
        session.flush()


def _complete_history(write: Write, row: RecordRow) -> None:
    """What stood after a change is what stood before the next. That also tells who rewrote each solution."""
    edits, after = Edits.from_column(row.edits), row.edits or "{}"
    changes = select(ChangeRow).filter_by(record_key=row.key, undone=False).order_by(col(ChangeRow.id).desc())
    for change in write.session.exec(changes).all():
        change.edits_after, after = after, change.edits_before
        old, new = (Edits.from_column(each).solution_texts for each in (change.edits_before, change.edits_after))
        for name in edits.solution_texts:
            if old.get(name) != new.get(name):
                edits.solution_editors.setdefault(name, change.actor)
    row.edits = edits.to_column()


def _move_votes_home(write: Write, row: RecordRow) -> None:
    """A vote on a solution that a merge brought belongs to the record that brought it."""
    for here in lineage_of(write, row).gained:
        key, there = home_of(write.session, row, here)
        move_votes(write, row, write.session.get_one(RecordRow, key), {here: there})
