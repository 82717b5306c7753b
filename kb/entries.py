"""What ingest needs of the store. Workers import this, so it stays clear of the database's libraries."""

from collections import defaultdict

from fixbase.kb.records import Record
from fixbase.kb.store.copies import are_copies, copy_keys, merge_copies
from fixbase.kb.store.entries import MAX_RECORDS_PER_COPY_KEY, STARTER_ORIGIN, Entry, Filing, Stored
from fixbase.kb.store.revisions import revision_of

__all__ = ["STARTER_ORIGIN", "Entry", "Filing", "Stored", "with_copies_merged"]


def with_copies_merged(records: list[Record]) -> list[Record]:
    """The records as an empty store would join them."""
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
    merged = [merge_copies([records[member] for member in group]) for group in groups]
    return [record.model_copy(update={"revision": revision_of(record)}) for record in merged]
