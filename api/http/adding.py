"""Takes in what an editor sends, by the API or the portal, and keeps it to their collections."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from starlette.datastructures import UploadFile

from fixbase.api.http.site import Visit
from fixbase.ingest.pipeline import IngestReport, add_thread, ingest_threads
from fixbase.ingest.reading import InputFile, read_file, with_final_id
from fixbase.ingest.threads import Exported, ReadItem, Skipped, Thread
from fixbase.kb.records import Record
from fixbase.kb.redaction import redact


def add_record(visit: Visit, thread: Thread, collection: str | None, source: str) -> Record:
    collection = visit.caller.collection_for_writing(collection)
    thread = with_final_id(thread, source)
    is_new = not visit.kb.threads.digests(collection, [thread.id or ""])
    record = add_thread(visit.kb, thread, collection=collection, source=source)
    if is_new and not record.aliases:  # undoing a copy's arrival must not delete the record that it joined
        visit.kb.curation.note_added(record.id, actor=visit.caller.name, collection=collection)
    return record


def ingest_upload(visit: Visit, upload: UploadFile, collection: str | None) -> IngestReport:
    """With no `collection`, the lines of an export return to their own, if the caller may write to it."""
    target = visit.caller.collection_for_writing(collection)

    def permitted(items: Iterator[ReadItem]) -> Iterator[ReadItem]:
        for item in items:
            if isinstance(item, Thread):
                yield Exported([item], target, {})
            elif isinstance(item, Exported) and collection:
                yield replace(item, collection=target)
            elif isinstance(item, Exported) and not visit.caller.within([item.collection]):
                yield Skipped(f"thread {item.threads[0].id}", "it names a collection that is not yours", failed=True)
            elif isinstance(item, Skipped):
                yield replace(item, place=redact(item.place), reason=redact(item.reason))
            else:
                yield item

    with tempfile.NamedTemporaryFile() as copy:  # readers open a file several times at once
        shutil.copyfileobj(upload.file, copy)
        copy.flush()

        def opened() -> BinaryIO:
            return io.BufferedReader(io.FileIO(copy.name))

        file = replace(InputFile.from_bytes(b"", upload.filename or ""), open=opened)
        return ingest_threads(visit.kb, permitted(read_file(file)))
