"""Adds a record in someone's name, so that it has a history and can be undone."""

from fixbase.ingest.files.walk import with_final_id
from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.threads import Thread
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record


def contribute(kb: KnowledgeBase, thread: Thread, *, collection: str, source: str, actor: str) -> Record:
    thread = with_final_id(thread, source)
    is_new = not kb.threads.digests(collection, [thread.id or ""])
    record = add_thread(kb, thread, collection=collection, source=source)
    if is_new and not record.aliases:  # undoing a copy's arrival must not delete the record that it joined
        kb.curation.note_added(record.id, actor=actor, collection=collection)
    return record
