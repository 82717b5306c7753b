"""The records that an ingest into an empty knowledge base would give, without a database."""

from collections import defaultdict
from collections.abc import Iterable

from fixbase.ingest.threads import Exported, Notice, ReadItem, Skipped, Thread
from fixbase.ingest.workers.preparing import record_from
from fixbase.kb.records import DEFAULT_COLLECTION, Record
from fixbase.kb.store.copies import are_copies, copy_keys, merge_copies
from fixbase.kb.store.threads import MAX_RECORDS_PER_COPY_KEY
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
    return _with_copies_merged(list(records.values())), [redact(remark) for remark in remarks]


def _with_copies_merged(records: list[Record]) -> list[Record]:
    group_of = [[index] for index in range(len(records))]
    holders: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for index, record in enumerate(records):
        for key in copy_keys(record):
            earlier = holders[record.collection, key]
            for other in earlier:
                if group_of[other] is not group_of[index] and are_copies(record, records[other]):
                    joined = sorted(group_of[other] + group_of[index])
                    for member in joined:
                        group_of[member] = joined
            if len(earlier) < MAX_RECORDS_PER_COPY_KEY:
                earlier.append(index)
    groups = [group for index, group in enumerate(group_of) if group[0] == index]
    return [merge_copies([records[member] for member in group]) for group in groups]
