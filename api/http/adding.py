"""Takes in what an editor sends, by the API or the portal, and keeps it to their collections."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from fixbase.api.http.site import RequestContext
from fixbase.ingest.files.walk import InputFile, ReadOptions, read_file
from fixbase.ingest.pipeline import IngestReport, add_thread, ingest_threads
from fixbase.ingest.threads import Exported, ReadItem, Skipped, Thread
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import Record
from fixbase.kb.store.entries import Outcome, Stored

_MAX_LISTED = 100


class Uploaded(BaseModel):
    id: str
    collection: str
    outcome: Outcome
    title: str = ""
    solutions: int = 0


class UploadReport(IngestReport):
    records: list[Uploaded] = Field(default_factory=list, description="The first hundred that were stored or changed.")

    def count(self, stored: Stored) -> None:
        super().count(stored)
        changed = [thread for thread in stored.threads if thread[2] != "unchanged"]
        for thread_id, collection, outcome in changed[: _MAX_LISTED - len(self.records)]:
            self.records.append(Uploaded(id=thread_id, collection=collection, outcome=outcome))

    def describe(self, kb: KnowledgeBase) -> None:
        """Call once all is stored, as a later thread may join an earlier one's record."""
        for each in self.records:
            with suppress(NotFoundError):  # removed for good meanwhile
                record = kb.records.find(each.id, [each.collection], hidden=True)[1]
                each.id, each.title, each.solutions = record.id, record.title, len(record.solutions)


def add_record(context: RequestContext, thread: Thread, collection: str | None, source: str) -> Record:
    collection = context.caller.collection_for_writing(collection)
    return add_thread(context.kb, thread, collection=collection, source=source, actor=context.caller.name)


def ingest_upload(
    context: RequestContext, upload: UploadFile, collection: str | None, options: ReadOptions
) -> UploadReport:
    """With no `collection`, the lines of an export return to their own, if the caller may write to it."""
    target = context.caller.collection_for_writing(collection)

    def permitted(items: Iterator[ReadItem]) -> Iterator[ReadItem]:
        for item in items:
            if isinstance(item, Exported) and collection:
                yield replace(item, collection=target)
            elif isinstance(item, Exported) and not context.caller.within([item.collection]):
                yield Skipped(f"thread {item.threads[0].id}", "it names a collection that is not yours", failed=True)
            else:
                yield item

    with tempfile.NamedTemporaryFile() as copy:  # readers open a file several times at once
        shutil.copyfileobj(upload.file, copy)
        copy.flush()

        def opened() -> BinaryIO:
            return io.BufferedReader(io.FileIO(copy.name))

        file = replace(InputFile.from_bytes(b"", upload.filename or ""), open=opened)
        items, report = permitted(read_file(file, options)), UploadReport()
        ingest_threads(context.kb, items, default_collection=target, actor=context.caller.name, report=report)
    report.describe(context.kb)
    return report
