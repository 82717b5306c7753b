"""The records that an ingest into an empty knowledge base would give, without a database."""

from collections.abc import Iterable

from fixbase.ingest.threads import Exported, Notice, ReadItem, Skipped, Thread
from fixbase.ingest.workers.preparing import record_from
from fixbase.kb.entries import with_copies_merged
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.text.redaction import redact


def preview(items: Iterable[ReadItem]) -> tuple[list[Record], list[str]]:
    """The records, and a line for each thing that was skipped or is worth knowing."""
    records: dict[tuple[str, str], Record] = {}
    remarks = []
    for item in items:
        if isinstance(item, Notice):
            remarks.append(f"{item.place}: {item.message}")
            continue
        parts: Iterable[Thread | Skipped] = item.threads if isinstance(item, Exported) else [item]
        collection = item.collection if isinstance(item, Exported) else DEFAULT_COLLECTION
        for part in parts:
            made = part if isinstance(part, Skipped) else record_from(part, collection)
            if isinstance(made, Skipped):
                remarks.append(f"Skipped {made.place}: {made.reason}")
            else:
                records[collection, made[1].id] = made[1]
    return with_copies_merged(list(records.values())), [redact(remark) for remark in remarks]
