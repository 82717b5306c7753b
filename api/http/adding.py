"""Takes in what an editor sends, by the API or the portal, and keeps it to their collections."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from starlette.datastructures import UploadFile

from fixbase.api.http.site import RequestContext
from fixbase.ingest.files.walk import InputFile, ReadOptions, read_file
from fixbase.ingest.pipeline import add_thread, ingest_threads
from fixbase.ingest.threads import Exported, ReadItem, Skipped, Thread
from fixbase.ingest.upload_report import UploadReport
from fixbase.kb.records import Record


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
