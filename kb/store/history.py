"""Writes the lines of a record's history."""

import time
from typing import Any

from fixbase.kb.store.database import Write
from fixbase.kb.store.tables import ChangeRow, RecordRow
from fixbase.kb.text.strings import storable

ADDED = "added"
INGEST = "ingest"  # the actor where no person is known


def note(write: Write, row: RecordRow, action: str, actor: str, edits_before: str | None, **columns: Any) -> ChangeRow:
    """Call once the row has its new edits."""
    change = ChangeRow(
        id=write.next_record_change(),
        record_key=row.key,
        action=action,
        actor=storable(actor),
        at=time.time(),
        edits_before=edits_before or "{}",
        edits_after=row.edits or "{}",
        **columns,
    )
    write.session.add(change)
    return change
