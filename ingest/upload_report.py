"""The report of an ingest, with the records that it stored."""

from contextlib import suppress

from pydantic import BaseModel, Field

from fixbase.ingest.pipeline import IngestReport
from fixbase.kb.entries import Stored
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.knowledge_base import KnowledgeBase

_MAX_LISTED = 100


class Uploaded(BaseModel):
    id: str
    collection: str
    outcome: str = Field(description="added, updated, or merged with a copy.")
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
